// Rules about NaN and infinity. Masks and bounds hold them on purpose, so what counts is where one
// ends up.

#include "Lint/Analyses.h"
#include "Lint/FloatScan.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Queries.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mg;
using namespace mg::lint;

namespace {

/// What an operator does with an infinity or a NaN among its operands.
enum class Role : uint8_t {
  Moves,
  Adds,
  Scales,     ///< Multiplies element by element.
  Computes,   ///< Other arithmetic, which keeps a NaN.
  Mixes,      ///< Sums products, so one bad element spoils many.
  Normalises, ///< A softmax, which turns -inf into 0.
  Rectifies,  ///< Passes on large values, and drops small ones.
  Saturates,  ///< Makes an infinity finite.
  Absorbs,    ///< Selects or compares.
  Other,
};

/// The non-finite values of a tensor.
struct Poison {
  bool hasNan = false;
  bool hasPositive = false;
  bool hasNegative = false;
  /// Its finite elements are all equal, as in a mask or a bound.
  bool isDeliberate = true;

  /// It looks trained, and is not just a bias that suppresses classes with -inf.
  bool isDamaged() const { return !isDeliberate && (hasNan || hasPositive); }
};

class PoisonTracer {
public:
  /// The node at which \p poison in \p value turns results into garbage, or null.
  const Node *findVictim(const Value &value, Poison poison);

private:
  Role roleOf(const Node &node);

  llvm::DenseMap<const Operator *, Role> roles;
};

} // namespace

static Role classify(const Operator &op) {
  std::string plain = plainName(op);
  StringRef name = plain;
  name.consume_back("fusion");
  name.consume_back("copy");
  name.consume_back("v2");
  auto mentions = [&](ArrayRef<StringRef> words) {
    return llvm::any_of(words, [&](StringRef word) { return name.contains(word); });
  };
  // Scales of quantisation have a rule of their own.
  if (mentions({"quantizelinear", "qlinear", "tree", "greater", "less", "equal", "scatter"}))
    return Role::Absorbs;
  if (mentions({"softmax", "attention"}))
    return Role::Normalises;
  if (mentions({"convert"}))
    return Role::Moves;
  if (mentions({"conv", "matmul", "gemm", "fullyconnected", "fullconnection", "norm", "lstm"}))
    return Role::Mixes;
  return llvm::StringSwitch<Role>(name)
      .Cases("identity", "cast", "castlike", "todimorder", "to", "dequantize", "clone", Role::Moves)
      .Cases("reshape", "view", "etview", "squeeze", "unsqueeze", "expanddims", "flatten",
             Role::Moves)
      .Cases("transpose", "permute", "expand", "broadcastto", "tile", "trilu", Role::Moves)
      .Cases("slice", "stridedslice", "split", "concat", "concatenation", "cat", Role::Moves)
      .Cases("gather", "gatherelements", "gathernd", "embedding", "index", Role::Moves)
      .Cases("add", "sum", "addn", "biasadd", Role::Adds)
      .Cases("mul", "multiply", "scale", Role::Scales)
      .Cases("sub", "div", "realdiv", "pow", "squareddifference", "mean", Role::Computes)
      .Cases("mm", "bmm", "addmm", "linear", "einsum", "gru", "rnn", "prelu", Role::Mixes)
      .Cases("where", "select", "maskedfill", "pad", "constantpadnd", "isnan", "isinf",
             Role::Absorbs)
      .Cases("clip", "clamp", "min", "max", "minimum", "maximum", "reducemax", "reducemin",
             Role::Absorbs)
      .Cases("eq", "ne", "lt", "le", "gt", "ge", "bucketize", "shape", "size", Role::Absorbs)
      .Cases("sigmoid", "logistic", "tanh", "topk", "argmax", "argmin", Role::Saturates)
      .Cases("relu", "leakyrelu", "elu", "gelu", "softplus", "maxpool", "maxpool2d",
             Role::Rectifies)
      .Cases("exp", "reducelogsumexp", Role::Normalises)
      .Default(Role::Other);
}

Role PoisonTracer::roleOf(const Node &node) {
  auto [role, isNew] = roles.try_emplace(&node.op());
  if (isNew)
    role->second = classify(node.op());
  return role->second;
}

/// Whether \p value is sure to hold zeros: a converted condition, or 1 minus one, or a constant.
static bool holdsZeros(const Value *value) {
  for (unsigned step = 0; value && step < 8; ++step) {
    value = resolveCapture(value);
    if (const Value *constant = constantBehind(value))
      return findElement(*storedData(*constant), [](double x) { return x == 0; }).has_value() ||
             constant->element() == ElementType::Bool;
    if (value->element() == ElementType::Bool || isInteger(value->element()))
      return true;
    const Node *node = value->definingNode();
    if (!node)
      return value->kind() == Value::Kind::Input;
    if (node->isOnnx("Sub") && constantBehind(node->operand(0)))
      value = node->operand(1);
    else if (classify(node->op()) == Role::Moves)
      value = node->operand(0);
    else
      return false;
  }
  return false;
}

/// Visits the values that stand for an operand inside the graphs that its node runs.
static void forEachInnerValue(const Use &use, function_ref<void(const Value *)> visit) {
  const Node &user = use.user();
  user.forEachGraph([&](const Graph &graph) {
    bool isCapture = use.index() >= user.operands().size();
    ArrayRef<Value *> bound = isCapture ? graph.captures() : graph.inputs();
    size_t position = use.index() - (isCapture ? user.operands().size() : 0);
    if (position < bound.size() && (isCapture || graph.kind != Graph::Kind::Body))
      visit(bound[position]);
  });
}

/// Converters leave operands behind that the runtime never reads. Schemas call them "unused".
static bool isIgnoredOperand(const Use &use) {
  const OpSchema *schema = use.user().schema();
  const PortSchema *port = schema ? OpSchema::portAt(schema->operands, use.index()) : nullptr;
  return port && port->name == "unused";
}

/// \p isDirect says that the operand is the stored tensor itself.
static bool spoils(const Use &use, Role role, Poison poison, bool isDirect) {
  const Node &user = use.user();
  switch (role) {
  case Role::Moves:
  case Role::Absorbs:
    return false;
  case Role::Adds:
    // Detectors add tables of anchors in which the invalid ones are infinite. A bias is a vector.
    return poison.hasNan ||
           (poison.isDamaged() && isDirect && user.operand(use.index())->rank() == 1);
  case Role::Scales:
    return poison.hasNan || (!poison.isDeliberate && isDirect) ||
           holdsZeros(user.operand(use.index() == 0 ? 1 : 0));
  case Role::Mixes:
    return true;
  case Role::Normalises:
    return poison.hasNan || poison.hasPositive;
  case Role::Rectifies:
    return poison.isDamaged();
  case Role::Saturates:
    return poison.hasNan && !poison.isDeliberate;
  case Role::Computes:
    if (poison.hasNan)
      return true;
    break;
  case Role::Other:
    break;
  }
  return poison.isDamaged() || (!poison.isDeliberate && isDirect && user.schema());
}

const Node *PoisonTracer::findVictim(const Value &start, Poison poison) {
  // A weight is used close by, and the bound keeps many bad ones linear.
  unsigned usesLeft = 200;
  SmallVector<const Value *> pending{&start};
  auto follow = [&](const Value *value) {
    if (value && pending.size() < 200 && !llvm::is_contained(pending, value))
      pending.push_back(value);
  };
  for (size_t next = 0; next < pending.size(); ++next) {
    for (const Use &use : pending[next]->uses()) {
      const Node &user = use.user();
      if (usesLeft-- == 0)
        return nullptr;
      if (user.isSink()) {
        if (const Node *last = pending[next]->definingNode();
            last && next != 0 && poison.isDamaged())
          return last;
        continue;
      }
      if (isIgnoredOperand(use))
        continue;
      if (runsGraphs(user)) {
        forEachInnerValue(use, follow);
        continue;
      }
      Role role = use.index() == 2 && user.isOnnx("Gemm") ? Role::Adds : roleOf(user);
      if (spoils(use, role, poison, /*isDirect=*/next == 0))
        return &user;
      if (role == Role::Moves || role == Role::Adds ||
          (role == Role::Rectifies && poison.hasPositive))
        llvm::for_each(user.results(), follow);
    }
  }
  return nullptr;
}

namespace {

/// Sees each element once.
struct PoisonCounter {
  void add(double element, uint64_t index) {
    if (std::isfinite(element)) {
      poison.isDeliberate &= finite.value_or(element) == element;
      finite = element;
      return;
    }
    if (count++ == 0)
      first = index;
    (std::isnan(element) ? poison.hasNan
     : element > 0       ? poison.hasPositive
                         : poison.hasNegative) = true;
  }

  Poison poison;
  uint64_t count = 0;
  uint64_t first = 0;
  std::optional<double> finite;
};

} // namespace

static std::string describeUse(const Node &victim) {
  return format("it reaches node {} ({})", victim.index, displayName(victim));
}

static void judge(const Value &value, const Tensor &tensor, Bytes bytes, PoisonTracer &tracer,
                  LintContext &lint) {
  PoisonCounter counter;
  uint64_t total = tensor.numElements();
  for (uint64_t index = 0; index < total; ++index)
    counter.add(loadReal(tensor.element(), bytes.data(), index), index);
  const Poison &poison = counter.poison;
  const Node *victim = tracer.findVictim(value, poison);
  if (!victim)
    return;
  bool hasInfinity = poison.hasPositive || poison.hasNegative;
  StringRef kind = !hasInfinity ? "NaN" : poison.hasNan ? "NaN or infinite" : "infinite";
  std::string message = total == 1
                            ? format("{} is {}", describe(value), kind)
                            : format("{} of the {} elements of {} {} {}", counter.count, total,
                                     describe(value), counter.count == 1 ? "is" : "are", kind);
  Diagnostic &finding = lint.report(value, "{}", message);
  if (total > 1 && &tensor == storedData(value))
    finding.note("the first is{}", describePlace(tensor, counter.first));
  finding.note("{}", describeUse(*victim));
}

/// Classical models keep their weights in attributes. Others, such as bounds, thresholds and the
/// marks of missing values, are infinite or NaN on purpose.
static void checkAttributeWeights(LintContext &lint) {
  static constexpr StringRef factors[] = {
      "alpha",      "beta",          "gamma",          "epsilon",         "scale", "offset",
      "intercepts", "class_weights", "target_weights", "support_vectors", "rho",   "coefficients"};
  auto isFactor = [](const auto &attr) { return llvm::is_contained(factors, attr.name); };
  for (const Operator *op : lint.model().operators()) {
    if (!op->schema || llvm::none_of(op->schema->attributes, isFactor))
      continue;
    for (const Node *node : lint.nodesOf(*op)) {
      for (const NamedAttr &attr : llvm::make_filter_range(node->attrs(), isFactor)) {
        double single = attr.value.real();
        ArrayRef<double> values = attr.value.floats();
        if (values.empty())
          values = single;
        const double *bad = llvm::find_if_not(values, [](double x) { return std::isfinite(x); });
        if (bad != values.end())
          lint.report(*node, "attribute '{}' of {} holds {:g}", attr.name, displayName(*node),
                      *bad);
      }
    }
  }
}

static void checkNonFiniteWeights(const Model &model, LintContext &lint) {
  if (model.isOnnx())
    checkAttributeWeights(lint);
  const Weights &weights = lint.analysis<Weights>();
  // Large arrays are left for all cores to share, and read only once.
  constexpr size_t worthDeferring = 4096;
  PoisonTracer tracer;
  uint64_t allowance = weights.allowance;
  std::vector<FloatArray> arrays;
  std::vector<Weights::Weight> owners;
  llvm::DenseSet<std::pair<const void *, size_t>> shared;
  for (auto [value, tensor] : weights.all) {
    // Nearly every small tensor is done with here.
    if (Bytes stored = tensor->view(); !stored.empty() && stored.size() < worthDeferring &&
                                       !holdsNonFinite({tensor->element(), stored}))
      continue;
    if (tensor->storage() == Tensor::Storage::Sparse)
      tensor = tensor->sparseValues();
    std::optional<uint64_t> size =
        isScannable(tensor->element()) ? tensor->byteSize() : std::nullopt;
    if (!size || *size > allowance || !value->hasUses())
      continue;
    Bytes view = tensor->view();
    if (view.size() == *size && *size >= worthDeferring) {
      if (!shared.insert({view.data(), *size}).second)
        continue;
      arrays.push_back({tensor->element(), view});
      owners.push_back({value, tensor});
    } else if (Expected<TensorData> data = tensor->load(); !data) {
      llvm::consumeError(data.takeError()); // It is an invalid payload.
    } else if (holdsNonFinite({tensor->element(), data->bytes()})) {
      judge(*value, *tensor, data->bytes(), tracer, lint);
    }
    allowance -= *size;
  }
  for (size_t hit : findNonFinite(arrays))
    judge(*owners[hit].value, *owners[hit].tensor, arrays[hit].bytes, tracer, lint);
}

const Rule rules::nonFiniteWeight = {
    .name = "non-finite-weight",
    .severity = Severity::Error,
    .check = checkNonFiniteWeights,
    .summary = "A weight holds NaN or infinity, and is used in arithmetic that spreads it.",
    .why = "Training diverged, or folding a normalisation divided by zero. An infinity that is "
           "only compared, selected, used as a bound or added as a mask is spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[1,2]) -> (%y) {
    %w = const f32[2,2] [0.5, nan, -0.25, 1.0]
    %y = onnx.MatMul(%x, %w) : f32[1,2]
  }
})",
    .hint = "export from a checkpoint with finite weights; as a mask, use a large finite number",
};

static void checkOverflow(const Model &, LintContext &lint) {
  PoisonTracer tracer;
  llvm::DenseSet<const Value *> seen;
  lint.forEachNode(onnxDialect, {"Cast", "CastLike"}, [&](const Node &node) {
    const Value *result = node.result();
    if (!result || result->element() != ElementType::F16 || !node.operand(0) ||
        node.operand(0)->element() == ElementType::F16)
      return;
    const Value *source = constantBehind(node.operand(0));
    if (!source)
      return;
    const Tensor &tensor = *storedData(*source);
    if (tensor.numElements() > 1 && !seen.insert(source).second)
      return;
    if (tensor.element() == ElementType::F32 && !tensor.view().empty() &&
        !mayOverflowHalf(tensor.view()))
      return;
    auto overflows = [](double x) { return std::isfinite(x) && std::abs(x) >= halfOverflowsAt; };
    auto found = findElement(tensor, overflows);
    if (!found)
      return;
    PoisonCounter counter;
    findElement(tensor, [&](double x) {
      counter.add(overflows(x) ? x * INFINITY : x, 0);
      return false;
    });
    Diagnostic &finding = lint.report(
        node, "{} holds {:g}{}, which becomes {}inf in f16", describe(*source), found->second,
        describePlace(tensor, found->first), found->second < 0 ? "-" : "");
    if (const Node *victim = tracer.findVictim(*result, counter.poison))
      finding.note("{}, where it gives NaN or infinite results", describeUse(*victim));
    else
      finding.severity = Severity::Note;
  });
}

const Rule rules::halfOverflow = {
    .name = "half-overflow",
    .severity = Severity::Error,
    .check = checkOverflow,
    .summary = "A constant is cast to f16, in which it is infinite.",
    .why = "The usual case is a mask value such as -1e9 that is then multiplied by 0, which gives "
           "NaN. If the infinity is only selected or added, this is a note.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%padding: bool[4]) -> (%y) {
    %penalty = const f32[] [-1.0e9]
    %half = onnx.Cast(%penalty) {to = 10}
    %mask = onnx.Cast(%padding) {to = 10}
    %y = onnx.Mul(%mask, %half) : f16[4]
  }
})",
    .hint = "use a value from -65504 to 65504, or keep this part in f32",
};
