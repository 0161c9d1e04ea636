// Operators that move blocks of cells between the spatial, channel and batch axes.
#pragma once

#include "modelgraph/IR/Specs/Layout.h"

namespace mg {

/// The slower index within the channel axis: the position in the block (ONNX's DCR, TensorFlow) or
/// the channel (ONNX's CRD, PyTorch).
enum class BlockOrder : uint8_t { BlockMajor, ChannelMajor };

Value *depthToSpace(OnnxBuilder &b, Image input, int64_t block, BlockOrder order);
Value *spaceToDepth(OnnxBuilder &b, Image input, int64_t block, BlockOrder order);

/// The spatial axes follow the batch axis, one for each entry of \p block. \p paddings and \p crops
/// are i64[n, 2].
Value *spaceToBatch(OnnxBuilder &b, Value *input, ArrayRef<int64_t> block, Value *paddings);
Value *batchToSpace(OnnxBuilder &b, Value *input, ArrayRef<int64_t> block, Value *crops);

} // namespace mg
