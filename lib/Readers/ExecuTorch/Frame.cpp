#include "ExecuTorch/Frame.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mg;
using namespace mg::executorch;
using pte::KernelTypes;

static bool isExternal(const pte::Tensor &tensor) {
  const pte::ExtraTensorInfo *extra = tensor.extra_tensor_info();
  return extra && extra->location() == pte::TensorDataLocation::EXTERNAL;
}

static bool hasStoredData(const pte::Tensor *tensor) {
  return tensor && (isExternal(*tensor) || tensor->data_buffer_idx() > 0);
}

static uint64_t offsetOf(const pte::AllocationDetails &allocation) {
  return allocation.memory_offset_low() | uint64_t(allocation.memory_offset_high()) << 32;
}

/// A union's tag may be set while its table is absent.
static KernelTypes kindOf(const pte::EValue *value) {
  return value && value->val() ? value->val_type() : KernelTypes::Null;
}

static Attribute literalOf(const pte::EValue *value) {
  switch (kindOf(value)) {
  case KernelTypes::Int:
    return value->val_as_Int()->int_val();
  case KernelTypes::Bool:
    return value->val_as_Bool()->bool_val();
  case KernelTypes::Double:
    return value->val_as_Double()->double_val();
  case KernelTypes::String:
    return flat::text(value->val_as_String()->string_val());
  default:
    return {};
  }
}

Frame::Frame(Program &program, const pte::ExecutionPlan &plan, Graph &method, Status &status)
    : program(program), model(program.model), method(method), currentGraph(&method),
      status(status) {
  // The arena's number is widened, to keep clear of the keys that DenseMap reserves.
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, uint32_t> placeIds;
  entries.reserve(flat::size(plan.values()) + 1);
  for (const pte::EValue *stored : flat::items(plan.values())) {
    Slot slot = entries.size();
    Entry &entry = entries.emplace_back();
    entry.stored = stored;
    entry.tensor = stored->val_as_Tensor();
    if (stored->val_type() > KernelTypes::MAX)
      status.check(
          unsupported("value {} is of the unknown kind {}", slot, int(stored->val_type())));
    // An empty tensor takes no room, so it shares its offset with unrelated ones.
    const pte::AllocationDetails *allocation =
        entry.tensor ? entry.tensor->allocation_info() : nullptr;
    if (!allocation || llvm::is_contained(status.sizes(entry.tensor->sizes()), 0))
      continue;
    auto [id, isNew] =
        placeIds.try_emplace({allocation->memory_id(), offsetOf(*allocation)}, places.size());
    entry.place = id->second;
    if (isNew)
      places.push_back({slot, none});
    else if (Slot &first = places[entry.place].firstTenant;
             hasStoredData(entry.tensor) && !hasStoredData(entries[first].tensor))
      first = slot;
  }
  entries.emplace_back();
}

Frame::Slot Frame::slot(int64_t index) {
  Slot count = entries.size() - 1;
  if (index >= 0 && index < count)
    return index;
  status.fail("value {} does not exist, as there are {}", index, count);
  return count;
}

Frame::Slots Frame::flatten(Slot slot) {
  const pte::EValue *stored = entries[slot].stored;
  switch (kindOf(stored)) {
  case KernelTypes::Null:
    return {};
  case KernelTypes::TensorList:
    return slots(stored->val_as_TensorList()->items());
  case KernelTypes::IntList:
    return slots(stored->val_as_IntList()->items());
  default:
    return {slot};
  }
}

bool Frame::isDynamic(Slot slot) const {
  return isTensor(slot) &&
         entries[slot].tensor->shape_dynamism() != pte::TensorShapeDynamism::STATIC;
}

bool Frame::isConstantFalse(Slot slot) const {
  return !entries[slot].wasWritten && literalOf(entries[slot].stored) == Attribute(false);
}

Ints Frame::dimOrder(Slot slot) {
  Ints order = isTensor(slot) ? status.sizes(entries[slot].tensor->dim_order()) : Ints();
  if (isContiguous(order))
    order.clear();
  return order;
}

Type Frame::storedType(Slot slot) {
  if (const pte::Tensor *tensor = entries[slot].tensor)
    return model.staticType(toElementType(tensor->scalar_type()), status.sizes(tensor->sizes()));
  switch (kindOf(entries[slot].stored)) {
  case KernelTypes::Int:
    return Type::scalar(ElementType::I64);
  case KernelTypes::Bool:
    return Type::scalar(ElementType::Bool);
  case KernelTypes::Double:
    return Type::scalar(ElementType::F64);
  case KernelTypes::String:
    return Type::scalar(ElementType::String);
  default:
    return {};
  }
}

Attrs Frame::describe(Slot slot, Type stored, bool isAllocated) {
  const pte::Tensor &tensor = *entries[slot].tensor;
  SmallVector<NamedAttr, 3> meta;
  if (tensor.shape_dynamism() == pte::TensorShapeDynamism::DYNAMIC_BOUND)
    meta.push_back({"upper_bound", model.saveArray<int64_t>(status.sizes(tensor.sizes()))});
  if (Ints order = dimOrder(slot); !order.empty())
    meta.push_back({"dim_order", model.saveArray<int64_t>(order)});
  if (const pte::AllocationDetails *allocation = tensor.allocation_info();
      allocation && isAllocated) {
    uint64_t size =
        stored.byteSize().value_or(stored.element() == ElementType::Unknown ? 0 : UINT64_MAX);
    auto clamp = [](uint64_t number) { return int64_t(std::min<uint64_t>(number, INT64_MAX)); };
    meta.push_back(
        {"memory", model.saveArray<int64_t>(
                       {allocation->memory_id(), clamp(offsetOf(*allocation)), clamp(size)})});
  }
  return model.saveArray<NamedAttr>(meta);
}

Value *Frame::createValue(Slot slot, bool isAllocated) {
  Type stored = storedType(slot);
  Type type = stored;
  if (isDynamic(slot)) {
    const pte::Tensor &tensor = *entries[slot].tensor;
    type = tensor.shape_dynamism() == pte::TensorShapeDynamism::DYNAMIC_BOUND
               ? boundedType(model, type.element(), status.sizes(tensor.sizes()))
               : model.tensorType(type.element(), Shape(type.rank()));
  }
  Value *value = graph().createValue({}, type);
  if (isTensor(slot))
    value->meta = describe(slot, stored, isAllocated);
  return value;
}

Expected<Bytes> Frame::storedData(Slot slot) {
  const pte::Tensor &tensor = *entries[slot].tensor;
  const pte::ExtraTensorInfo *extra = tensor.extra_tensor_info();
  if (isExternal(tensor))
    return program.namedData.find(status.text(extra->fully_qualified_name()), storedType(slot));

  uint32_t index = tensor.data_buffer_idx();
  const pte::SubsegmentOffsets *table = program.root.constant_segment();
  if (tensor.allocation_info())
    table = flat::at(program.root.mutable_data_segments(),
                     extra ? int64_t(extra->mutable_data_segments_idx()) : 0);
  else if (const pte::Buffer *buffer = flat::at(program.root.constant_buffer(), index))
    return flat::bytes(buffer->storage());
  if (!table || index >= flat::size(table->offsets()))
    return malformed("the program has no data buffer {}", index);
  Expected<Bytes> segment = program.segment(table->segment_index());
  if (!segment)
    return segment.takeError();
  auto offset = loadAt<uint64_t>(table->offsets()->Data(), index);
  return segment->drop_front(std::min(offset, segment->size()));
}

Value *Frame::createEmpty(Slot slot) {
  Value *value = createValue(slot, true);
  createStructure(graph(), "empty", {}, value);
  return value;
}

Value *Frame::createInitial(Slot slot) {
  llvm::SaveAndRestore outermost(currentGraph, &method);
  const Entry &entry = entries[slot];
  if (!entry.tensor) {
    Argument stored = argument(slot);
    return stored.literal ? createScalar(method, stored.literal) : method.createValue();
  }
  Type type = storedType(slot);
  const Tensor *data = nullptr;
  if (type.numElements().is(0))
    data = model.viewTensor(type, {});
  else if (hasStoredData(entry.tensor))
    data = makeTensor(model, type, storedData(slot), dimOrder(slot));

  Value *value = method.createValue({}, type);
  value->meta = describe(slot, type, true);
  if (const pte::ExtraTensorInfo *extra = entry.tensor->extra_tensor_info())
    value->name = status.text(extra->fully_qualified_name());
  if (entry.place == none && data)
    return method.addConstant(value, data);
  // The application finds a buffer that is not planned by its name, and supplies its memory.
  bool isSupplied = entry.place == none && !value->name.empty();
  if (isSupplied)
    value->meta = model.with(value->meta, "supplied", true);
  if (value->name.empty())
    value->name = model.save(format("value_{}", slot));
  return entry.place == none && !isSupplied ? value : method.addState(value, data);
}

Frame::Slot Frame::owner(Slot slot) const {
  const Entry &entry = entries[slot];
  if (entry.current || entry.place == none)
    return slot;
  const Place &place = places[entry.place];
  return place.lastWriter != none ? place.lastWriter : place.firstTenant;
}

Value *Frame::view(Value *value, Slot slot) {
  Type type = storedType(slot);
  if (value->declaredType() == type)
    return value;
  Value *&cached = entries[slot].lastView;
  if (cached && &cached->graph() == &graph() && cached->definingNode()->operand(0) == value)
    return cached;
  cached = createValue(slot, false);
  Ints sizes = toInts(type.dims()).value_or(Ints());
  createStructure(graph(), "view", value, cached, {{"size", model.saveArray<int64_t>(sizes)}});
  return cached;
}

Value *Frame::read(Slot slot) {
  Slot source = owner(slot);
  Entry &entry = entries[source];
  // Only a branch or a loop that has ended wrote it.
  bool isOutOfScope = !entry.current && entry.wasWritten && !entry.initial && entry.tensor &&
                      !hasStoredData(entry.tensor);
  if (isOutOfScope)
    return createValue(slot, false);
  if (!entry.current && !entry.initial)
    entry.initial = createInitial(source);
  Value *value = entry.current ? entry.current : entry.initial;
  status.charge(flat::costOfUse(value->name));
  return source == slot ? value : view(value, slot);
}

Argument Frame::list(Slot slot) {
  const pte::EValue &stored = *entries[slot].stored;
  if (stored.val_type() == KernelTypes::IntList) {
    SmallVector<Argument> items;
    for (Slot item : flatten(slot))
      items.push_back({literalOf(entries[item].stored), entries[item].current, {}});
    return makeIntList(graph(), items);
  }
  const pte::TensorList *tensors = stored.val_as_TensorList();
  Values values;
  for (int64_t index :
       status.ints(tensors ? tensors->items() : stored.val_as_OptionalTensorList()->items()))
    values.push_back(index != -1 && isTensor(this->slot(index)) ? read(index) : nullptr);
  return {{}, {}, values};
}

Argument Frame::argument(Slot slot) {
  const Entry &entry = entries[slot];
  if (entry.tensor || entry.current)
    return {{}, read(slot), {}};
  auto literalList = [&](const auto *items) { return makeLiteralList(model, items, status); };
  switch (kindOf(entry.stored)) {
  case KernelTypes::IntList:
  case KernelTypes::TensorList:
  case KernelTypes::OptionalTensorList:
    return list(slot);
  case KernelTypes::DoubleList:
    return literalList(entry.stored->val_as_DoubleList()->items());
  case KernelTypes::BoolList:
    return literalList(entry.stored->val_as_BoolList()->items());
  default:
    Attribute literal = literalOf(entry.stored);
    status.charge(literal.text().size());
    return {literal, {}, {}};
  }
}

bool Frame::holdsValue(Slot slot) const {
  const Entry &entry = entries[slot];
  return entry.current || entry.initial || hasStoredData(entry.tensor);
}

bool Frame::looksReadable(Slot slot) {
  // The exporter numbers values as it meets them, so results come after all that was written.
  if (!isTensor(slot) || slot < highestWritten)
    return true;
  Slot source = owner(slot);
  const Value *value = entries[source].current;
  return value && !value->hasUses() && value->element() == storedType(slot).element() &&
         storedType(source).numElements() == storedType(slot).numElements();
}

Value *Frame::addInput(Slot slot, StringRef name) {
  Value *input = method.addInput(createValue(slot, true));
  input->name = name;
  // The runtime rejects any other number than the stored one, so calls use that.
  if (Attribute literal = literalOf(entries[slot].stored)) {
    input->meta = model.with(input->meta, "fixed_value", literal);
    entries[slot].initial = input;
  } else {
    write(slot, input);
  }
  return input;
}

void Frame::alias(Slot slot, Value *value) {
  Entry &entry = entries[slot];
  if (&graph() != &method)
    journal.push_back(
        {slot, entry.current, entry.place == none ? none : places[entry.place].lastWriter});
  entry.current = value;
  entry.wasWritten = true;
  highestWritten = std::max(highestWritten, slot);
}

void Frame::write(Slot slot, Value *value) {
  alias(slot, value);
  if (entries[slot].place != none)
    places[entries[slot].place].lastWriter = slot;
}

Frame::Slot Frame::prepareUpdate(Slot slot, bool overwrites) {
  const Entry &entry = entries[slot];
  const Entry &source = entries[owner(slot)];
  bool isState = source.initial || hasStoredData(source.tensor);
  if (overwrites && entry.tensor && !entry.current && !isState)
    write(slot, createEmpty(slot));
  return owner(slot);
}

void Frame::storeStates() {
  for (const Entry &entry : entries)
    if (entry.initial && entry.initial->kind() == Value::Kind::State && entry.current)
      createStructure(method, "store", {entry.initial, entry.current}, {});
}

Frame::Changes Frame::isolate(Graph &body, function_ref<void()> work) {
  llvm::SaveAndRestore enter(currentGraph, &body);
  size_t start = journal.size();
  work();
  Changes changes;
  for (const Undo &undo : ArrayRef(journal).drop_front(start))
    changes[undo.slot] = entries[undo.slot].current;
  for (; journal.size() > start; journal.pop_back()) {
    Entry &entry = entries[journal.back().slot];
    entry.current = journal.back().current;
    if (entry.place != none)
      places[entry.place].lastWriter = journal.back().lastWriter;
  }
  return changes;
}
