#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// What \p node gives for \p operands, which stand for its own. Its result has a static shape. The
/// work is done when the tensor is loaded, which fails where ONNX leaves the result undefined. Null
/// for an operator or a type that is not covered.
const Tensor *evaluate(const Node &node, ArrayRef<const Tensor *> operands);

/// Whether each value of \p from is also one of \p to.
bool isLossless(ElementType from, ElementType to);

} // namespace mg
