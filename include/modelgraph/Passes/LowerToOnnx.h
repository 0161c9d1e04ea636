// Runs the decoders of a native model. Linting keeps only the types and problems that this finds,
// and conversion keeps the ONNX graph.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

struct LoweringOptions {
  /// A graph name or signature key. If empty, the main graph.
  std::string entry;
  /// Makes each state an extra input and output. Otherwise a call starts from the initial state.
  bool exposeState = false;
  /// If not empty, operators without a schema are passed through in this ONNX domain.
  std::string customOpDomain;
};

/// The graph that LoweringOptions::entry picks. If there is none, null and a problem.
Graph *findEntry(const Model &model, StringRef wanted, Problems &problems);

/// Replaces the graphs of a verified native model by one ONNX graph with the same interface. If
/// a problem stops the conversion, the model keeps its graphs.
Problems lowerToOnnx(Model &model, const LoweringOptions &options = {});

/// Sees each ONNX node that a native node lowers to, from which its cost can be estimated.
using ExpansionObserver = function_ref<void(const Node &native, const Node &onnx)>;

/// Infers the types of every graph of a native model, which may be broken.
Problems inferNativeTypes(Model &model, ExpansionObserver observer = nullptr);

} // namespace mg
