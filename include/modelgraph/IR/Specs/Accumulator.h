// An integer kernel adds its bias to the sum of the products of two quantised operands, so the bias
// has the scale of those products, whatever it declares.
#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// The scale of \p input times each scale of \p weights. Null unless the input has one scale, and
/// the weights have one or one for each channel.
const Tensor *accumulatorScale(Model &model, Type input, Type weights);

} // namespace mg
