// Operators that make a tensor from attributes, shapes or a few numbers.

#include "ShapeContext.h"

#include <cmath>

using namespace mg;
using namespace mg::shapes;

/// Null if the attribute is not a Constant's value.
static const Tensor *tensorOf(Model &model, const Attribute &value, StringRef name) {
  auto vector = [&](ElementType element, size_t size) {
    return model.tensorType(element, Dim(size));
  };
  if (name == "value_int")
    return model.intTensor(Type::scalar(ElementType::I64), value.integer());
  if (name == "value_ints")
    return model.intTensor(vector(ElementType::I64, value.ints().size()), value.ints());
  if (name == "value_float")
    return model.realTensor(Type::scalar(ElementType::F32), value.real());
  if (name == "value_floats")
    return model.realTensor(vector(ElementType::F32, value.floats().size()), value.floats());
  if (name == "value_string")
    return model.stringTensor(Type::scalar(ElementType::String), value.text());
  if (name != "value_strings")
    return value.tensor();
  SmallVector<StringRef> strings(llvm::map_range(value.list(), std::mem_fn(&Attribute::text)));
  return model.stringTensor(vector(ElementType::String, strings.size()), strings);
}

static void inferConstant(ShapeContext &c) {
  Attrs attrs = c.attrs;
  if (attrs.size() != 1)
    return c.fail(Fault::Attribute, "Constant has {}, but must have exactly one",
                  plural(attrs.size(), "value attribute"));
  const Tensor *tensor = attrs[0].value.tensor();
  if (!tensor)
    tensor = tensorOf(c.model, attrs[0].value, attrs[0].name);
  if (!tensor || !c.node.result())
    return;
  c.setType(tensor->type().withElement(tensor->element()));
  c.node.result()->setTensor(tensor);
}

static void inferConstantOfShape(ShapeContext &c) {
  const Tensor *value = c.attr("value").tensor();
  c.setElement(value ? value->element() : ElementType::F32);
  if (value && value->numElements() != 1)
    return c.fail(Fault::Attribute, "the fill value has shape {}, but must have one element",
                  value->type().dims());
  c.expectRank(0, "the shape", 1);
  if (std::optional<Shape> dims = c.list(0, "the shape"))
    c.setShape(*dims);
  if (!value || isFloat(value->element()) || value->element() == ElementType::U64 || !c.isSmall())
    return;
  if (std::optional<Ints> fill = value->toInts(1))
    c.computeContents([&](Index) { return fill->front(); });
}

static void inferShape(ShapeContext &c) {
  Type input = c.in(0);
  if (!input.hasRank())
    return c.setRank(1);
  auto bound = [&](StringRef name, int64_t fallback) {
    Attribute stored = c.attrs.get(name);
    int64_t axis = stored ? stored.integer() : fallback;
    return std::clamp<int64_t>(axis < 0 ? axis + input.rank() : axis, 0, input.rank());
  };
  int64_t start = bound("start", 0);
  int64_t count = std::max<int64_t>(bound("end", input.rank()) - start, 0);
  c.setShape(Dim(count));
  c.setContents(input.dims().slice(start, count));
}

static void inferSize(ShapeContext &c) {
  c.setShape({});
  c.setContents(c.in(0).numElements());
}

/// The length of a Range of float constants, rounded as ONNX Runtime does.
static Dim fractionalLength(const ShapeContext &c) {
  double bounds[3] = {0, 0, 1};
  for (size_t operand = 0; operand < 3; ++operand) {
    std::optional<Reals> known = realsOf(c.node.operand(operand));
    if (known && known->size() == 1)
      bounds[operand] = known->front();
    else if (c.has(operand))
      return {};
  }
  auto [start, limit, delta] = bounds;
  double span = c.in(0).element() == ElementType::F64 ? limit - start : float(limit - start);
  double length = std::ceil(span / delta);
  return std::abs(length) < 0x1p53 ? Dim(std::max<int64_t>(length, 0)) : Dim();
}

static void inferRange(ShapeContext &c) {
  c.expectOneElement(0, "the start");
  c.expectOneElement(1, "the limit");
  c.expectOneElement(2, "the step");
  Dim start = c.scalar(0);
  Dim delta = c.has(2) ? c.scalar(2) : 1;
  if (delta.is(0))
    return c.fail(Fault::Operand, "the step of a range is 0");
  Dim length = maxDim(ceilDiv(c.scalar(1) - start, delta), 0);
  c.setShape(length.isUnknown() && isFloat(c.in(0).element()) ? fractionalLength(c) : length);
  if (!length.isUnknown())
    c.computeContents([&](Index index) { return start + delta * index[0]; });
}

static void inferRandom(ShapeContext &c) {
  c.setElementFrom("dtype", ElementType::F32);
  c.setShape(toShape(c.ints("shape")));
}

static void inferLike(ShapeContext &c) {
  c.setElementFrom("dtype", c.in(0).element());
  inferSameShape(c);
}

static void inferEyeLike(ShapeContext &c) {
  c.expectRank(0, "input", 2);
  inferLike(c);
}

static void inferMultinomial(ShapeContext &c) {
  c.setElementFrom("dtype", ElementType::I32);
  c.expectRank(0, "input", 2);
  c.setShape({c.in(0).dim(0), c.positive("sample_size")});
}

static void inferGivenTensorFill(ShapeContext &c) {
  if (c.hasAttribute("shape"))
    return c.setShape(toShape(c.ints("shape")));
  if (c.integer("input_as_shape") || !c.in(0).hasRank())
    return;
  Shape dims(c.in(0).dims());
  llvm::append_range(dims, c.ints("extra_shape"));
  c.setShape(dims);
}

ArrayRef<ShapeRule> shapes::creationRules() {
  static constexpr ShapeRule rules[] = {
      {"Constant", inferConstant},
      {"ConstantOfShape", inferConstantOfShape},
      {"Shape", inferShape},
      {"Size", inferSize},
      {"Range", inferRange},
      {"RandomNormal RandomUniform", inferRandom},
      {"Bernoulli RandomNormalLike RandomUniformLike", inferLike},
      {"EyeLike", inferEyeLike},
      {"Multinomial", inferMultinomial},
      {"Range", inferRange, microsoft},
      {"GivenTensorFill", inferGivenTensorFill},
  };
  return rules;
}
