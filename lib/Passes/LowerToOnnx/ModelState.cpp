#include "LowerToOnnx/ModelState.h"

#include "modelgraph/IR/Specs/Quantization.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mg;

Value *mg::addInput(Graph &graph, StringRef name, Type type) {
  type = plain(type);
  // Files write a dynamic extent as a negative one.
  auto isOpen = [](Dim dim) { return dim.isUnknown() || dim.valueOr(0) < 0; };
  if (llvm::any_of(type.dims(), isOpen)) {
    Shape dims(type.dims());
    for (auto [axis, dim] : llvm::enumerate(dims))
      if (isOpen(dim))
        dim = graph.model().freshSymbol(axis == 0 ? "batch" : "dim");
    type = graph.model().tensorType(type.element(), dims);
  }
  return graph.addInput(graph.createValue(name, type));
}

/// Real zeros as \p type stores them. A dynamic extent is 1, as in a runtime before any resize.
static const Tensor *zeros(Model &model, Type type) {
  Ints extents;
  for (Dim dim : type.dims())
    extents.push_back(dim.valueOr(-1) < 0 ? 1 : dim.valueOr(1));
  Type dense = model.staticType(type.element(), extents);
  const Tensor *zeroPoint =
      isQuantized(type) && type.quantization() ? type.quantization()->zeroPoint : nullptr;
  std::optional<Ints> points = zeroPoint ? zeroPoint->toInts(1) : std::nullopt;
  int64_t zero = points && !points->empty() ? points->front() : 0;
  return model.computedTensor(dense, [=](MutableBytes bytes) {
    int64_t count = zero == 0 ? 0 : dense.numElements().valueOr(0);
    for (int64_t index = 0; index < count; ++index)
      storeInteger(dense.element(), bytes.data(), index, zero);
    return Error::success();
  });
}

Variables::Id ModelState::open(Entry &entry, Type type, const Tensor *initial) {
  if (entry.id)
    return *entry.id;
  Model &model = root.model();
  Value *first = entry.initial;
  if (isExposed && !isInitializing) {
    if (entry.name.empty())
      entry.name = model.save(format("state_{}", exposed.size()));
    // Only a stated dynamic extent says more than the initial value does.
    bool isDynamic = type.hasRank() && !type.isStatic();
    first = entry.input = addInput(root, entry.name, first && !isDynamic ? first->type() : type);
    exposed.push_back(&entry);
  } else if (!first) {
    first = root.createConstant(initial ? model.retypeTensor(*initial, plain(initial->type()))
                                        : zeros(model, type));
  }
  return entry.id.emplace(variables.create(first));
}

Variables::Id ModelState::find(const Value &native) {
  Entry *&entry = byValue[&native];
  if (!entry) {
    entry = &entries.emplace_back();
    entry->name = native.name;
    entry->isWritten = true;
  }
  return open(*entry, storedType(native), native.initialValue());
}

ModelState::Entry &ModelState::find(StringRef name) {
  Entry *&entry = byName[name];
  if (!entry) {
    entry = &entries.emplace_back();
    entry->name = root.model().save(name);
  }
  return *entry;
}

Value *ModelState::read(StringRef name, Type expected) {
  return variables.get(open(find(name), expected));
}

void ModelState::write(StringRef name, Value *stored) {
  Entry &entry = find(name);
  entry.isWritten |= !isInitializing;
  variables.set(open(entry, stored->type()), stored);
}

void ModelState::initialize(function_ref<void()> work) {
  size_t known = entries.size();
  {
    llvm::SaveAndRestore initializing(isInitializing, true);
    work();
  }
  for (Entry &entry : llvm::drop_begin(entries, known))
    if (std::optional<Variables::Id> id = std::exchange(entry.id, std::nullopt))
      entry.initial = variables.get(*id);
}

void ModelState::finish(function_ref<void(Value *, StringRef)> addOutput) {
  // A variable that is only ever initialised is a weight.
  llvm::SmallPtrSet<const Value *, 8> weights;
  for (const Entry *entry : exposed) {
    if (entry->initial && !entry->isWritten) {
      entry->input->replaceAllUsesWith(entry->initial);
      weights.insert(entry->input);
    } else if (entry->id) {
      addOutput(variables.get(*entry->id), root.model().save(format("{}_next", entry->name)));
    }
  }
  root.removeInputs([&](const Value &input) { return weights.contains(&input); });
}
