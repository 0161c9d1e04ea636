#include "Onnx/NameScope.h"

using namespace mg;

std::pair<NameScope::Entry *, bool> NameScope::insert(Entry entry) {
  auto [found, isNew] = values.insert_as({entry, {}}, HashedName(entry.value->name, entry.hash));
  return {&found->getFirst(), isNew};
}

void NameScope::announce(ArrayRef<Value *> created) {
  constexpr size_t batchSize = 32;
  for (; !created.empty(); created = created.drop_front(std::min(batchSize, created.size()))) {
    const auto *buckets =
        static_cast<const Table::value_type *>(values.getPointerIntoBucketsArray());
    size_t mask = values.getMemorySize() / sizeof(*buckets) - 1;
    SmallVector<Entry, batchSize> batch;
    for (Value *value : created.take_front(batchSize)) {
      if (!value)
        continue;
      batch.push_back({value, hashed(value->name).hash()});
      if (buckets)
        __builtin_prefetch(buckets + (batch.back().hash & mask));
    }
    for (Entry entry : batch)
      sawDuplicate |= !insert(entry).second;
  }
}

Value *NameScope::announce(StringRef name) {
  Value *value = graph.createValue(name);
  sawDuplicate |= !insert(value).second;
  return value;
}

void NameScope::bind(Value *value) { insert(value).first->value = value; }

Value *NameScope::resolve(StringRef name) {
  // Most nodes read the one before them.
  if (!graph.nodes().empty() && graph.nodes().back().results().size() == 1)
    if (Value *last = graph.nodes().back().result(); last && last->name == name)
      return last;
  // And most exporters list the weights in the order of their use.
  ArrayRef<Value *> unread = graph.declarations().drop_front(nextDeclaration);
  if (!sawDuplicate && !unread.empty() && unread.front()->name == name) {
    ++nextDeclaration;
    return unread.front();
  }
  Value *later = nullptr;
  for (const NameScope *scope = this; scope; scope = scope->parent) {
    Value *value = scope->findLocal(name);
    if (value && value->kind() != Value::Kind::Undefined)
      return value;
    later = later ? later : value;
  }
  return later ? later : announce(name);
}

static bool isDeclared(const Value &value) {
  return !value.declaredType().isUnknown() || !value.meta.empty();
}

/// A name may be declared as an input, as outputs and in value_info. The first of these is the
/// value's own declaration.
void NameScope::declare(Value &value, const ValueInfo &info, std::optional<size_t> output) {
  bool isTaken = value.kind() == Value::Kind::Input && graph.kind != Graph::Kind::Function;
  isTaken |= isDeclared(value) || declaredOutputs.contains(&value);
  bool isEmpty = info.type.isUnknown() && info.meta.empty();
  if (value.kind() == Value::Kind::Undefined && !isTaken && !redeclarations.contains(&value))
    graph.addUndefined(&value);
  if (output)
    declaredOutputs.insert(&value);
  if (value.position.line == 0)
    value.position = info.position;
  if (!isTaken && (output || !isEmpty)) {
    value.declare(info.type);
    value.meta = info.meta;
    return;
  }

  bool isSame = info.type == value.declaredType() &&
                Attribute::ofDict(info.meta) == Attribute::ofDict(value.meta);
  if (output && isSame)
    return;
  AttrVector entry = {output ? NamedAttr{"output", *output} : NamedAttr{"value_info", true}};
  if (!isSame) {
    entry.push_back({"type", Attribute::ofType(&info.type)});
    llvm::append_range(entry, info.meta);
  }
  redeclarations[&value].push_back(graph.model().clone(Attribute::ofDict(entry)));
}

void NameScope::declareTypes(ProtoDecoder &decoder) {
  for (Value *capture : graph.captures())
    insert(capture);
  for (auto [index, info] : llvm::enumerate(outputs))
    declare(*graph.outputs()[index], info, index);

  std::vector<const Value *> stored;
  stored.reserve(valueInfos.size());
  for (Bytes bytes : valueInfos) {
    ValueInfo info = decoder.readValueInfo(bytes);
    // Exporters list results in the order of their nodes, which saves a search.
    const Node *previous = stored.empty() || sawDuplicate ? nullptr : stored.back()->definingNode();
    Value *value = previous && previous != &graph.nodes().back()
                       ? std::next(previous->getIterator())->result()
                       : nullptr;
    if (!value || value->name != info.name)
      value = findLocal(info.name);
    if (!value)
      value = announce(info.name);
    declare(*value, info, std::nullopt);
    stored.push_back(value);
  }

  if (!stored.empty()) {
    std::vector<const Value *> natural;
    natural.reserve(stored.size());
    graph.forEachValue([&](Value &value) {
      bool isParameter = value.kind() == Value::Kind::Input && graph.kind != Graph::Kind::Function;
      if (isDeclared(value) && !isParameter && !declaredOutputs.contains(&value))
        natural.push_back(&value);
      if (auto *more = redeclarations.find(&value); more != redeclarations.end())
        for (const Attribute &entry : more->second)
          if (entry.dict().get("value_info"))
            natural.push_back(&value);
    });
    recordOrder(graph, "value_info_order", natural, stored);
  }
  for (auto &[value, entries] : redeclarations)
    value->meta = graph.model().with(value->meta, "redeclared", Attribute::ofList(entries));
}

void mg::recordOrder(Graph &graph, StringRef key, ArrayRef<const Value *> natural,
                     ArrayRef<const Value *> stored) {
  if (natural == stored)
    return;
  llvm::DenseMap<const Value *, int64_t> next(natural.size());
  for (auto [index, value] : llvm::enumerate(natural))
    next.try_emplace(value, index);
  std::vector<int64_t> order;
  order.reserve(stored.size());
  for (const Value *value : stored)
    order.push_back(next[value]++);
  // As a tensor, a long list stays out of the way in textual IR.
  Model &model = graph.model();
  const Tensor *tensor =
      model.intTensor(model.staticType(ElementType::I32, int64_t(order.size())), order);
  graph.meta = model.with(graph.meta, key, tensor);
}
