// The format has no If or While. PartialFusion binds arguments to a subgraph, Switch and
// SwitchLayer choose among such callees, and a Call that ends a subgraph runs one and never
// returns. Subgraphs are thus the basic blocks of a control-flow graph, in which this finds the
// branches and loops.
#pragma once

#include "modelgraph/IR/Problem.h"

#include "llvm/ADT/DenseMap.h"

namespace mg::mslite {

/// Where a Call may go.
struct Transfer {
  /// The Switch or SwitchLayer. Null if there is one target.
  const Node *chooser = nullptr;
  /// The PartialFusion for each target.
  SmallVector<const Node *, 2> partials;

  Graph *target(size_t index) const { return partials[index]->attr("sub_graph_index").graph(); }
};

/// The Call that ends a subgraph, or null if the subgraph returns its outputs.
const Node *tailCallOf(const Graph &graph);

/// The structure of everything that one Call leads to.
struct CallStructure {
  struct Loop {
    /// The subgraph whose Switch leaves the loop. Every iteration passes through it.
    Graph *test = nullptr;
    /// The target of that Switch that stays in the loop.
    size_t bodyArm = 0;
  };

  /// Reports to \p sink if the calls do not nest as branches and loops with one exit do.
  CallStructure(const Node &call, FaultSink &sink);

  /// By subgraph, and under null for the first Call. A subgraph that returns has no targets.
  llvm::DenseMap<const Graph *, Transfer> transfers;
  /// By the subgraph that chooses, the one in which its arms meet. Null if they all return.
  llvm::DenseMap<const Graph *, Graph *> joins;
  /// By the subgraph at which each iteration starts.
  llvm::DenseMap<const Graph *, Loop> loops;
};

} // namespace mg::mslite
