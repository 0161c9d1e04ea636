// Moves a model between versions of ONNX's default domain. Most differences show in the schemas:
// an attribute that the other version lacks must be at its default, and an operator that it lacks
// is decomposed. The adapters here cover changes of meaning. Element types are for legalizeTypes().

#include "Transforms/Decompose.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

/// Older operators broadcast in their own way.
static constexpr int64_t oldestSource = 7;

namespace {

/// One node on its way between versions. New nodes are made at the old version.
struct Move {
  bool lowersBelow(int64_t version) const { return to < version && version <= from; }
  bool raisesTo(int64_t version) const { return from < version && version <= to; }
  void refuse(StringRef feature) const {
    r.fail(Fault::Unsupported, "operator set {} has no {} {}", to, displayName(node), feature);
  }
  void replace(Value *value) const {
    r.replace(node, value);
    r.visitNewNodes();
  }

  Rewriter &r;
  Node &node;
  int64_t from;
  int64_t to;
};

using Adapter = void (*)(const Move &);

/// An attribute that became an operand.
struct Promotion {
  enum class Form : uint8_t { Ints, Integer, OneInt, LikeInput, Real };

  StringRef attribute;
  size_t position = 0;
  Form form = Form::Ints;
};

} // namespace

/// Spreads the entries of \p vector, one for each of \p axes, over \p others.
static Value *spread(Rewriter &r, Value *vector, ArrayRef<int64_t> axes, Value *others,
                     int64_t count) {
  Ints positions = identityPermutation(count);
  for (auto [index, axis] : llvm::enumerate(axes))
    positions[axis] = count + int64_t(index);
  return r.pick(r.concat({others, vector}, 0), positions);
}

static void adaptPad(const Move &m) {
  if (m.lowersBelow(19) && m.node.attr("mode").text() == "wrap")
    return m.refuse("that wraps around");
  if (!m.lowersBelow(18) || !m.node.operand(3))
    return;
  int64_t rank = m.node.operand(0)->rank();
  std::optional<Ints> axes = normalizedAxes(m.node.operand(3)->constantInts(), rank);
  if (!axes)
    return m.refuse("with axes that are known only at run time");
  for (int64_t axis : Ints(*axes))
    axes->push_back(axis + rank);
  m.r.setOperand(m.node, 1,
                 spread(m.r, m.node.operand(1), *axes, m.r.ints(Ints(2 * rank, 0)), 2 * rank));
  m.r.setOperand(m.node, 3, nullptr);
}

/// Before version 11 the scales came second, and there was one way to map coordinates.
static void adaptOldResize(const Move &m) {
  Node &node = m.node;
  Value *scales =
      node.operand(1) ? node.operand(1) : m.r.reals(ElementType::F32, node.attr("scales").floats());
  auto known = scales->constant() ? scales->constant()->toReals() : std::nullopt;
  if (node.isOnnx("Resize") && node.attr("mode").text() == "nearest" &&
      (!known || llvm::any_of(*known, [](double scale) { return scale < 1; })))
    return m.refuse("that shrinks as version 10 does");
  node.setOperands({node.operand(0), nullptr, scales});
  node.setOp(m.r.model().getOperator(onnxDialect, "Resize", m.to));
  node.setAttr("scales", {});
  node.setAttr("coordinate_transformation_mode", "asymmetric");
  node.setAttr("nearest_mode", "floor");
}

static void adaptResize(const Move &m) {
  Node &node = m.node;
  if (m.raisesTo(11) || node.isOnnx("Upsample"))
    return adaptOldResize(m);
  StringRef mode = node.attr("coordinate_transformation_mode").text();
  bool isWithdrawn = m.raisesTo(13) && mode == "tf_half_pixel_for_nn";
  if (isWithdrawn && node.attr("mode").text() == "nearest" &&
      node.attr("nearest_mode").text() == "floor") {
    // Its coordinates are half a pixel greater.
    node.setAttr("coordinate_transformation_mode", "half_pixel");
    node.setAttr("nearest_mode", "round_prefer_ceil");
  } else if (isWithdrawn || (m.lowersBelow(19) && mode == "half_pixel_symmetric")) {
    return m.refuse(format("with {} coordinates", mode));
  }
  for (size_t position : {1, 2})
    if (m.raisesTo(13) && node.operand(position) && node.operand(position)->dim(0).is(0))
      m.r.setOperand(node, position, nullptr);

  Value *x = node.operand(0);
  std::optional<Ints> axes = normalizedAxes(Ints(node.attr("axes").ints()), x->rank());
  if (!m.lowersBelow(18) || !node.attr("axes") || !axes || node.operand(1))
    return;
  size_t position = node.operand(3) ? 3 : 2;
  Value *others = position == 3 ? m.r.op("Shape", {x})
                                : m.r.reals(ElementType::F32, SmallVector<double>(x->rank(), 1));
  m.r.setOperand(node, position, spread(m.r, node.operand(position), *axes, others, x->rank()));
  node.setAttr("axes", {});
}

static void adaptReshape(const Move &m) {
  if (!m.lowersBelow(14) || m.node.attr("allowzero").integer() == 0)
    return;
  // An extent that is not known to be 0 is taken not to be, as by every model of that age.
  ArrayRef<Dim> from = m.node.operand(0)->dims();
  for (auto [axis, dim] : llvm::enumerate(m.node.operand(1)->contents().value_or(Shape())))
    if (dim.is(0) && !(axis < from.size() && from[axis].is(0)))
      return m.refuse("to an extent of 0");
  m.node.setAttr("allowzero", {});
}

static void adaptShape(const Move &m) {
  Node &node = m.node;
  if (!m.lowersBelow(15) || (node.attr("start").integer() == 0 && !node.attr("end")))
    return;
  m.replace(m.r.slice(m.r.op("Shape", {node.operand(0)}), 0, node.attr("start").integer(),
                      node.attr("end") ? node.attr("end").integer() : INT64_MAX));
}

static void adaptSplit(const Move &m) {
  Node &node = m.node;
  auto count = int64_t(node.results().size());
  if (m.raisesTo(18) && !node.operand(1) && !node.attr("split"))
    node.setAttr("num_outputs", count);
  if (!m.lowersBelow(18) || !node.attr("num_outputs"))
    return;
  node.setAttr("num_outputs", {});
  int64_t axis = node.attr("axis").integer();
  if (floorMod(node.operand(0)->dim(axis), count).is(0))
    return;
  // The last part is what the others leave.
  Rewriter &r = m.r;
  Value *extent = r.pick(r.op("Shape", {node.operand(0)}), axis);
  Value *part = r.div(r.add(extent, r.ints(count - 1)), r.ints(count));
  Values sizes(count - 1, part);
  sizes.push_back(r.sub(extent, r.mul(part, r.ints(count - 1))));
  r.setOperand(node, 1, r.concat(sizes, 0));
}

static void adaptReduce(const Move &m) {
  Node &node = m.node;
  if (!m.lowersBelow(18) || node.isOnnx("ReduceSum"))
    return;
  if (node.operand(1) && !node.operand(1)->dim(0).is(0))
    node.setAttr("noop_with_empty_axes", {});
  else if (node.attr("noop_with_empty_axes").integer() == 0)
    m.r.setOperand(node, 1, nullptr);
  else if (llvm::is_contained({"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd"},
                              node.op().name))
    m.replace(node.operand(0));
}

/// Before version 13 it worked on all the axes from "axis" on, as if they were one.
static void adaptSoftmax(const Move &m) {
  Node &node = m.node;
  Value *x = node.operand(0);
  int64_t axis = node.attr("axis").integer();
  if (!m.raisesTo(13))
    return;
  if (axis == -1 || (axis >= 0 && axis == x->rank() - 1))
    return node.setAttr("axis", -1);
  Value *rows = m.r.op(node.op().name, {m.r.op("Flatten", {x}, {{"axis", axis}})});
  m.replace(m.r.op("Reshape", {rows, m.r.op("Shape", {x})}));
}

static void adaptScatter(const Move &m) {
  StringRef reduction = m.node.attr("reduction").text();
  if (m.lowersBelow(18) && (reduction == "max" || reduction == "min"))
    m.refuse(format("with the reduction '{}'", reduction));
  if (m.node.isOnnx("Scatter"))
    m.node.setOp(m.r.model().getOperator(onnxDialect, "ScatterElements", m.to));
}

static void adaptGridSample(const Move &m) {
  StringRef mode = m.node.attr("mode").text();
  if (m.lowersBelow(20) && m.node.operand(0)->rank() != 4)
    m.refuse("of anything but images");
  else if (m.lowersBelow(20) && mode != "nearest")
    m.node.setAttr("mode", StringRef(format("bi{}", mode)));
  else if (m.raisesTo(20) && mode.consume_front("bi"))
    m.node.setAttr("mode", mode);
}

static void adaptRoiAlign(const Move &m) {
  constexpr StringLiteral name = "coordinate_transformation_mode";
  if (m.raisesTo(16))
    m.node.setAttr(name, "output_half_pixel");
  else if (m.lowersBelow(16) && m.node.attr(name).text() != "output_half_pixel")
    m.refuse("with half_pixel coordinates");
  else if (m.lowersBelow(16))
    m.node.setAttr(name, {});
}

static void adaptFourier(const Move &m) {
  // The default changed too.
  if (m.lowersBelow(20) && !m.node.operand(2))
    m.r.setOperand(m.node, 2, m.r.integer(-2));
  if (m.raisesTo(20))
    m.node.setAttr("axis", m.node.attr("axis"));
}

/// Before version 19, ONNX Runtime then also counts the cells by which a last window overhangs.
static bool averagesPastPadding(const Node &node) {
  return node.isOnnx("AveragePool") && node.attr("ceil_mode").integer() != 0 &&
         node.attr("count_include_pad").integer() != 0;
}

static void adaptPool(const Move &m) {
  if (m.lowersBelow(19) && averagesPastPadding(m.node))
    return m.refuse("that rounds up and counts padding in the same way");
  if (m.lowersBelow(19) &&
      llvm::all_of(m.node.attr("dilations").ints(), [](int64_t step) { return step == 1; }))
    m.node.setAttr("dilations", {});
  if (!m.lowersBelow(22) || m.node.attr("ceil_mode").integer() == 0)
    return;
  ArrayRef<int64_t> kernel = m.node.attr("kernel_shape").ints();
  ArrayRef<int64_t> pads = m.node.attr("pads").ints();
  for (auto [axis, stride] :
       llvm::enumerate(m.node.attr("strides").ints().take_front(kernel.size())))
    if (size_t end = kernel.size() + axis;
        kernel[axis] - (end < pads.size() ? pads[end] : 0) < stride)
      return m.refuse("that drops a last window with no input in it");
}

/// Before version 17 the name belongs to an extension of ONNX Runtime.
static void adaptLayerNorm(const Move &m) {
  if (m.lowersBelow(17) && !decompose(m.r, m.node))
    m.refuse("that also gives its statistics");
}

static void adaptBatchNorm(const Move &m) {
  if (m.node.results().size() > 1 && (m.raisesTo(14) || m.lowersBelow(14)))
    m.refuse("that trains in the same way");
}

static void adaptGroupNorm(const Move &m) {
  if (m.raisesTo(21) || (m.lowersBelow(21) && !decompose(m.r, m.node)))
    m.refuse("that scales in the same way");
}

static void adaptScan(const Move &m) {
  if (m.raisesTo(9))
    m.refuse("with a batch axis");
}

static SmallVector<Promotion, 3> promotionsOf(const Node &node) {
  using Form = Promotion::Form;
  static const OpTable<SmallVector<Promotion, 3>> table = {
      {reducingOps, {{"axes", 1}}},
      {"Squeeze Unsqueeze", {{"axes", 1}}},
      {"Split", {{"split", 1}}},
      {"Slice", {{"starts", 1}, {"ends", 2}, {"axes", 3}}},
      {"TopK", {{"k", 1, Form::OneInt}}},
      {"Pad", {{"pads", 1}, {"value", 2, Form::LikeInput}}},
      {"Clip", {{"min", 1, Form::LikeInput}, {"max", 2, Form::LikeInput}}},
      {"Dropout", {{"ratio", 1, Form::Real}}},
      {"DFT", {{"axis", 2, Form::Integer}}}};
  return table.lookup(node);
}

static void promote(const Move &m, const Promotion &promotion) {
  using Form = Promotion::Form;
  Attribute value = m.node.attrs().get(promotion.attribute);
  Rewriter &r = m.r;
  Form form = promotion.form;
  r.setOperand(m.node, promotion.position,
               form == Form::Ints        ? r.ints(value.ints())
               : form == Form::Integer   ? r.integer(value.integer())
               : form == Form::OneInt    ? r.ints(value.integer())
               : form == Form::LikeInput ? r.like(m.node.operand(0), value.real())
                                         : r.scalar(ElementType::F32, value.real()));
  m.node.setAttr(promotion.attribute, {});
}

/// From version 13 on, only integers moved.
static void demote(const Move &m, const Promotion &promotion) {
  std::optional<Ints> values = m.node.operand(promotion.position)->constantInts();
  if (!values || values->empty())
    return m.refuse(format("whose '{}' is known only at run time", promotion.attribute));
  m.node.setAttr(promotion.attribute, promotion.form == Promotion::Form::Ints
                                          ? Attribute(*values)
                                          : Attribute(values->front()));
  m.r.setOperand(m.node, promotion.position, nullptr);
}

static void conformToSchema(const Move &m, const OpSchema &old, const OpSchema &schema) {
  Node &node = m.node;
  for (const Promotion &promotion : promotionsOf(node)) {
    bool isAttribute = schema.findAttribute(promotion.attribute) != nullptr;
    if (!isAttribute && node.attrs().get(promotion.attribute))
      promote(m, promotion);
    else if (isAttribute && node.operand(promotion.position))
      demote(m, promotion);
  }
  for (const NamedAttr &attr : node.attrs()) {
    if (schema.findAttribute(attr.name))
      continue;
    const AttrSchema *known = old.findAttribute(attr.name);
    if (!known || known->defaultValue != attr.value)
      return m.refuse(format("with {} = {}", attr.name, attr.value));
    node.setAttr(attr.name, {});
  }
  if (size_t count = node.operands().size();
      count != 0 && !OpSchema::portAt(schema.operands, count - 1))
    m.refuse(format("with {}", plural(count, "operand")));
  for (auto [position, port] : llvm::enumerate(schema.operands))
    if (port.isRequired() && !node.operand(position))
      m.refuse(format("without '{}'", port.name));
}

static void adapt(const Move &m) {
  static const OpTable<Adapter> adapters = {{"AveragePool LpPool MaxPool", adaptPool},
                                            {"BatchNormalization", adaptBatchNorm},
                                            {"DFT", adaptFourier},
                                            {"GridSample", adaptGridSample},
                                            {"GroupNormalization", adaptGroupNorm},
                                            {"Hardmax LogSoftmax Softmax", adaptSoftmax},
                                            {"LayerNormalization", adaptLayerNorm},
                                            {"Pad", adaptPad},
                                            {reducingOps, adaptReduce},
                                            {"Reshape", adaptReshape},
                                            {"Resize Upsample", adaptResize},
                                            {"RoiAlign", adaptRoiAlign},
                                            {"Scan", adaptScan},
                                            {"Scatter ScatterElements ScatterND", adaptScatter},
                                            {"Shape", adaptShape},
                                            {"Split", adaptSplit}};
  Node &node = m.node;
  Model &model = m.r.model();
  const OpSchema &old = *node.schema();
  if (Adapter adapter = adapters.lookup(node))
    adapter(m);
  bool isErased = llvm::any_of(node.results(), [](Value *v) { return v && !v->definingNode(); });
  if (isErased || m.r.failed())
    return;
  const Operator &op = model.getOperator(onnxDialect, node.op().name, m.to);
  if (!op.schema) {
    if (!decompose(m.r, node))
      m.r.fail(Fault::Unsupported, "operator set {} has no {}, which came with operator set {}",
               m.to, displayName(node),
               findDialect(onnxDialect)->versionsOf(op.name).front().since);
    return;
  }
  if (op.schema != &old)
    conformToSchema(m, old, *op.schema);
}

Problems mg::convertOpset(Model &model, int64_t opset) {
  std::optional<int64_t> from = importedOpset(model);
  if (!from || *from == opset)
    return {};
  if (*from < oldestSource)
    return {{Fault::Unsupported,
             {},
             format("the model has operator set {}, and only {} and later can be rewritten", *from,
                    oldestSource)}};
  for (const Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Function)
      return {{Fault::Unsupported, *graph,
               "the operator set of a model with functions cannot be changed"}};

  Problems problems =
      rewriteNodes(model, [&](Rewriter &r, Node &node) { adapt({r, node, *from, opset}); });
  if (!problems.empty())
    return problems;
  for (Graph *graph : model.graphs()) {
    graph->opsets = {};
    for (Node &node : graph->nodes())
      if (node.op().isOnnx)
        node.setOp(model.getOperator(onnxDialect, node.op().name, opset));
  }
  SmallVector<Opset> opsets(model.opsets);
  for (Opset &imported : opsets)
    if (dialectOfDomain(imported.domain) == onnxDialect)
      imported.version = opset;
  model.opsets = model.saveArray<Opset>(opsets);
  // The writer then picks one that has this operator set.
  model.meta = model.with(model.meta, "ir_version", {});
  return {};
}

/// Whether \p node means the same under the schema of \p opset, just as it stands.
static bool fitsUnchanged(const Node &node, int64_t opset) {
  const OpSchema *schema = findDialect(onnxDialect)->find(node.op().name, opset);
  if (!node.op().isOnnx || schema == node.schema())
    return true;
  if (!schema || node.isOnnx("DFT") || node.isOnnx("GridSample") || averagesPastPadding(node))
    return false;
  for (const NamedAttr &attr : node.attrs()) {
    const AttrSchema *known = schema->findAttribute(attr.name);
    if (!known ||
        (!known->choices.empty() && !llvm::is_contained(known->choices, attr.value.text())))
      return false;
  }
  for (auto [ports, values] :
       {std::pair(schema->operands, node.operands()), {schema->results, node.results()}}) {
    for (auto [position, value] : llvm::enumerate(values)) {
      const PortSchema *port = OpSchema::portAt(ports, position);
      if (value && (!port || (port->typeVariable >= 0 &&
                              !schema->types[port->typeVariable].allows(value->type()))))
        return false;
    }
  }
  return true;
}

int64_t mg::fastestOpset(const Model &model) {
  // From the next one on, ONNX Runtime leaves its vectorised AveragePool for a generic one.
  constexpr int64_t lastWithFastPools = 18;
  auto anyNode = [&](function_ref<bool(const Node &)> matches) {
    return llvm::any_of(model.graphs(),
                        [&](const Graph *graph) { return llvm::any_of(graph->nodes(), matches); });
  };
  bool goesBack =
      usesOperator(model, "AveragePool") &&
      anyNode([](const Node &node) { return node.isOnnx("AveragePool"); }) &&
      !anyNode([](const Node &node) { return !fitsUnchanged(node, lastWithFastPools); });
  return goesBack ? lastWithFastPools : OnnxBuilder::opset;
}
