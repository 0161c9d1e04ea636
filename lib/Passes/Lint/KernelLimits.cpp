// The rule about arguments that fit an ONNX operator's schema, but not ONNX Runtime's kernel.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

using namespace mg;
using namespace mg::lint;

namespace {

struct Limit {
  StringRef op;
  /// What the node has that the kernel does not take, or empty.
  std::string (*findBreach)(const Node &node);
  /// The result would mean nothing in any runtime.
  bool isSenseless = false;
};

} // namespace

static std::string findWidePoolPads(const Node &node) {
  ArrayRef<int64_t> kernel = node.attr("kernel_shape").ints();
  ArrayRef<int64_t> pads = node.attr("pads").ints();
  for (size_t index = 0; index < pads.size() && !kernel.empty(); ++index)
    if (pads[index] >= kernel[index % kernel.size()])
      return format("pads {}, which are not all smaller than its kernel {}", pads, kernel);
  return {};
}

static std::string findDilatedSame(const Node &node) {
  ArrayRef<int64_t> dilations = node.attr("dilations").ints();
  StringRef mode = node.attr("auto_pad").text();
  if (!mode.starts_with("SAME") || llvm::all_of(dilations, [](int64_t d) { return d == 1; }))
    return {};
  return format("dilations {} with auto_pad {}", dilations, mode);
}

static std::string findWideOutputPadding(const Node &node) {
  auto at = [&](StringRef name, size_t axis) {
    ArrayRef<int64_t> values = node.attr(name).ints();
    return axis < values.size() ? values[axis] : 1;
  };
  ArrayRef<int64_t> padding = node.attr("output_padding").ints();
  for (size_t axis = 0; axis < padding.size(); ++axis)
    if (padding[axis] >= std::max(at("strides", axis), at("dilations", axis)))
      return format("output_padding {}, which is not below its strides or dilations", padding);
  return {};
}

static std::string findWideReflection(const Node &node) {
  const Value *data = node.operand(0);
  if (node.attr("mode").text() != "reflect" || !data || node.operand(3) || mayBeGuarded(node))
    return {};
  Shape pads = listOf(node, "pads");
  for (size_t index = 0; index < pads.size() && data->rank() > 0; ++index)
    if (Dim extent = data->dim(int64_t(index) % data->rank());
        pads[index].valueOr(0) > 0 && pads[index].valueOr(0) >= extent.valueOr(INT64_MAX))
      return format("a reflection of {} elements on an axis of {}", pads[index], extent);
  return {};
}

static std::string findEvenWindow(const Node &node) {
  int64_t size = node.attr("size").integer();
  return size % 2 == 0 ? format("the even size {}", size) : "";
}

static std::string findNoHiddenSize(const Node &node) {
  return node.attr("hidden_size") ? "" : "no hidden_size";
}

static constexpr Limit kernelLimits[] = {
    {"AveragePool", findWidePoolPads, /*isSenseless=*/true},
    {"LpPool", findWidePoolPads, /*isSenseless=*/true},
    {"MaxPool", findWidePoolPads, /*isSenseless=*/true},
    {"ConvTranspose", findWideOutputPadding, /*isSenseless=*/true},
    {"Pad", findWideReflection, /*isSenseless=*/true},
    {"Conv", findDilatedSame},
    {"LRN", findEvenWindow},
    {"GRU", findNoHiddenSize},
    {"LSTM", findNoHiddenSize},
    {"RNN", findNoHiddenSize},
};

static void checkKernelLimits(const Model &, LintContext &lint) {
  for (const Limit &limit : kernelLimits) {
    if (!limit.isSenseless && lint.settings().target.empty())
      continue;
    lint.forEachNode(onnxDialect, limit.op, [&](const Node &node) {
      if (std::string breach = lint.isFaulty(node) ? "" : limit.findBreach(node); !breach.empty())
        lint.report(node, "{} has {}; ONNX Runtime cannot run that", limit.op, breach);
    });
  }
}

const Rule rules::kernelLimit = {
    .name = "kernel-limit",
    .severity = Severity::Error,
    .check = checkKernelLimits,
    .summary = "An ONNX node fits its schema, but not ONNX Runtime's kernel.",
    .why = "The ONNX checker passes it, and the runtime fails or leaves results unwritten. Padding "
           "that is wider than a pool's kernel, a reflected axis or a transposed convolution's "
           "stride is always reported. A dilated Conv with SAME padding, an even LRN size and a "
           "recurrent layer with no hidden_size are reported only with a target.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[1,1,4]) -> (%y) {
    %y = onnx.MaxPool(%x) {kernel_shape = [2], pads = [2, 0]} : f32[1,1,5]
  }
})",
    .hint = "say the same in another way, such as with a separate Pad or with explicit attributes",
};
