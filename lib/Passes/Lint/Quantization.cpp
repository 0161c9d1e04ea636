// Rules about scales and zero points.

#include "Lint/Analyses.h"
#include "Lint/FloatScan.h"
#include "Lint/Rules.h"

#include <cmath>

using namespace mg;
using namespace mg::lint;

const Rule rules::invalidQuantization = {
    .name = "invalid-quantization",
    .severity = Severity::Error,
    .check = Fault::Quantization,
    .summary = "Scales or zero points do not fit their tensor.",
    .why = "Runtimes refuse the model, or apply the scales to the wrong elements.",
    .example = R"(
model tflite {
  graph @main(%x: i8[3,2] quant(scale = f32[2] [0.5, 0.25], axis = 0)) -> (%y) {
    %y = tflite.DEQUANTIZE(%x) : f32[3,2]
  }
})",
    .hint = "set the axis that the scales run along, or quantise the model again",
};

namespace {

/// Scales, and what they apply to.
struct Scaling {
  const Tensor &scales;
  /// Null unless the quantised values are constant.
  const Tensor *data = nullptr;
  int64_t axis = 0;
  /// Schemes for blocks and for four bits give the scale the sign of the largest weight.
  bool isSigned = false;
};

} // namespace

/// Whether the channel that scale \p channel applies to repeats one value, as a pruned one does.
static bool isEmptyChannel(const Scaling &scaling, const TensorData &data, uint64_t channel) {
  Type type = scaling.data->type();
  uint64_t channels = scaling.scales.numElements();
  uint64_t count = scaling.data->numElements();
  uint64_t run = count;
  if (channels > 1) {
    int64_t axis = type.rank() == 1 ? 0 : scaling.axis + (scaling.axis < 0 ? type.rank() : 0);
    if (axis < 0 || !type.dim(axis).is(int64_t(channels)))
      return true; // Another rule reports it.
    run = product(type.dims().drop_front(axis + 1)).valueOr(0);
  }
  for (uint64_t start = channel * run; run != 0 && start < count; start += channels * run)
    for (uint64_t index = start; index < start + run; ++index)
      if (data.real(index) != data.real(channel * run))
        return false;
  return true;
}

static std::optional<uint64_t> findHarmfulZero(const Scaling &scaling) {
  if (!findElement(scaling.scales, [](double scale) { return scale == 0; }) ||
      (scaling.isSigned && scaling.scales.numElements() > 1))
    return std::nullopt;
  std::optional<TensorData> data;
  if (scaling.data) {
    if (scaling.data->storage() != Tensor::Storage::View || bitWidth(scaling.data->element()) == 0)
      return std::nullopt;
    data = llvm::expectedToOptional(scaling.data->load());
    if (!data)
      return std::nullopt;
  }
  uint64_t channel = 0;
  auto found = findElement(scaling.scales, [&](double scale) {
    ++channel;
    return scale == 0 && !(data && isEmptyChannel(scaling, *data, channel - 1));
  });
  return found ? std::optional(found->first) : std::nullopt;
}

static void checkScaling(const Scaling &scaling, const Site &site,
                         function_ref<std::string()> subject, LintContext &lint) {
  const Tensor &scales = scaling.scales;
  auto report = [&](uint64_t index, double scale) -> Diagnostic & {
    return lint.report(site, "{} is {:g}{}", subject(), scale, describePlace(scales, index));
  };
  // Block scales are a good part of a large model, and any finite one will do.
  if (scaling.isSigned && scales.numElements() > 1 && isScannable(scales.element()) &&
      !holdsNonFinite({scales.element(), scales.view()}))
    return;
  if (!findElement(scales, [](double scale) { return !(scale > 0 && std::isfinite(scale)); }))
    return;
  if (auto found = findElement(scales, [](double scale) { return !std::isfinite(scale); }))
    report(found->first, found->second);
  else if (std::optional<uint64_t> zero = findHarmfulZero(scaling))
    report(*zero, 0).note("every value that it applies to is lost");
  else if (auto negative =
               findElement(scales, [&](double x) { return x < 0 && !scaling.isSigned; }))
    report(negative->first, negative->second)
        .note("some runtimes, such as TensorRT, take only positive scales")
        .severity = Severity::Warning;
}

static bool isNarrow(const Value *value) {
  return value && bitWidth(value->element()) != 0 && bitWidth(value->element()) < 8;
}

/// In these operators each scale follows the operand that it applies to, or is the result's.
static void checkScaleOperands(const Node &node, llvm::DenseSet<const Value *> &settled,
                               LintContext &lint) {
  std::span<const PortSchema> ports = node.schema()->operands;
  for (size_t position = 1; position < ports.size(); ++position) {
    const Value *scale =
        ports[position].name.ends_with("_scale") ? constantBehind(node.operand(position)) : nullptr;
    if (!scale || !settled.insert(scale).second)
      continue;
    const Value *operand = node.operand(position - 1);
    bool isOfOperand =
        ports[position].name.drop_back(6).equals_insensitive(ports[position - 1].name);
    Scaling scaling{*storedData(*scale), isOfOperand && operand ? storedData(*operand) : nullptr};
    scaling.axis = node.attr("axis")                 ? node.attr("axis").integer()
                   : node.op().name.contains("Conv") ? 0
                                                     : -1;
    scaling.isSigned =
        node.attr("block_size").integer() != 0 || isNarrow(operand) || isNarrow(node.result());
    checkScaling(scaling, node, [&] { return format("the scale {}", describe(*scale)); }, lint);
  }
}

static void checkScales(const Model &model, LintContext &lint) {
  llvm::DenseSet<const Value *> settled;
  for (const Operator *op : model.operators())
    if (op->schema && model.isOnnx() &&
        (op->name.ends_with("uantizeLinear") || op->name.starts_with("QLinear") ||
         op->name == "QGemm"))
      for (const Node *node : lint.nodesOf(*op))
        if (!lint.isFaulty(*node))
          checkScaleOperands(*node, settled, lint);
  llvm::DenseSet<const Tensor *> seen;
  for (const Value &value : llvm::make_pointee_range(lint.analysis<Survey>().quantized)) {
    Type type = value.declaredType().quantization() ? value.declaredType() : value.type();
    const Quantization *quantization = type.quantization();
    // Kernels work out the scale of a bias, whatever it declares.
    if (!isInteger(type.element()) || bitWidth(type.element()) > 16 || !value.hasUses() ||
        !seen.insert(quantization->scale).second)
      continue;
    Scaling scaling{*quantization->scale, value.constant(), quantization->axis,
                    quantization->blockSize != 0 || isNarrow(&value)};
    checkScaling(scaling, value, [&] { return format("the scale of {}", describe(value)); }, lint);
  }
}

const Rule rules::invalidScale = {
    .name = "invalid-scale",
    .severity = Severity::Error,
    .check = checkScales,
    .summary = "A quantisation scale is zero, negative or not finite.",
    .why = "Calibration saw a tensor that never varied, or no data. A zero scale loses every "
           "value, unless the channel is empty anyway. A negative one is a warning, since only "
           "some runtimes refuse it, and is normal for blocks and for four-bit weights.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %scale = const f32[] [0.0]
    %q = onnx.QuantizeLinear(%x, %scale)
    %y = onnx.DequantizeLinear(%q, %scale) : f32[4]
  }
})",
    .hint = "calibrate again with representative data, or leave this tensor unquantised",
};
