// Local rewrites that change no result. Each looks at one node and the few before it.

#include "Transforms/Evaluate.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include <cmath>

using namespace mg;

using Simplification = void (*)(Rewriter &r, Node &node);

static bool keepsShape(const Node &node, size_t operand = 0) {
  Type type = node.result()->type();
  return type.hasRank() && type.rank() == node.operand(operand)->rank() &&
         std::ranges::equal(type.dims(), node.operand(operand)->dims(), provablyEqual);
}

static bool allEqual(const Value *value, int64_t number) {
  std::optional<Ints> elements = value->constantInts();
  return elements && llvm::count(*elements, number) == int64_t(elements->size());
}

static void bypass(Rewriter &r, Node &node) { r.replace(node, node.operand(0)); }

static void dropIfShapeIsKept(Rewriter &r, Node &node) {
  if (keepsShape(node))
    bypass(r, node);
}

static void simplifyConcat(Rewriter &r, Node &node) {
  if (node.operands().size() == 1)
    bypass(r, node);
}

static void simplifySplit(Rewriter &r, Node &node) {
  if (node.results().size() == 1)
    bypass(r, node);
}

static void simplifySlice(Rewriter &r, Node &node) {
  if (!node.operand(4) || allEqual(node.operand(4), 1))
    if (keepsShape(node) || (allEqual(node.operand(1), 0) && allEqual(node.operand(2), INT64_MAX)))
      bypass(r, node);
}

static void simplifyPad(Rewriter &r, Node &node) {
  if (allEqual(node.operand(1), 0))
    bypass(r, node);
}

static void simplifyProduct(Rewriter &r, Node &node) {
  for (size_t kept = 0; kept < (node.isOnnx("Mul") ? 2 : 1); ++kept) {
    const Value *factor = node.operand(1 - kept);
    if (factor->constantReal() == 1 && (factor->rank() == 0 || keepsShape(node, kept)))
      return r.replace(node, node.operand(kept));
  }
}

static void simplifyCast(Rewriter &r, Node &node) {
  ElementType to = node.result()->element();
  if (Node *first = definedBy(node.operand(0), "Cast"); first && to != ElementType::String) {
    Value *source = first->operand(0);
    if (source->element() != ElementType::Unknown &&
        (bitWidth(to) >= 16 || source->element() == to) &&
        isLossless(source->element(), node.operand(0)->element()))
      r.setOperand(node, 0, source);
  }
  if (to != ElementType::Unknown && node.operand(0)->element() == to)
    bypass(r, node);
}

static void simplifyReshape(Rewriter &r, Node &node) {
  if (keepsShape(node))
    return bypass(r, node);
  Node *first = node.operand(0)->definingNode();
  if (first && isReshaping(*first))
    if (Value *direct = reshapeAs(r, first->operand(0), node.result()->type()))
      return r.replace(node, direct);

  // A constant target spares a dynamic batch its shape arithmetic.
  if (!node.isOnnx("Reshape") || storedConstant(node.operand(1)))
    return;
  std::optional<Shape> contents = node.operand(1)->contents();
  if (auto target = contents ? reshapeTarget(node.operand(0)->dims(), *contents) : std::nullopt) {
    r.setOperand(node, 1, r.ints(*target));
    node.setAttr("allowzero", {});
  }
}

static void simplifyGemm(Rewriter &r, Node &node) {
  for (auto [position, flag] : {std::pair(0, "transA"), {1, "transB"}}) {
    Node *transpose = definedBy(node.operand(position), "Transpose");
    if (!transpose || permutationOf(*transpose) != Ints{1, 0})
      continue;
    node.setAttr(flag, node.attr(flag).integer() != 0 ? Attribute() : Attribute(1));
    r.setOperand(node, position, transpose->operand(0));
  }
}

static void simplifyMatMul(Rewriter &r, Node &node) {
  auto isMatrix = [](Value *value) { return value->rank() == 2 && isFloat(value->element()); };
  auto isTransposed = [](Value *value) { return definedBy(value, "Transpose") != nullptr; };
  if (!llvm::all_of(node.operands(), isMatrix) || llvm::none_of(node.operands(), isTransposed))
    return;
  node.setOp(r.graph().getOperator(onnxDialect, "Gemm"));
  simplifyGemm(r, node);
}

/// ONNX Runtime merges an addend into a MatMul, but not into a Gemm.
static void simplifySum(Rewriter &r, Node &node) {
  for (size_t position : {0, 1}) {
    Node *gemm = definedBy(node.operand(position), "Gemm");
    if (gemm && !gemm->operand(2) && gemm->result()->hasOneUse() && keepsShape(node, position) &&
        gemm->attr("beta").real() == 1 && gemm->result()->element() == ElementType::F32 &&
        !definedBy(gemm->operand(0), "DequantizeLinear")) {
      Value *addend = node.operand(1 - position);
      if (addend->definingNode())
        r.graph().move(*gemm, &node);
      r.setOperand(*gemm, 2, addend);
      gemm->name = gemm->result()->name = {};
      resetType(*gemm->result(), node.result()->type());
      return r.replace(node, gemm->result());
    }
  }
}

/// Runtimes have faster kernels for the pool, and integer ones too.
static void simplifyMean(Rewriter &r, Node &node) {
  Value *x = node.operand(0);
  std::optional<Ints> axes = axesOf(node, x->rank());
  if (x->rank() != 4 || x->element() != ElementType::F32 || !axes ||
      (*axes != Ints{2, 3} && *axes != Ints{3, 2}))
    return;
  Value *pooled = r.op("GlobalAveragePool", {x});
  r.replace(node, node.attr("keepdims").integer() != 0 ? pooled : r.op("Flatten", {pooled}));
}

/// Whether quantising saturates wherever \p clamp does.
static bool isImpliedBy(const Node &clamp, Affine affine) {
  auto [least, greatest] = finiteRange(affine.element);
  auto stepAt = [&](const Value *bound, double absent) {
    double real = bound ? bound->constantReal().value_or(NAN) : absent;
    return std::nearbyint(float(real) / affine.scale) + double(affine.zeroPoint);
  };
  if (clamp.isOnnx("Relu"))
    return double(affine.zeroPoint) <= least;
  return clamp.isOnnx("Clip") && stepAt(clamp.operand(1), -INFINITY) <= least &&
         stepAt(clamp.operand(2), INFINITY) >= greatest;
}

static void simplifyQuantize(Rewriter &r, Node &node) {
  std::optional<Affine> affine = affineOf(node);
  if (!affine)
    return;
  if (Node *clamp = node.operand(0)->definingNode(); clamp && isImpliedBy(*clamp, *affine))
    r.setOperand(node, 0, clamp->operand(0));
  // The opposite order rounds, and so stays.
  Node *undone = definedBy(node.operand(0), "DequantizeLinear");
  if (undone && affineOf(*undone) == affine && bitWidth(affine->element) <= 16)
    r.replace(node, undone->operand(0));
}

/// What \p pad adds to the spatial axes, if it adds only \p fill and only there.
static std::optional<Ints> spatialPads(const Node *pad, double fill) {
  if (!pad || pad->attr("mode").text() != "constant" ||
      (pad->operand(2) ? pad->operand(2)->constantReal() : 0) != fill)
    return std::nullopt;
  int64_t rank = pad->operand(0)->rank();
  std::optional<Ints> counts = pad->operand(1)->constantInts();
  std::optional<Ints> axes =
      normalizedAxes(pad->operand(3) ? pad->operand(3)->constantInts()
                                     : identityPermutation(std::max<int64_t>(rank, 0)),
                     rank);
  if (!counts || !axes || counts->size() != 2 * axes->size() || rank < 3)
    return std::nullopt;
  Ints pads(2 * (rank - 2), 0);
  for (auto [position, count] : llvm::enumerate(*counts)) {
    int64_t axis = (*axes)[position % axes->size()];
    if (count < 0 || count > INT32_MAX || (axis < 2 && count != 0))
      return std::nullopt;
    if (axis >= 2)
      pads[axis - 2 + (position < axes->size() ? 0 : rank - 2)] = count;
  }
  return pads;
}

static void simplifyConv(Rewriter &r, Node &node) {
  if (node.attr("auto_pad").text().starts_with("SAME"))
    return;
  // Quantised data may be padded with its zero point, or as reals that are quantised again.
  Node *dequantize = definedBy(node.operand(0), "DequantizeLinear");
  std::optional<Affine> affine = dequantize ? affineOf(*dequantize) : std::nullopt;
  Value *padded = affine ? dequantize->operand(0) : node.operand(0);
  Node *quantize = affine ? definedBy(padded, "QuantizeLinear") : nullptr;
  Node *pad = definedBy(quantize ? quantize->operand(0) : padded, "Pad");
  std::optional<Ints> pads = spatialPads(pad, affine && !quantize ? double(affine->zeroPoint) : 0);
  ArrayRef<int64_t> own = node.attr("pads").ints();
  if (!pads || (!own.empty() && own.size() != pads->size()))
    return;
  for (auto [total, more] : llvm::zip(*pads, own))
    if (llvm::AddOverflow(total, more, total))
      return;

  Value *x = pad->operand(0);
  if (quantize) {
    Node *source = definedBy(x, "DequantizeLinear");
    if (!source || affineOf(*quantize) != affine || affineOf(*source) != affine)
      return;
    x = source->operand(0);
  }
  if (affine)
    x = r.clone(*dequantize, {x, dequantize->operand(1), dequantize->operand(2)}).front();
  node.setAttr("auto_pad", {});
  node.setAttr("pads", *pads);
  r.setOperand(node, 0, x);
}

/// Whether \p pool gives the same result with \p pads as padding of its own.
static bool canAbsorb(const Node &pool, const Node &pad, ArrayRef<int64_t> pads) {
  ArrayRef<int64_t> kernel = pool.attr("kernel_shape").ints();
  ArrayRef<int64_t> own = pool.attr("pads").ints();
  if (pads.size() != 2 * kernel.size() || llvm::any_of(own, std::identity()))
    return false;
  for (auto [position, count] : llvm::enumerate(pads))
    if (count >= kernel[position % kernel.size()])
      return false;
  return pool.isOnnx("AveragePool") || definedBy(pad.operand(0), "Relu");
}

/// ONNX Runtime 1.26 merges any Pad of zeros into the pool after it. That loses the zeros of a
/// MaxPool, and fails where the padding is as wide as the kernel. It leaves a fill of -0 alone.
static void guardPadding(Rewriter &r, Node &node) {
  Node *pad = definedBy(node.operand(0), "Pad");
  if (!pad || pad->attr("mode").text() != "constant" || !isFloat(pad->operand(0)->element()))
    return;
  std::optional<double> fill = pad->operand(2) ? pad->operand(2)->constantReal() : 0;
  std::optional<Ints> pads = spatialPads(pad, 0);
  if (fill != 0 || std::signbit(fill.value_or(0)) || !pads || canAbsorb(node, *pad, *pads))
    return;
  Value *x = pad->operand(0);
  r.setOperand(node, 0,
               r.clone(*pad, {x, pad->operand(1), r.like(x, -0.0), pad->operand(3)}).front());
}

Problems mg::simplify(Model &model) {
  static const OpTable<Simplification> table = {{"Add", simplifySum},
                                                {"AveragePool MaxPool", guardPadding},
                                                {"Cast", simplifyCast},
                                                {"Concat", simplifyConcat},
                                                {"Conv", simplifyConv},
                                                {"Div Mul", simplifyProduct},
                                                {"Expand Tile", dropIfShapeIsKept},
                                                {"Gemm", simplifyGemm},
                                                {"Identity", bypass},
                                                {"MatMul", simplifyMatMul},
                                                {"Pad", simplifyPad},
                                                {"QuantizeLinear", simplifyQuantize},
                                                {"ReduceMean", simplifyMean},
                                                {"Slice", simplifySlice},
                                                {"Split", simplifySplit},
                                                {reshapingOps, simplifyReshape}};
  return rewriteNodes(model, [](Rewriter &r, Node &node) {
    if (Simplification simplification = table.lookup(node); simplification && node.result())
      simplification(r, node);
  });
}
