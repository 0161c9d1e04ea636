#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// Where the channel axis of a batch of images is, for any number of spatial axes.
enum class Layout : uint8_t { ChannelsFirst, ChannelsLast };

struct Image {
  Value *value = nullptr;
  Layout layout = Layout::ChannelsFirst;
};

/// The Transpose permutations between the two layouts.
Ints permutationToChannelsFirst(int64_t rank);
Ints permutationToChannelsLast(int64_t rank);

Value *toChannelsFirst(OnnxBuilder &b, Image image);
Value *fromChannelsFirst(OnnxBuilder &b, Value *value, Layout layout);

/// Reshapes a vector so that it broadcasts along \p axis of a tensor of \p rank.
Value *alongAxis(OnnxBuilder &b, Value *vector, int64_t axis, int64_t rank);

} // namespace mg
