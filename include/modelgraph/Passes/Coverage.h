// How much of a model runs on delegates, for any format. A node is delegated if its meta has the
// key `delegate`, or if it lies in a graph that such a node runs.
#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// Multiply-adds for convolutions, matrix products and recurrent layers, and elements touched for
/// other operators. A dimension that is not a number counts as 1. Types must have been inferred.
double estimateOnnxCost(const Node &node);

/// The estimated cost of one run of each node of a model.
class Costs {
public:
  /// Every node costs nothing, for callers that only count.
  Costs() = default;
  /// Infers the model's types. Inputs with an `upper_bound` in their meta count at that size.
  explicit Costs(Model &model);

  /// Graphs that the node runs are not included.
  double of(const Node &node) const { return node.id() < byNode.size() ? byNode[node.id()] : 0; }
  /// Whether it is made of multiply-adds.
  bool isHeavy(const Node &node) const { return node.id() < heavy.size() && heavy[node.id()]; }

private:
  std::vector<double> byNode;
  std::vector<bool> heavy;
};

struct Work {
  uint64_t operators = 0;
  double compute = 0;
};

struct BackendCoverage {
  StringRef backend;
  /// The first node that runs on it or calls it.
  const Node *first = nullptr;
  /// Each call is a partition, and so is each unbroken run of nodes that are marked one by one.
  uint64_t partitions = 0;
  /// Partitions whose compute cannot be estimated. One with no graph counts as one operator.
  uint64_t opaquePartitions = 0;
  Work work;
  /// What crosses the borders of its partitions, constants apart.
  uint64_t bytesIn = 0;
  uint64_t bytesOut = 0;
};

/// All the uses of one operator outside delegates.
struct Fallback {
  std::string name;
  Work work;
  const Node *heaviest = nullptr;
};

/// Branches and loop bodies count once each.
struct MethodCoverage {
  const Graph *method = nullptr;
  /// In order of first use.
  std::vector<BackendCoverage> backends;
  /// Heaviest first.
  std::vector<Fallback> fallbacks;
  Work delegated;
  Work total;

  /// From 0 to 1.
  double operatorShare(const Work &part) const;
  /// Empty if a partition is opaque, since the total is then unknown.
  std::optional<double> computeShare(const Work &part) const;
};

/// One entry for each Entry graph that has operators.
std::vector<MethodCoverage> computeCoverage(const Model &model, const Costs &costs);

} // namespace mg
