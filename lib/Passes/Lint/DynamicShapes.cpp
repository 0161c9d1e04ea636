// Rules about dimensions that an ONNX model declares to be dynamic.

#include "InferTypes/TypeChecks.h"
#include "Lint/Analyses.h"
#include "Lint/Rules.h"

using namespace mg;
using namespace mg::lint;

namespace {

/// The dimensions that callers may choose, and the nodes that do not let them.
struct FreeDims {
  explicit FreeDims(LintContext &lint);

  /// The symbols of \p dim, if it has some and all are free.
  SmallVector<Dim, 2> symbolsOf(Dim dim) const;
  /// "'batch'", or "axis 0 of 'x'" for one without a name.
  std::string describe(Dim symbol) const;

  struct Origin {
    const Value *input;
    size_t axis;
    bool isNamed() const {
      return input->declaredType().dim(int64_t(axis)) == input->dim(int64_t(axis));
    }
  };
  struct Bake {
    const Node *node;
    Dim symbol;
    /// The size that it needs. Unknown for a Reshape.
    Dim size;
  };
  llvm::DenseMap<const DimExpr *, Origin> origins;
  std::vector<Bake> bakes;
  llvm::DenseSet<const DimExpr *> baked;

private:
  void checkReshape(const Node &node);
  void checkBroadcast(const Node &node, ArrayRef<Dim> other);
  void checkConcat(const Node &node);
  void requireEqual(const Node &node, Dim a, Dim b);
  void require(const Node &node, Dim dim, Dim size);
};

} // namespace

SmallVector<Dim, 2> FreeDims::symbolsOf(Dim dim) const {
  SmallVector<Dim, 2> symbols;
  bool areFree = true;
  if (dim.isSymbolic())
    substitute(dim, [&](Dim symbol) {
      areFree &= origins.contains(symbol.expr());
      if (!llvm::is_contained(symbols, symbol))
        symbols.push_back(symbol);
      return symbol;
    });
  return areFree ? symbols : SmallVector<Dim, 2>();
}

std::string FreeDims::describe(Dim symbol) const {
  Origin origin = origins.lookup(symbol.expr());
  return origin.isNamed() ? format("'{}'", symbol.symbol())
                          : format("axis {} of {}", origin.axis, mg::describe(*origin.input));
}

/// Sizes to try for a symbol: small and large, and multiples of what networks divide by.
static constexpr int64_t sampleSizes[] = {2, 8, 97, 224, 1024, 6720};

static std::optional<int64_t> evaluate(Dim dim, int64_t size) {
  return substitute(dim, [&](Dim) { return Dim(size); }).constant();
}

/// Whether \p dim grows without end, unlike the length of a slice.
static bool varies(Dim dim) {
  std::optional<int64_t> large = evaluate(dim, 6720 * 16), larger = evaluate(dim, 6720 * 32);
  return large && larger && large != larger;
}

/// Whether a product with a weight takes the last axis of \p value, which must then be fixed.
static bool feedsWeight(const Value &value) {
  return llvm::any_of(value.uses(), [](const Use &use) {
    const Node &user = use.user();
    const Value *weight = user.operand(1);
    return use.index() == 0 && weight && weight->type().isStatic() &&
           (user.isOnnx("MatMul") || (user.isOnnx("Gemm") && user.attr("transA").integer() == 0));
  });
}

void FreeDims::checkReshape(const Node &node) {
  const Value *data = node.operand(0), *target = node.operand(1), *result = node.result();
  if (!data || !target || !result || data->type().isStatic())
    return;
  std::optional<Shape> extents = target->contents();
  if (!extents || !data->type().hasRank())
    return;
  Dim count;
  if (llvm::is_contained(*extents, Dim(-1))) {
    // [1,-1] folds the batch into the features, which the next layer cannot take.
    if (extents->size() > 1 && extents->back().is(-1) && feedsWeight(*result) &&
        llvm::all_of(*extents, [](Dim dim) { return dim.valueOr(0) != 0; }))
      count = data->dim(0);
  } else {
    // What the target copies or computes from the input cancels out.
    Shape rest(data->dims());
    for (Dim dim : result->dims()) {
      if (dim.isStatic())
        continue;
      const Dim *same = llvm::find(rest, dim);
      if (same == rest.end())
        return;
      rest.erase(same);
    }
    count = result->type().hasRank() ? product(rest) : Dim();
  }
  SmallVector<Dim, 2> symbols = symbolsOf(count);
  if (symbols.empty() || !varies(count))
    return;
  // Every Reshape that a traced size went into has the same cause.
  auto isBaked = [&](Dim symbol) { return baked.contains(symbol.expr()); };
  if (const Dim *fresh = llvm::find_if_not(symbols, isBaked); fresh != symbols.end())
    bakes.push_back({&node, *fresh});
  for (Dim symbol : symbols)
    baked.insert(symbol.expr());
}

/// Notes that \p node runs only if \p dim is \p size. The later axes of an image are left alone,
/// since exporters routinely name its channels without promising that they may vary.
void FreeDims::require(const Node &node, Dim dim, Dim size) {
  auto found = origins.find(dim.expr());
  if (found == origins.end() || !size.isStatic() || isPlaceholder(dim))
    return;
  const Origin &origin = found->second;
  int64_t rank = origin.input->rank();
  bool isPromised = origin.axis == 0 ? rank > 1 : origin.isNamed() && rank < 4;
  if (isPromised && baked.insert(dim.expr()).second)
    bakes.push_back({&node, dim, size});
}

static Type typeOf(const Node &node, size_t operand) {
  return node.operand(operand) ? node.operand(operand)->type() : Type();
}

void FreeDims::requireEqual(const Node &node, Dim a, Dim b) {
  require(node, a, b);
  require(node, b, a);
}

void FreeDims::checkBroadcast(const Node &node, ArrayRef<Dim> other) {
  for (auto [a, b] : llvm::zip(llvm::reverse(typeOf(node, 0).dims()), llvm::reverse(other)))
    if (!a.is(1) && !b.is(1))
      requireEqual(node, a, b);
}

void FreeDims::checkConcat(const Node &node) {
  Type first = typeOf(node, 0);
  int64_t axis = node.attr("axis").integer();
  for (size_t operand = 1; operand < node.operands().size(); ++operand) {
    Type part = typeOf(node, operand);
    // An empty operand is skipped, whatever its other extents.
    if (part.rank() != first.rank() || first.dim(axis).is(0) || part.dim(axis).is(0))
      continue;
    for (int64_t index = 0; index < first.rank(); ++index)
      if (index != axis && index - first.rank() != axis)
        requireEqual(node, first.dim(index), part.dim(index));
  }
}

FreeDims::FreeDims(LintContext &lint) {
  const Graph *graph = lint.model().mainGraph();
  if (!graph || !lint.model().isOnnx())
    return;
  for (const Value *input : graph->inputs())
    for (auto [axis, dim] : llvm::enumerate(input->dims()))
      if (dim.isSymbolic() && !input->initialValue())
        origins.try_emplace(dim.expr(), Origin{input, axis});
  if (origins.empty())
    return;
  auto isChecked = [&](const Node &node) { return !mayBeGuarded(node) && !lint.isFaulty(node); };
  auto forEach = [&](ArrayRef<StringRef> names, function_ref<void(const Node &)> check) {
    lint.forEachNode(onnxDialect, names, [&](const Node &node) {
      if (isChecked(node))
        check(node);
    });
  };
  forEach({"Reshape"}, [&](const Node &node) { checkReshape(node); });
  forEach({"Concat"}, [&](const Node &node) { checkConcat(node); });
  forEach({"Expand"}, [&](const Node &node) { checkBroadcast(node, listOf(node, "shape")); });
  forEach({"Squeeze"}, [&](const Node &node) {
    for (Dim axis : listOf(node, "axes"))
      require(node, typeOf(node, 0).dim(axis.valueOr(INT32_MAX)), 1);
  });
  forEach({"GRU", "LSTM", "RNN"}, [&](const Node &node) {
    int64_t batch = node.attr("layout").integer() != 0 ? 0 : 1;
    for (size_t state : {5, 6})
      require(node, typeOf(node, 0).dim(batch), typeOf(node, state).dim(batch));
  });
  // The old way to broadcast aligns shapes at a given axis.
  for (const Node *node : lint.analysis<Survey>().unevenPairs)
    if (node->op().isOnnx && llvm::is_contained({"Add", "Sub", "Mul", "Div"}, node->op().name) &&
        !node->attrs().get("broadcast") && isChecked(*node))
      checkBroadcast(*node, typeOf(*node, 1).dims());
}

static void checkBakedDimensions(const Model &, LintContext &lint) {
  const FreeDims &free = lint.analysis<FreeDims>();
  for (auto [node, symbol, size] : free.bakes) {
    if (size.isStatic()) {
      Diagnostic &finding = lint.report(*node, "{} is dynamic, but {} needs it to be {}",
                                        free.describe(symbol), displayName(*node), size);
      finding.help("compute the other operands from the input's shape, or declare the input with "
                   "its one size");
      for (const Value *operand : node->operands().take_front(8))
        if (operand && operand->type().hasRank())
          finding.note("{} is {}", describe(*operand), operand->type());
      // The last axis is mostly one of features, which nobody expects to vary.
      if (FreeDims::Origin origin = free.origins.lookup(symbol.expr());
          int64_t(origin.axis) + 1 == origin.input->rank())
        finding.severity = Severity::Warning;
      continue;
    }
    Diagnostic &finding =
        lint.report(*node, "{} is dynamic, but {} is reshaped to {}, which fits only one size",
                    free.describe(symbol), node->operand(0)->type(),
                    ArrayRef<Dim>(*node->operand(1)->contents()));
    // Some exporters leave every axis unknown, without promising that it may vary.
    if (FreeDims::Origin origin = free.origins.lookup(symbol.expr());
        !origin.isNamed() && origin.axis != 0)
      finding.severity = Severity::Warning;
  }
}

const Rule rules::bakedDimension = {
    .name = "baked-dimension",
    .severity = Severity::Error,
    .check = checkBakedDimensions,
    .summary = "A dimension is declared dynamic, but a node fits only one size of it.",
    .why = "Tracing recorded the size of the example input, and the model fails at any other. The "
           "size is in the target of a Reshape, in the initial state of a recurrent layer, or in "
           "an operand that is squeezed, joined or broadcast. Where the axis was probably never "
           "meant to vary, as with features or an unnamed later axis, this is a warning.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[batch,4,4]) -> (%y) {
    %target = const i64[2] [1, 16]
    %y = onnx.Reshape(%x, %target) : f32[1,16]
  }
})",
    .hint = "use -1 or 0 for that axis in the target, or declare the input with its one size",
};

/// Whether two extents differ at every size that is tried. Two symbols may stand for one size, so
/// they must have one in common.
static bool alwaysDiffer(Dim a, Dim b, const FreeDims &free) {
  if (a == b || a.isUnknown() || b.isUnknown())
    return false;
  SmallVector<Dim, 2> symbols = free.symbolsOf(a.isStatic() ? b : a);
  if (provablyDiffer(a, b))
    return true;
  if (symbols.size() != 1 || free.baked.contains(symbols.front().expr()) ||
      (b.isSymbolic() && !llvm::is_contained(free.symbolsOf(b), symbols.front())))
    return false;
  if (a.isStatic() || b.isStatic())
    return varies(a.isStatic() ? b : a);
  return llvm::all_of(sampleSizes, [&](int64_t size) {
    std::optional<int64_t> first = evaluate(a, size), second = evaluate(b, size);
    return first && second && first != second;
  });
}

static void checkDimensionNames(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (!graph || !isOnnxModel(model))
    return;
  const FreeDims &free = lint.analysis<FreeDims>();
  // What each name stands for, and where that shows first. A null value marks one as reported.
  llvm::DenseMap<const DimExpr *, std::pair<Dim, const Value *>> meanings;
  for (const auto &[symbol, origin] : free.origins)
    meanings[symbol] = {Dim(*symbol), origin.input};

  auto check = [&](const Value *value, bool isOutput) {
    if (!value || !value->definingNode() || value->declaredType().rank() != value->rank())
      return;
    for (auto [axis, name, extent] : llvm::enumerate(value->declaredType().dims(), value->dims())) {
      if (!name.isSymbolic() || name == extent || (extent.isStatic() && !isOutput) ||
          isPlaceholder(name))
        continue;
      auto &[meaning, source] = meanings.try_emplace(name.expr(), extent, value).first->second;
      if (source && alwaysDiffer(meaning, extent, free))
        lint.report(*value, "axis {} of {} is declared as '{}', but has the size {}", axis,
                    describe(*value), name.symbol(), extent)
            .note("in {} that name stands for {}", describe(*std::exchange(source, nullptr)),
                  meaning == name ? "the size that the caller chooses" : toString(meaning));
    }
  };
  for (const Value *output : graph->outputs())
    check(output, /*isOutput=*/true);
  for (const Value *value : lint.analysis<Survey>().renamed)
    if (&value->graph() == graph)
      check(value, /*isOutput=*/false);
}

const Rule rules::dimensionConflict = {
    .name = "dimension-conflict",
    .severity = Severity::Warning,
    .check = checkDimensionNames,
    .summary = "One dimension name is given to axes of different sizes.",
    .why = "A name promises one size throughout the model. ONNX Runtime reuses buffers on that "
           "promise, and can then fail at run time.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[frames]) -> (%y) {
    %y = onnx.Concat(%x, %x) {axis = 0} : f32[frames]
  }
})",
    .hint = "give this axis a name of its own, or declare its size",
};

static void checkStaticOutputs(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (!graph || !isOnnxModel(model))
    return;
  const FreeDims &free = lint.analysis<FreeDims>();
  for (const Value *output : graph->outputs()) {
    if (!output || output->declaredType().rank() != output->rank() ||
        shapesConflict(output->declaredType(), output->type()))
      continue;
    for (auto [axis, stated, extent] :
         llvm::enumerate(output->declaredType().dims(), output->dims())) {
      SmallVector<Dim, 2> symbols = free.symbolsOf(extent);
      if (stated.valueOr(-1) < 0 || symbols.empty() || !varies(extent) ||
          llvm::any_of(symbols, [&](Dim symbol) { return free.baked.contains(symbol.expr()); }))
        continue;
      lint.report(*output, "axis {} of output {} is declared as {}, but follows the dynamic {}",
                  axis, describe(*output), stated, free.describe(symbols.front()))
          .note("it is computed as {}", output->type());
      break;
    }
  }
}

const Rule rules::staticOutput = {
    .name = "static-output",
    .severity = Severity::Warning,
    .check = checkStaticOutputs,
    .summary = "An output is declared with a fixed size on an axis that follows a dynamic input.",
    .why = "The export made only the inputs dynamic. ONNX Runtime logs a warning at every other "
           "size, and applications that allocate by the declared shape come up short.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[batch,4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[1,4]
  }
})",
    .hint = "declare the axis as dynamic on the output too",
};

static void checkNegativeDimensions(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (!graph || !model.isOnnx())
    return;
  auto check = [&](const Value *value) {
    if (!value)
      return false;
    ArrayRef<Dim> dims = value->declaredType().dims();
    const Dim *negative = llvm::find_if(dims, [](Dim dim) { return dim.valueOr(0) < 0; });
    if (negative != dims.end())
      lint.report(*value, "axis {} of {} is declared with the size {}", negative - dims.begin(),
                  describe(*value), *negative);
    return negative != dims.end();
  };
  // What follows from such an input has the same cause.
  if (llvm::count_if(graph->inputs(), check) == 0)
    llvm::for_each(graph->outputs(), check);
}

const Rule rules::negativeDimension = {
    .name = "negative-dimension",
    .severity = Severity::Warning,
    .check = checkNegativeDimensions,
    .summary = "An ONNX input or output marks a dynamic axis with -1.",
    .why = "ONNX has no such convention. ONNX Runtime takes it as unknown, but shape inference and "
           "other runtimes compute with the number.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[-1,4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[?,4]
  }
})",
    .hint = "give the axis a name, or leave it empty",
};
