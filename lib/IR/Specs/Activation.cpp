#include "modelgraph/IR/Specs/Activation.h"

using namespace mg;

Value *mg::activate(OnnxBuilder &b, Value *value, const Activation &activation) {
  if (!activation.function.empty())
    return b.op(activation.function, {value});
  // A bound that the type cannot pass is no bound.
  auto [least, greatest] =
      finiteRange(value->element() == ElementType::Unknown ? ElementType::F64 : value->element());
  bool hasLow = activation.low > least;
  bool hasHigh = activation.high < greatest;
  if (!hasLow && !hasHigh)
    return value;
  if (activation.low == 0 && !hasHigh)
    return b.op("Relu", {value});
  return b.op("Clip", {value, hasLow ? b.like(value, activation.low) : nullptr,
                       hasHigh ? b.like(value, activation.high) : nullptr});
}
