#include "modelgraph/IR/Model.h"

#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/MappedFile.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/DJB.h"

using namespace mg;

template <typename T> static ArrayRef<T> copyTo(Arena &arena, ArrayRef<T> items) {
  T *copy = arena.allocate<T>(items.size());
  std::uninitialized_copy(items.begin(), items.end(), copy);
  return {copy, items.size()};
}

static StringRef copyTo(Arena &arena, StringRef text) {
  return asText(copyTo(arena, asBytes(text)));
}

/// A place among 256.
static size_t slotOf(uint64_t hash) { return hash * 0x9E3779B97F4A7C15 >> 56; }

/// What the arena cannot hold, because it has a destructor.
struct Model::Tables {
  std::vector<std::unique_ptr<Graph>> graphs;
  llvm::DenseMap<std::tuple<StringRef, StringRef, int64_t>, Operator *> operators;
  /// Decoders ask for the same few again and again, and the table above is slow to hash.
  std::array<const Operator *, 64> recentOperators = {};
  /// A network has few shapes. Sharing them keeps a large graph's types in the cache.
  std::array<ArrayRef<Dim>, 256> recentShapes;
  std::array<const Type *, 256> recentTypes = {};
  /// What tensors may still unpack. A model that was not read from a file is trusted.
  uint64_t allowance = UINT64_MAX;
};

Model::Model(StringRef format) : format(format), tables(std::make_unique<Tables>()) {}
Model::~Model() = default;

Graph &Model::createGraph(StringRef name, Graph::Kind kind) {
  tables->graphs.emplace_back(new Graph(*this, save(name), kind));
  return *graphList.emplace_back(tables->graphs.back().get());
}

Graph *Model::mainGraph() const {
  for (Graph *graph : graphList)
    if (graph->kind == Graph::Kind::Entry)
      return graph;
  return nullptr;
}

const Operator &Model::getOperator(StringRef dialect, StringRef name,
                                   std::optional<int64_t> version) {
  const Operator *&recent =
      tables->recentOperators[llvm::djbHash(name) % tables->recentOperators.size()];
  if (!recent || recent->version != version || !isSameName(recent->name, name) ||
      !isSameName(recent->dialect, dialect))
    recent = &internOperator(dialect, name, version);
  return *recent;
}

const Operator &Model::internOperator(StringRef dialect, StringRef name,
                                      std::optional<int64_t> version) {
  int64_t versionKey = version.value_or(INT64_MIN);
  if (Operator *known = tables->operators.lookup({dialect, name, versionKey}))
    return *known;
  const Dialect *schemas = findDialect(dialect);
  auto *op = new (sharedArena.allocate<Operator>())
      Operator{copyTo(sharedArena, dialect),
               copyTo(sharedArena, name),
               schemas ? schemas->find(name, version) : nullptr,
               version,
               uint32_t(operatorList.size()),
               dialect == onnxDialect};
  tables->operators[{op->dialect, op->name, versionKey}] = op;
  return *operatorList.emplace_back(op);
}

Type Model::tensorType(ElementType element, ArrayRef<Dim> dims) {
  uint64_t hash = 0;
  for (Dim dim : dims)
    hash = 1021 * hash + dim.valueOr(int64_t(uintptr_t(dim.expr())));
  ArrayRef<Dim> &saved = tables->recentShapes[slotOf(hash)];
  if (saved != dims)
    saved = copyTo(sharedArena, dims);
  return {Type::Kind::Tensor, element, int32_t(dims.size()), saved.data()};
}

Type Model::staticType(ElementType element, ArrayRef<int64_t> extents) {
  return tensorType(element, toShape(extents));
}

const Type *Model::saveType(Type type) {
  const Type *&saved =
      tables->recentTypes[slotOf(uintptr_t(type.dimData) + unsigned(type.element()))];
  if (!saved || *saved != type)
    saved = copyTo(sharedArena, ArrayRef(type)).data();
  return saved;
}

Type Model::withDetail(Type::Kind kind, Type base, const TypeDetail &detail) {
  return {kind, base.element(), base.numDims, base.dimData,
          copyTo(sharedArena, ArrayRef(detail)).data()};
}

Type Model::quantizedType(Type stored, const Quantization &quantization) {
  return withDetail(stored.kind(), stored, {quantization, {}, {}});
}

Type Model::sequenceType(Type item) { return withDetail(Type::Kind::Sequence, {}, {{}, item, {}}); }
Type Model::optionalType(Type item) { return withDetail(Type::Kind::Optional, {}, {{}, item, {}}); }

Type Model::mapType(ElementType key, Type value) {
  return withDetail(Type::Kind::Map, Type::unranked(key), {{}, value, {}});
}

Type Model::opaqueType(StringRef name) {
  return withDetail(Type::Kind::Opaque, {}, {{}, {}, copyTo(sharedArena, name)});
}

Tensor *Model::createTensor(Type type, Tensor::Contents contents) {
  return new (arena.allocate<Tensor>()) Tensor(type, contents, tables->allowance);
}

Tensor *Model::viewTensor(Type type, Bytes bytes) { return createTensor(type, bytes); }

Tensor *Model::stringTensor(Type type, ArrayRef<StringRef> strings) {
  return createTensor(type, saveArray(strings));
}

Tensor *Model::computedTensor(Type type, Tensor::Producer producer) {
  return createTensor(type, &producers.emplace_back(std::move(producer)));
}

Tensor *Model::sparseTensor(Type type, const Tensor *values, const Tensor *indices) {
  return createTensor(type, Tensor::SparseParts{values, indices});
}

Tensor *Model::elidedTensor(Type type, uint64_t size, uint64_t digest) {
  return createTensor(type, Tensor::Digest{size, digest});
}

Tensor *Model::missingTensor(Type type, StringRef reason) {
  return createTensor(type, save(reason));
}

Tensor *Model::retypeTensor(const Tensor &tensor, Type type) {
  // The coordinates of a sparse tensor mean something only in its own shape.
  if (tensor.storage() == Tensor::Storage::Sparse && type.dims() != tensor.type().dims())
    return computedTensor(type, [&tensor, type](MutableBytes dense) -> Error {
      if (tensor.byteSize() != dense.size())
        return invalid("{} cannot be read as {}", tensor.type(), type);
      return tensor.densify(dense);
    });
  Tensor *copy = createTensor(type, tensor.contents);
  copy->meta = tensor.meta;
  return copy;
}

template <typename T>
static Tensor *pack(Model &model, Type type, ArrayRef<T> values,
                    void (*store)(ElementType, uint8_t *, uint64_t, T)) {
  MutableBytes bytes =
      model.allocate<uint8_t>(storageSize(type.element(), values.size()).value_or(0));
  std::ranges::fill(bytes, 0);
  for (size_t index = 0; index < values.size() && !bytes.empty(); ++index)
    store(type.element(), bytes.data(), index, values[index]);
  return model.viewTensor(type, bytes);
}

Tensor *Model::intTensor(Type type, ArrayRef<int64_t> values) {
  return pack(*this, type, values, storeInteger);
}

Tensor *Model::realTensor(Type type, ArrayRef<double> values) {
  return pack(*this, type, values, storeReal);
}

const MappedFile &Model::keep(std::unique_ptr<MappedFile> file) {
  if (mappedFiles.empty())
    tables->allowance = limits::unpackedBytes;
  tables->allowance += limits::unpackedBytesPerFileByte * file->bytes().size();
  return *mappedFiles.emplace_back(std::move(file));
}

Attribute Model::clone(Attribute attribute) {
  switch (attribute.kind()) {
  case Attribute::Kind::String:
    return save(attribute.text());
  case Attribute::Kind::Enum:
    return Attribute::ofEnum(save(attribute.text()));
  case Attribute::Kind::Ref:
    return Attribute::ofRef(save(attribute.text()));
  case Attribute::Kind::Ints:
    return saveArray(attribute.ints());
  case Attribute::Kind::Floats:
    return Attribute::ofFloats(saveArray(attribute.floats()), attribute.isSinglePrecision());
  case Attribute::Kind::List: {
    MutableArrayRef<Attribute> items = allocate<Attribute>(attribute.list().size());
    std::ranges::transform(attribute.list(), items.begin(),
                           [&](Attribute item) { return clone(item); });
    return Attribute::ofList(items);
  }
  case Attribute::Kind::Dict:
    return Attribute::ofDict(clone(attribute.dict()));
  case Attribute::Kind::Type:
    return Attribute::ofType(saveType(attribute.type()));
  default:
    return attribute;
  }
}

Attrs Model::clone(Attrs attrs) {
  MutableArrayRef<NamedAttr> copy = allocate<NamedAttr>(attrs.size());
  for (auto [to, from] : llvm::zip(copy, attrs))
    to = {save(from.name), clone(from.value)};
  return {copy.data(), copy.size()};
}

Attrs Model::with(Attrs attrs, StringRef name, Attribute value) {
  AttrVector entries(attrs.begin(), attrs.end());
  auto *entry = llvm::find_if(entries, [&](const NamedAttr &attr) { return attr.name == name; });
  if (entry == entries.end())
    entry = &entries.emplace_back(NamedAttr{save(name), {}});
  entry->value = clone(value);
  if (!value)
    entries.erase(entry);
  return saveArray<NamedAttr>(entries);
}

StringRef mg::dialectOfDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx" ? StringRef(onnxDialect) : domain;
}
