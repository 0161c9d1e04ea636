#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Pooling.h"

namespace mg::tengine {

/// An average counts only as much padding behind the image as in front of it. So that part becomes
/// zeros of the image, and an odd cell remains as padding that does not count.
static void leaveOddPaddingUncounted(OnnxBuilder &b, PoolSpec &pool) {
  Window &window = pool.window;
  Image &input = pool.input;
  if (input.value->rank() != 4 || !window.complete(b, 2))
    return;
  ArrayRef<Dim> plane = input.value->dims().slice(input.layout == Layout::ChannelsLast ? 1 : 2, 2);
  if (!window.resolvePadding(plane, toShape(pool.kernel)))
    return b.inexpressible("with a dynamic size, the padding that its average counts is unknown");
  if (window.padsBegin == window.padsEnd)
    return;
  Ints even = std::exchange(window.padsBegin, {});
  input.value =
      fromChannelsFirst(b, padSpatial(b, toChannelsFirst(b, input), even, even, 0), input.layout);
  window.padsEnd = {window.padsEnd[0] - even[0], window.padsEnd[1] - even[1]};
  pool.countsPadding = false;
}

Values decodePooling(OpReader &op, OnnxBuilder &b) {
  constexpr int64_t caffe = 1;
  constexpr int64_t darknet = 2;
  constexpr int64_t countsPadding = 0x10;
  PoolSpec pool;
  pool.kind = numbered(op, b, "alg", {"max", "average"}) == "max" ? PoolSpec::Kind::Max
                                                                  : PoolSpec::Kind::Average;
  pool.input = image(op);
  Ints kernel = integers(op, {"kernel_h", "kernel_w"});
  Ints strides = integers(op, {"stride_h", "stride_w"});
  Ints pads = integers(op, {"pad_h0", "pad_w0"});
  int64_t flavor = op.integer("caffe_flavor");
  op.ignore({"pad_h1", "pad_w1"}); // They are by-products of the runtime's shape rule.
  if (op.flag("global"))
    return {build(b, pool)};

  pool.kernel = kernel;
  pool.window = {strides, {}, Padding::Explicit, pads, pads};
  pool.countsPadding = flavor != 0;
  bool isSame = llvm::any_of(pads, [](int64_t pad) { return pad < 0; });
  // The runtime halves these pads, but sizes the result as if it had not.
  if ((flavor & ~countsPadding) == darknet &&
      (isSame ? std::max(kernel[0], kernel[1]) > 2 : flavor != darknet && pads != Ints{0, 0}))
    b.inexpressible("the runtime's pads and result size disagree for caffe_flavor {} with pads {}",
                    flavor, pads);
  if (isSame) {
    pool.window.padding = Padding::SameUpper;
  } else if (flavor == caffe) {
    pool.rounding = pads == Ints{0, 0} ? PoolSpec::Rounding::Ceil : PoolSpec::Rounding::CeilInside;
  } else if (flavor == darknet) {
    pool.window.padsBegin = {pads[0] / 2, pads[1] / 2};
    pool.window.padsEnd = {pads[0] - pads[0] / 2, pads[1] - pads[1] / 2};
  }
  if (pool.kind == PoolSpec::Kind::Average && pool.countsPadding)
    leaveOddPaddingUncounted(b, pool);
  return {build(b, pool)};
}

Values decodeL2Pool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool;
  pool.kind = PoolSpec::Kind::RootMeanSquare;
  pool.input = {op.operand("image", 4), Layout::ChannelsLast}; // Whatever the graph's layout.
  pool.kernel = integers(op, {"kernel_h", "kernel_w"});
  pool.window.strides = integers(op, {"stride_h", "stride_w"});
  pool.window.padding = op.integer("paddingType") == 1 ? Padding::SameUpper : Padding::Explicit;
  return {build(b, pool)};
}

} // namespace mg::tengine
