// The facts that mginfo reports, gathered once for the table and for JSON.
#pragma once

#include "modelgraph/Passes/Coverage.h"

namespace mg::tool {

struct OperatorCount {
  std::string name;
  Work work;
};

struct Summary {
  /// Infers the model's types.
  explicit Summary(Model &model);

  const Model &model;
  uint64_t fileBytes = 0;
  uint64_t parameters = 0;
  uint64_t weightBytes = 0;
  Work total;
  /// The most frequent first.
  std::vector<OperatorCount> operators;
  /// Empty unless something is delegated.
  std::vector<MethodCoverage> coverage;
};

void printTable(const Summary &summary, raw_ostream &out);
void printJson(const Summary &summary, raw_ostream &out);
/// Lints the model, and draws it for Graphviz with the findings marked.
void printDot(Model &model, raw_ostream &out);

} // namespace mg::tool
