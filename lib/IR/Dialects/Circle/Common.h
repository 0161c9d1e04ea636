// Conventions that many TFLite and Circle operators share.
#pragma once

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Window.h"

namespace mg::circle {

/// Channels come last, except in a subgraph of an old Circle file that says otherwise.
Layout layoutOf(const OpReader &op);
/// The rank-4 operand called \p name, as reals.
Image imageOf(OpReader &op, StringRef name);
Padding paddingOf(OpReader &op);
/// From the attributes padding, stride_h and stride_w.
Window windowOf(OpReader &op);

/// What the kernels do after the operator for its fused_activation_function.
Activation fusedActivation(OpReader &op);
/// Applies it to the result, which may come back in its stored form.
Value *activateResult(OpReader &op, OnnxBuilder &b, Value *value);

/// The element type and quantisation of an operand. Unknown if it is omitted.
Type storedTypeOf(const OpReader &op, StringRef name);

/// An operand of arithmetic. Kernels take 32-bit and 64-bit integers at face value, whatever scale
/// they declare.
Value *numberOf(OpReader &op, const Value &native);
Value *numberOf(OpReader &op, StringRef name);
/// Reports operands of one element type of which only some are quantised.
void requireSameKind(OnnxBuilder &b, ArrayRef<Value *> values);

/// An operand whose cells the kernel only copies: stored, unless the result has another type.
Value *moved(OpReader &op, StringRef name);
/// Operands whose cells end up in one result: stored if all are quantised as it is, else as reals.
Values merged(OpReader &op, OnnxBuilder &b, ArrayRef<Value *> natives);

/// A tensor folded to [before, axis, after], for an axis that is only known at run time.
class AroundAxis {
public:
  AroundAxis(OnnxBuilder &b, Value *input, Value *axis);

  Value *folded() const { return view; }
  /// Gives a result of the folded tensor the other axes back. It may have lost the middle one.
  Value *unfold(Value *result) const;

private:
  OnnxBuilder &b;
  int64_t rank;
  Value *before;
  Value *after;
  Value *view;
};

/// Whether the kernel subtracts the zero point of signed weights.
enum class SignedWeights : uint8_t { Symmetric, MayBeOffset };

/// The weights and the bias of a convolution or a fully connected layer, as reals, with the
/// quantisation that the kernels assume in place of the one that is declared.
class Weights {
public:
  /// The operand \p name has its output channels along \p outputAxis, and multiplies "input".
  Weights(OpReader &op, OnnxBuilder &b, StringRef name, int64_t rank, int32_t outputAxis,
          SignedWeights kind = SignedWeights::Symmetric);

  /// Reads the bytes of an unsigned constant as signed ones, with no zero point.
  void reinterpretAsSigned();
  Value *real() const;
  /// The operand "bias". Null if it is omitted.
  Value *bias() const { return readBias(/*staysQuantized=*/true); }
  /// The same as plain floats, for an operator that has no integer kernel to be fused into.
  Value *floatBias() const { return readBias(/*staysQuantized=*/false); }

  /// A decoder may rearrange it before it asks for reals.
  Value *stored;

private:
  Value *readBias(bool staysQuantized) const;

  OpReader &op;
  OnnxBuilder &b;
  Type type;
};

} // namespace mg::circle
