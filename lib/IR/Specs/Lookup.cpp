#include "modelgraph/IR/Specs/Lookup.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Padding.h"

#include <set>

using namespace mg;

/// Up to this many integer keys are compared one by one, which needs no operator of ai.onnx.ml.
static constexpr uint64_t fewKeys = 64;

/// Drops the repeats from \p keys, and returns where each of the others was.
template <typename Keys> static Ints keepFirsts(Keys &keys) {
  std::set<typename Keys::value_type> seen;
  Keys firsts;
  Ints positions;
  for (auto [position, key] : llvm::enumerate(keys)) {
    if (seen.insert(key).second) {
      firsts.push_back(key);
      positions.push_back(int64_t(position));
    }
  }
  keys = std::move(firsts);
  return positions;
}

static Value *encodeLabels(OnnxBuilder &b, Value *queries, NamedAttr keys, const Ints &positions) {
  return b
      .foreignOp("ai.onnx.ml", "LabelEncoder", {queries},
                 {queries->type().withElement(ElementType::I64)},
                 {keys, {"values_int64s", positions}})
      .front();
}

Value *mg::findKeys(OnnxBuilder &b, Value *queries, Value *keys) {
  checkShape(b, keys, "the keys", {Dim()});
  if (elementsConflict(queries->type(), keys->type()))
    b.fail(Fault::Type, "cannot look up {} among keys of {}", queries->type(), keys->type());
  if (keys->dim(0).is(0))
    return b.fill(ElementType::I64, -1, b.shapeOf(queries));

  const Tensor *table = keys->constant();
  if (table && !table->strings().empty()) {
    SmallVector<StringRef> strings(table->strings());
    Ints positions = keepFirsts(strings);
    SmallVector<Attribute> items(strings.begin(), strings.end());
    return encodeLabels(b, queries, {"keys_strings", Attribute::ofList(items)}, positions);
  }
  // A view is as large as the file makes it, so reading it all is safe.
  if (table && isInteger(table->element()) && table->numElements() > fewKeys) {
    if (std::optional<Ints> numbers = table->toInts(table->view().size())) {
      Ints positions = keepFirsts(*numbers);
      return encodeLabels(b, b.cast(queries, ElementType::I64), {"keys_int64s", *numbers},
                          positions);
    }
  }
  Value *matches = b.cast(b.op("Equal", {b.unsqueeze(queries, {-1}), keys}), ElementType::I32);
  Value *isFound = b.cast(b.reduce("ReduceMax", matches, {-1}, false), ElementType::Bool);
  Value *first = b.op("ArgMax", {matches}, {{"axis", -1}, {"keepdims", 0}});
  return b.op("Where", {isFound, first, b.integer(-1)});
}

Values mg::lookUpRows(OnnxBuilder &b, Value *queries, Value *keys, Value *values) {
  checkShape(b, keys, "the keys", {values->dim(0)});
  Value *positions = findKeys(b, queries, keys);
  // Position -1 is a row of zeros after the others.
  Value *padded = nullptr;
  if (values->element() == ElementType::String) {
    Type single = b.model().staticType(ElementType::String, {1});
    padded = b.concat({values, b.constant(b.model().stringTensor(single, StringRef("")))}, 0);
  } else {
    padded = padEnd(b, values, 0, b.ints(1));
  }
  Value *isHit = b.op("GreaterOrEqual", {positions, b.integer(0)});
  return {b.op("Gather", {padded, positions}), b.cast(isHit, ElementType::U8)};
}

Values mg::findDistinct(OnnxBuilder &b, Value *vector) {
  checkShape(b, vector, "the input", {Dim()});
  // ONNX Runtime has kernels for few types, which hold the others exactly.
  ElementType element = vector->element();
  Value *wide = isInteger(element) ? b.cast(vector, ElementType::I64) : vector;
  Values found = b.ops("Unique", {wide}, 3, {{"sorted", 0}});
  return {b.cast(found[0], element), assumeShape(b, found[2], {vector->dim(0)})};
}
