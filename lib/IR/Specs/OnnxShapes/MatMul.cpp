// Matrix products.

#include "ShapeContext.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::shapes;

static void multiply(ShapeContext &c, ArrayRef<Dim> a, ArrayRef<Dim> b) {
  Dim inner = b[b.size() == 1 ? 0 : b.size() - 2];
  if (provablyDiffer(a.back(), inner))
    c.fail(Fault::Shape, "cannot multiply {} by {}: the inner dimensions are {} and {}", a, b,
           a.back(), inner);
  auto batchOf = [](ArrayRef<Dim> dims) {
    return dims.drop_back(std::min<size_t>(dims.size(), 2));
  };
  Shape dims = c.broadcast(batchOf(a), batchOf(b));
  if (a.size() > 1)
    dims.push_back(a[a.size() - 2]);
  if (b.size() > 1)
    dims.push_back(b.back());
  c.setShape(dims);
}

static Shape transposedIf(bool condition, Shape dims) {
  if (condition && dims.size() > 1)
    std::swap(dims[dims.size() - 2], dims.back());
  return dims;
}

static bool haveRanks(ShapeContext &c, size_t right) {
  bool hasLeft = c.expectMinRank(0, "the left operand", 1);
  return c.expectMinRank(right, "the right operand", 1) && hasLeft;
}

template <size_t right> static void inferMatMul(ShapeContext &c) {
  if (haveRanks(c, right))
    multiply(c, c.in(0).dims(), c.in(right).dims());
}

/// A vector of scales or zero points has one for all, or one for each row or column.
static void expectParameters(ShapeContext &c, ArrayRef<size_t> operands, StringRef role,
                             Dim count) {
  for (size_t operand : operands)
    if (c.in(operand).rank() == 1 && c.in(operand).dim(0).valueOr(1) != 1)
      c.expectShape(operand, role, count);
}

static void inferMatMulInteger(ShapeContext &c) {
  expectParameters(c, 2, "the left zero point", c.in(0).dim(-2));
  expectParameters(c, 3, "the right zero point", c.in(1).dim(-1));
  inferMatMul<1>(c);
}

static void inferQLinearMatMul(ShapeContext &c) {
  expectParameters(c, {1, 2}, "the left scale or zero point", c.in(0).dim(-2));
  expectParameters(c, {4, 5}, "the right scale or zero point", c.in(3).dim(-1));
  inferMatMul<3>(c);
}

static void inferFusedMatMul(ShapeContext &c) {
  auto arrange = [&](size_t operand, StringRef swapsLast, StringRef movesFirst) {
    Shape dims(c.in(operand).dims());
    if (dims.size() > 2 && c.integer(movesFirst))
      std::rotate(dims.begin(), dims.begin() + 1, dims.end() - 1);
    return transposedIf(c.integer(swapsLast), dims);
  };
  if (haveRanks(c, 1))
    multiply(c, arrange(0, "transA", "transBatchA"), arrange(1, "transB", "transBatchB"));
}

static void gemm(ShapeContext &c, size_t right, size_t bias) {
  // Version 29 takes any rank on the left. Before it, ONNX Runtime reads a vector as one row.
  bool takesAnyRank = c.version() >= 29;
  bool hasRank = c.expectRank(0, "the left operand", 1, takesAnyRank ? limits::rank : 2);
  c.expectRank(right, "the right operand", 2);
  if (takesAnyRank && !hasRank)
    return;
  Shape a = hasRank ? Shape(c.in(0).dims()) : Shape(2);
  Shape b{c.in(right).dim(0), c.in(right).dim(1)};
  if (a.size() == 1 && !takesAnyRank)
    a.insert(a.begin(), 1);
  multiply(c, transposedIf(c.integer("transA"), a), transposedIf(c.integer("transB"), b));
  if (c.out().hasRank())
    c.expectBroadcastsTo(bias, "bias", c.out().dims());
}

static void inferGemm(ShapeContext &c) { gemm(c, 1, 2); }

static void inferQGemm(ShapeContext &c) {
  c.setElement(c.has(8) ? c.in(8).element() : ElementType::F32);
  gemm(c, 3, 6);
}

static void inferGemmFloat8(ShapeContext &c) {
  c.setElementFrom("dtype", ElementType::F32);
  gemm(c, 1, 2);
}

/// A product with packed weights, whose extents only the attributes K and N give.
static void inferPackedMatMul(ShapeContext &c) {
  if (c.expectMinRank(0, "the left operand", 1))
    multiply(c, c.in(0).dims(), {c.size("K"), c.size("N")});
}

static void inferMatMulNBits(ShapeContext &c) {
  Dim numBlocks = c.size("N") * ceilDiv(c.size("K"), c.size("block_size"));
  c.same(c.in(2).numElements(), numBlocks, "there are {} scales, but the weight has {} blocks");
  c.expectShape(5, "bias", c.size("N"));
  inferPackedMatMul(c);
}

static void inferDet(ShapeContext &c) {
  if (!c.expectMinRank(0, "input", 2))
    return;
  c.same(c.in(0).dim(-2), c.in(0).dim(-1), "the matrices are {} by {}, but must be square");
  c.setShape(c.in(0).dims().drop_back(2));
}

static void inferCDist(ShapeContext &c) {
  c.expectRank(0, "the left operand", 2);
  c.expectRank(1, "the right operand", 2);
  multiply(c, {c.in(0).dim(0), c.in(0).dim(1)}, {c.in(1).dim(1), c.in(1).dim(0)});
}

namespace {

/// One operand's part of an Einsum equation.
struct Subscripts {
  explicit Subscripts(StringRef term)
      : before(term.split("...").first), after(term.split("...").second),
        hasEllipsis(term.contains("...")) {}

  size_t size() const { return before.size() + after.size(); }
  bool isValid() const {
    return llvm::all_of(before, llvm::isAlpha) && llvm::all_of(after, llvm::isAlpha);
  }

  StringRef before;
  StringRef after;
  bool hasEllipsis;
};

struct Label {
  Dim extent = 1;
  size_t count = 0;
};

} // namespace

static void inferEinsum(ShapeContext &c) {
  std::string equation = c.text("equation").str();
  std::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  if (terms.size() != c.numOperands())
    return c.fail(Fault::Attribute, "equation '{}' has {}, but the node has {}", equation,
                  plural(terms.size(), "term"), plural(c.numOperands(), "operand"));
  if (!Subscripts(right).isValid() ||
      !llvm::all_of(terms, [](StringRef term) { return Subscripts(term).isValid(); }))
    return c.fail(Fault::Attribute, "equation '{}' is malformed", equation);

  std::array<Label, 128> labels;
  Shape batch;
  for (auto [operand, text] : llvm::enumerate(terms)) {
    Subscripts term(text);
    Shape dims(c.in(operand).dims());
    if (!c.in(operand).hasRank() && term.hasEllipsis)
      return;
    if (!c.in(operand).hasRank())
      dims.resize(term.size());
    if (term.hasEllipsis ? dims.size() < term.size() : dims.size() != term.size())
      return c.fail(Fault::Shape, "term '{}' does not fit an operand of shape {}", text, dims);
    auto bind = [&](StringRef letters, ArrayRef<Dim> extents) {
      for (auto [letter, extent] : llvm::zip(letters, extents)) {
        Label &label = labels[letter];
        std::optional<Dim> joint = broadcastDims(label.extent, extent);
        if (!joint)
          c.fail(Fault::Shape, "subscript '{}' stands for both {} and {}", letter, label.extent,
                 extent);
        label = {joint.value_or(Dim()), label.count + 1};
      }
    };
    bind(term.before, dims);
    bind(term.after, ArrayRef(dims).take_back(term.after.size()));
    batch = c.broadcast(batch, ArrayRef(dims).slice(term.before.size(), dims.size() - term.size()));
  }

  std::string implicit = "...";
  for (auto [letter, label] : llvm::enumerate(labels))
    if (label.count == 1)
      implicit += char(letter);
  Subscripts output(left.size() == equation.size() ? StringRef(implicit) : right);
  Shape dims;
  auto append = [&](StringRef letters) {
    for (char letter : letters) {
      if (labels[letter].count == 0)
        c.fail(Fault::Attribute, "equation '{}' gives subscript '{}', which no operand has",
               equation, letter);
      if (right.count(letter) > 1)
        c.fail(Fault::Attribute, "equation '{}' gives subscript '{}' twice", equation, letter);
      dims.push_back(labels[letter].extent);
    }
  };
  append(output.before);
  if (output.hasEllipsis)
    dims.append(batch);
  append(output.after);
  c.setShape(dims);
}

static void inferRowQuantizedMatMul(ShapeContext &c) { setLastExtent(c, c.in(1).dim(0)); }

static void inferMatMulFpQ4(ShapeContext &c) {
  Shape weight = c.list(2, "the weight's shape").value_or(Shape());
  setLastExtent(c, weight.size() == 2 ? weight[1] : Dim());
}

static void inferPackedMlp(ShapeContext &c) {
  inferPackedMatMul(c);
  c.setShapeOf(c.in(0), 1);
}

static void inferPackedQkv(ShapeContext &c) {
  setLastExtent(c, c.size("Nq"));
  setLastExtent(c, c.size("Nkv"), 1);
  setLastExtent(c, c.size("Nkv"), 2);
  c.setShapeOf(c.in(0), 3);
}

static void inferRouterProjection(ShapeContext &c) {
  setLastExtent(c, c.size("router_size"));
  setLastExtent(c, floorDiv(c.in(1).dim(1) - c.size("router_size"), 2), 1);
}

static void inferGroupedMatMul(ShapeContext &c) {
  bool isTransposed = c.integer("transB") != 0;
  Type weights = c.in(1);
  Dim columns = weights.dim(isTransposed ? 1 : 2);
  c.expectRank(1, "the weight tensor", 3);
  c.expectShape(0, "input", {Dim(), weights.dim(isTransposed ? 2 : 1)});
  c.expectShape(2, "the tensor of group indices", {c.in(0).dim(0), Dim()});
  c.expectShape(3, "bias", {weights.dim(0), columns});
  c.setShape({c.in(0).dim(0), c.in(2).dim(1), columns});
}

static void inferGroupRouter(ShapeContext &c) {
  if (!c.expectMinRank(0, "input", 1))
    return;
  for (size_t result = 0; result < c.numResults(); ++result)
    c.setShape({product(c.in(0).dims().drop_back()), c.in(1).dim(0)}, result);
}

ArrayRef<ShapeRule> shapes::matMulRules() {
  static constexpr ShapeRule rules[] = {
      {"MatMul", inferMatMul<1>},
      {"MatMulInteger", inferMatMulInteger},
      {"QLinearMatMul", inferQLinearMatMul},
      {"Gemm", inferGemm},
      {"Det", inferDet},
      {"Einsum", inferEinsum},
      {"DynamicQuantizeMatMul GemmFastGelu MatMulInteger16 MatMulIntegerToFloat", inferMatMul<1>,
       microsoft},
      {"FusedMatMul FusedMatMulActivation SparseToDenseMatMul TransposeMatMul", inferFusedMatMul,
       microsoft},
      {"FusedGemm", inferGemm, microsoft},
      {"QGemm", inferQGemm, microsoft},
      {"GemmFloat8", inferGemmFloat8, microsoft},
      {"MatMulNBits", inferMatMulNBits, microsoft},
      {"CDist", inferCDist, microsoft},
      {"GroupedMatMul", inferGroupedMatMul},
      {"MatMulBnb4 MatMulNBitsQLoRA MatMulPacked", inferPackedMatMul, microsoft},
      {"MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight", inferRowQuantizedMatMul,
       microsoft},
      {"MatMulFpQ4", inferMatMulFpQ4, microsoft},
      {"MatMulNBitsMlp", inferPackedMlp, microsoft},
      {"MatMulNBitsQkv", inferPackedQkv, microsoft},
      {"RouterGateUpProj", inferRouterProjection, microsoft},
      {"QOrderedMatMul", inferMatMul<2>, microsoft},
      {"MoE MoEPacked QMoE", inferSameShape, microsoft},
      {"MoEGroupRouter", inferGroupRouter, microsoft},
  };
  return rules;
}
