// The shape functions of ONNX operators. Native operators reach them through OnnxBuilder.
#pragma once

#include "modelgraph/IR/Problem.h"

namespace mg {

/// Sets the types of the results of \p node, and their contents or constant data where those
/// follow from the operands. The bodies of a control-flow node must have been inferred.
///
/// What cannot be known is left unknown. Only a proven fault goes to \p sink, in words that also
/// fit a native operator that this node is a part of. Element types are not checked against the
/// schema here.
void inferOnnxNode(Node &node, FaultSink &sink);
/// The same with \p attrs in place of the node's own, as one call of a function makes them.
void inferOnnxNode(Node &node, Attrs attrs, FaultSink &sink);

/// The data that \p value holds: a constant's, or what the call that is being inferred passes to an
/// input of its function. Null if there is none.
const Tensor *knownData(const Value &value);

/// What an optional holds, or any other type as it is.
Type withoutOptional(Type type);
/// The most that is true of a value that has either type. Extents that differ become unknown.
Type joinTypes(Model &model, Type a, Type b);

} // namespace mg
