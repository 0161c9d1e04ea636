#pragma once

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Window.h"

namespace mg {

/// The order of a filter's axes: Output channels, Input channels, and HW for all spatial axes.
enum class FilterLayout : uint8_t { OIHW, OHWI, IOHW, IHWO, HWIO, HWOI };

struct Filter {
  Value *value = nullptr;
  FilterLayout layout = FilterLayout::OIHW;
};

/// The filter's I axis counts the channels of one group, and its O axis those of all.
struct ConvSpec {
  Image input;
  Filter filter;
  Value *bias = nullptr;
  /// If empty, it follows from the channel counts of the input and the filter.
  std::optional<int64_t> groups;
  Window window;
  Activation activation;
};

/// The filter's O axis counts the channels of one group, and its I axis those of all.
struct TransposedConvSpec {
  Image input;
  Filter filter;
  Value *bias = nullptr;
  int64_t groups = 1;
  /// Padding is cut from the result, and negative padding added to it. SAME without #outputShape
  /// gives input * stride.
  Window window;
  /// Cells added at the end of each spatial axis.
  Ints outputPadding;
  /// An i64 vector in the input's layout. It replaces the padding at the end, and SAME padding at
  /// the start is then that of a convolution over this shape.
  Value *outputShape = nullptr;
  Activation activation;
};

Value *build(OnnxBuilder &b, ConvSpec conv);
Value *build(OnnxBuilder &b, TransposedConvSpec conv);

} // namespace mg
