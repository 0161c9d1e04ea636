// The types and constants of programs, delegates and data files.
#pragma once

#include "modelgraph/IR/Model.h"

namespace mg::executorch {

/// For one of PyTorch's type numbers.
ElementType toElementType(int64_t scalarType);
bool isContiguous(ArrayRef<int64_t> dimOrder);

/// A constant that starts at the front of \p bytes, stored with its axes in \p dimOrder. If there
/// are no bytes, the tensor is Missing and says why.
const Tensor *makeTensor(Model &model, Type type, Expected<Bytes> bytes,
                         ArrayRef<int64_t> dimOrder = {});

/// The type of a tensor whose \p sizes are upper bounds. PyTorch never lets an extent of 1 vary.
Type boundedType(Model &model, ElementType element, ArrayRef<int64_t> sizes);

} // namespace mg::executorch
