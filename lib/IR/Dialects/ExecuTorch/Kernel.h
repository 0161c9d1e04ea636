// PyTorch's conventions for arguments, shared by the CPU kernels and by Vulkan's operators.
#pragma once

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Window.h"

namespace mg::executorch {

/// One call of a PyTorch operator. A number is an attribute where it is a literal, and an operand
/// of the same name where the program computes it. These accessors take either.
class Kernel {
public:
  Kernel(OpReader &op, OnnxBuilder &b);

  /// Without namespace and overload: "add".
  StringRef name;

  /// Whether this overload has the argument, and the call gives something other than None.
  bool has(StringRef argument);
  /// Whether it is given as an operand.
  bool isComputed(StringRef argument) const;

  /// The first operand.
  Value *self() { return tensor(op.node().schema()->operands.front().name); }
  Value *tensor(StringRef argument) { return op.stored(argument); }
  /// Also checks the rank.
  Value *tensor(StringRef argument, int64_t rank);
  /// Null for None.
  Value *optional(StringRef argument) { return has(argument) ? tensor(argument) : nullptr; }
  /// Items that are None are null.
  Values list(StringRef argument);
  /// A tensor that must have the element type of \p other. Null for None.
  Value *matching(StringRef argument, const Value *other);

  /// A tensor or a number, converted to \p element. Null for None.
  Value *optional(StringRef argument, ElementType element);
  Value *value(StringRef argument, ElementType element);
  /// An integer or a list of them, as an i64 vector.
  Value *sizes(StringRef argument);
  Value *sizes(StringRef argument, int64_t fallback);

  // Arguments that ONNX needs as constants.
  double real(StringRef argument, double fallback);
  int64_t integer(StringRef argument);
  Ints integers(StringRef argument);
  /// PyTorch repeats a single entry for each of \p count axes.
  Ints perAxis(StringRef argument, size_t count);
  bool flag(StringRef argument) { return has(argument) && op.flag(argument); }

  /// Counted from the start. A scalar has the axes 0 and -1, as a vector does.
  int64_t axis(int64_t dim, const Value *of);
  int64_t axis(const Value *of) { return axis(integer("dim"), of); }

  /// The type in which an operator combines these arguments.
  ElementType promoted(ArrayRef<StringRef> arguments);
  /// The out-argument decides. Textual IR may leave it to \p fallback.
  ElementType resultElement(ElementType fallback) const;
  bool isUsed(size_t result) const;
  /// Casts each value to its result's element type. Null stays null.
  Values finish(ArrayRef<Value *> results);

private:
  OpReader &op;
  OnnxBuilder &b;
};

/// From the arguments stride, dilation and padding.
Window readWindow(Kernel &k, size_t axes);

/// softmax(query * scale @ key' + mask) @ value. The mask may be null.
Value *attend(OnnxBuilder &b, Value *query, Value *key, Value *value, Value *scale, Value *mask);

/// Asymmetric parameters, as f32, that cover the values along some axes and also 0.
struct DynamicRange {
  Value *scale = nullptr;
  Value *zeroPoint = nullptr;
};
DynamicRange chooseRange(OnnxBuilder &b, Value *real, int64_t trailingAxes, double low, double high,
                         double smallestScale);
/// The reals that \p real stands for once it is quantised to i8.
Value *roundDynamically(OnnxBuilder &b, Value *real, DynamicRange range);

} // namespace mg::executorch
