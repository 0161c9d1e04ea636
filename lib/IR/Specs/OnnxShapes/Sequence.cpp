// Sequences and optionals. A sequence's type holds what is true of every item, so an extent in
// which items differ is unknown there, never a symbol.

#include "ShapeContext.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include <numeric>

using namespace mg;
using namespace mg::shapes;

using Items = SmallVector<Type, 4>;

static constexpr int64_t mostItems = limits::propagatedElements;

static Type withExtent(Model &model, Type type, size_t axis, Dim extent) {
  Shape dims(type.dims());
  dims[axis] = extent;
  return model.tensorType(type.element(), dims);
}

/// The sizes of the parts of a SplitToSequence, if their number is known.
static std::optional<Shape> partSizes(ShapeContext &c, Dim extent) {
  if (c.in(1).rank() == 1)
    return c.list(1, "the list of sizes");
  Dim size = c.has(1) ? c.scalar(1) : 1;
  int64_t count = size.valueOr(1) > 0 ? ceilDiv(extent, size).valueOr(-1) : -1;
  if (count < 0 || count > mostItems)
    return std::nullopt;
  Shape sizes(count, size);
  if (count > 0)
    sizes.back() = extent - size * (count - 1);
  return sizes;
}

static Type partType(ShapeContext &c, size_t axis, Dim size) {
  if (c.has(1) || c.integer("keepdims", 1))
    return withExtent(c.model, c.in(0), axis, size);
  Shape dims(c.in(0).dims());
  dims.erase(dims.begin() + axis);
  return c.model.tensorType(c.in(0).element(), dims);
}

static std::optional<Items> splitItems(Node &node) {
  FaultSink sink;
  ShapeContext c(node, node.attrs(), sink);
  size_t axis = c.axis(c.integer("axis"), c.in(0).rank());
  std::optional<Shape> sizes = partSizes(c, c.in(0).dim(axis));
  if (!sizes || c.failed() || llvm::any_of(c.attrs, [](const NamedAttr &attr) {
        return attr.value.kind() == Attribute::Kind::Ref;
      }))
    return std::nullopt;
  return Items(llvm::map_range(*sizes, [&](Dim size) { return partType(c, axis, size); }));
}

/// The type of each item, where the nodes that made the sequence tell.
static std::optional<Items> itemsOf(const Value *sequence) {
  Items appended;
  Node *node = sequence ? sequence->definingNode() : nullptr;
  while (node && node->isOnnx("SequenceInsert") && node->operand(0) && node->operand(1) &&
         !node->operand(2) && int64_t(appended.size()) < mostItems) {
    appended.push_back(node->operand(1)->type());
    node = node->operand(0)->definingNode();
  }
  if (!node || !node->schema() || int64_t(node->operands().size()) > mostItems)
    return std::nullopt;
  std::optional<Items> items;
  if (node->isOnnx("SplitToSequence"))
    items = splitItems(*node);
  else if (node->isOnnx("SequenceConstruct") || node->isOnnx("SequenceEmpty"))
    items = Items(llvm::map_range(node->operands(),
                                  [](const Value *item) { return item ? item->type() : Type(); }));
  if (items)
    llvm::append_range(*items, llvm::reverse(appended));
  return items;
}

static void setItem(ShapeContext &c, Type item) { c.setType(c.model.sequenceType(item)); }

static void inferSequenceEmpty(ShapeContext &c) {
  c.setElementFrom("dtype", ElementType::F32);
  setItem(c, c.out());
}

static void inferSequenceConstruct(ShapeContext &c) {
  Type item = c.in(0);
  for (size_t operand = 1; operand < c.numOperands(); ++operand)
    item = joinTypes(c.model, item, c.in(operand));
  setItem(c, item);
}

static void inferSequenceInsert(ShapeContext &c) {
  Type item = c.in(0).contained();
  if (elementsConflict(item, c.in(1)))
    return c.fail(Fault::Type, "cannot insert {} into a sequence of {}", c.in(1), item);
  const Node *source = c.has(0) ? c.node.operand(0)->definingNode() : nullptr;
  setItem(c,
          source && source->isOnnx("SequenceEmpty") ? c.in(1) : joinTypes(c.model, item, c.in(1)));
}

static void inferSequenceErase(ShapeContext &c) { setItem(c, c.in(0).contained()); }

static void setTensor(ShapeContext &c, Type type) {
  c.setElement(type.element());
  if (type.hasRank())
    c.setShape(type.dims());
}

static void inferSequenceAt(ShapeContext &c) {
  std::optional<int64_t> position = c.scalar(1).constant();
  std::optional<Items> items = position ? itemsOf(c.node.operand(0)) : std::nullopt;
  if (!items)
    return setTensor(c, c.in(0).contained());
  int64_t count = items->size();
  if (*position < -count || *position >= count)
    return c.fail(Fault::Operand, "position {} is out of range for a sequence of {}", *position,
                  plural(count, "item"));
  setTensor(c, (*items)[*position < 0 ? *position + count : *position]);
}

static void inferSequenceLength(ShapeContext &c) {
  c.setShape({});
  if (std::optional<Items> items = itemsOf(c.node.operand(0)))
    c.setContents(Dim(items->size()));
}

static void inferSplitToSequence(ShapeContext &c) {
  setItem(c, Type::unranked(c.in(0).element()));
  c.expectRank(1, "the list of sizes", 0, 1);
  c.expectWithin(1, "a size", c.in(1).rank() == 0 ? 1 : 0, Dim());
  if (!c.expectMinRank(0, "input", 1) || c.mayBeOmitted(1))
    return;
  size_t axis = c.axis(c.integer("axis"), c.in(0).rank());
  Dim extent = c.in(0).dim(axis);
  Shape sizes = partSizes(c, extent).value_or(Shape());
  if (!sizes.empty())
    c.same(std::accumulate(sizes.begin(), sizes.end(), zero), extent,
           "the sizes add up to {}, but the axis has {}");
  bool isUnit = !c.has(1) || (c.in(1).rank() == 0 && c.scalar(1).is(1));
  setItem(c, partType(c, axis,
                      isUnit                                     ? 1
                      : !sizes.empty() && llvm::all_equal(sizes) ? sizes.front()
                                                                 : Dim()));
}

static void inferConcatFromSequence(ShapeContext &c) {
  Type item = c.in(0).contained();
  c.setElement(item.element());
  if (!item.hasRank())
    return;
  bool stacks = c.integer("new_axis") != 0;
  size_t axis = c.axis(c.integer("axis"), item.rank() + stacks);
  if (c.failed())
    return;
  Dim extent;
  if (std::optional<Items> items = itemsOf(c.node.operand(0))) {
    extent = 0;
    for (Type part : *items)
      extent = extent + (stacks ? 1 : part.dim(axis));
  }
  Shape dims(item.dims());
  if (stacks)
    dims.insert(dims.begin() + axis, extent);
  dims[axis] = extent;
  c.setShape(dims);
}

static void inferOptional(ShapeContext &c) {
  if (!c.has(0) && !c.hasAttribute("type"))
    return c.fail(Fault::Attribute, "an empty optional needs the attribute 'type'");
  c.setType(c.model.optionalType(c.has(0) ? c.in(0) : c.attr("type").type()));
}

static void inferOptionalGetElement(ShapeContext &c) { c.setType(withoutOptional(c.in(0))); }

static void inferOptionalHasElement(ShapeContext &c) {
  c.setShape({});
  // Unknown contents mark the answer as a guard, like one computed from a shape.
  c.setContents(c.has(0) ? Dim() : zero);
}

ArrayRef<ShapeRule> shapes::sequenceRules() {
  static constexpr ShapeRule rules[] = {
      {"SequenceEmpty", inferSequenceEmpty},
      {"SequenceConstruct", inferSequenceConstruct},
      {"SequenceInsert", inferSequenceInsert},
      {"SequenceErase", inferSequenceErase},
      {"SequenceAt", inferSequenceAt},
      {"SequenceLength", inferSequenceLength},
      {"SplitToSequence", inferSplitToSequence},
      {"ConcatFromSequence", inferConcatFromSequence},
      {"Optional", inferOptional},
      {"OptionalGetElement", inferOptionalGetElement},
      {"OptionalHasElement", inferOptionalHasElement},
  };
  return rules;
}
