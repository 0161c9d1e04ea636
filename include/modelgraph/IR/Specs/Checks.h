// Checks on the operands of an operator. \p role names the operand in a message.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// An unknown entry of \p dims allows any extent, and a null \p value passes.
void checkShape(OnnxBuilder &b, const Value *value, StringRef role, ArrayRef<Dim> dims);

/// \p value, which must have one element, as a vector. Null stays null.
Value *oneElement(OnnxBuilder &b, Value *value, StringRef role);
/// The same as a scalar.
Value *oneScalar(OnnxBuilder &b, Value *value, StringRef role);

/// Records a shape that the operator guarantees, but that does not follow from its ONNX nodes.
Value *assumeShape(OnnxBuilder &b, Value *result, ArrayRef<Dim> dims);

} // namespace mg
