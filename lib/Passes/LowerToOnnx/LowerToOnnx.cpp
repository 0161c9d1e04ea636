#include "LowerToOnnx/Lowerer.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;

/// The oldest version of ai.onnx.ml that has all that specs use.
static constexpr int64_t machineLearningOpset = 2;

static StringRef signatureKey(const Graph &graph) {
  return graph.meta.get("signature").dict().get("key").text();
}

Graph *mg::findEntry(const Model &model, StringRef wanted, Problems &problems) {
  std::vector<std::string> names;
  for (Graph *graph : model.graphs()) {
    if (graph->kind != Graph::Kind::Entry)
      continue;
    StringRef key = signatureKey(*graph);
    if (wanted.empty() || wanted == key || wanted == graph->name)
      return graph;
    names.push_back(format("'{}'", key.empty() ? graph->name : key));
  }
  problems.push_back({Fault::Unsupported,
                      {},
                      names.empty() ? "the model has no graph to convert"
                                    : format("the model has no method or signature '{}', only {}",
                                             wanted, llvm::join(names, ", "))});
  return nullptr;
}

Problems mg::lowerToOnnx(Model &model, const LoweringOptions &options) {
  Problems problems;
  Graph *entry = findEntry(model, options.entry, problems);
  if (!entry)
    return problems;
  std::vector<Graph *> native = model.graphs();
  Lowerer lowerer(model, options, Lowerer::Goal::Graph);
  std::vector<Graph *> lowered = {&lowerer.lowerEntry(*entry)};
  problems = lowerer.takeProblems();
  if (llvm::any_of(problems, stopsConversion)) {
    model.setGraphs(std::move(native));
    return problems;
  }

  // A decoder may build a body only to learn its types, and then drop it.
  SmallVector<Opset, 2> opsets = {{"", OnnxBuilder::opset}};
  for (size_t next = 0; next < lowered.size(); ++next) {
    for (Node &node : lowered[next]->nodes()) {
      node.forEachGraph([&](Graph &body) { lowered.push_back(&body); });
      StringRef domain = node.op().dialect;
      if (domain == "ai.onnx.ml")
        node.setOp(model.getOperator(domain, node.op().name, machineLearningOpset));
      if (!node.op().isOnnx &&
          llvm::none_of(opsets, [&](Opset opset) { return opset.domain == domain; }))
        opsets.push_back({domain, node.op().version.value_or(1)});
    }
  }
  model.setGraphs(std::move(lowered));
  model.opsets = model.saveArray<Opset>(opsets);
  model.meta = model.with(model.meta, "source_format", model.format);
  model.format = onnxDialect;
  return problems;
}

Problems mg::inferNativeTypes(Model &model, ExpansionObserver observer) {
  std::vector<Graph *> native = model.graphs();
  // State changes from call to call, so nothing may be concluded from its first value.
  LoweringOptions options;
  options.exposeState = true;
  Lowerer lowerer(model, options, Lowerer::Goal::Types, observer);
  // Other graphs are inlined by their callers, which know more than their declared inputs do.
  for (bool entries : {true, false})
    for (Graph *graph : native)
      if (entries ? graph->kind == Graph::Kind::Entry : !lowerer.hasVisited(*graph))
        lowerer.lowerEntry(*graph);
  model.setGraphs(std::move(native));
  return lowerer.takeProblems();
}
