#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/xxhash.h"

using namespace mg;

namespace {

/// Tells constants apart: small ones by their bytes, and weights by where their bytes are.
struct ConstantKey {
  explicit ConstantKey(const Tensor &tensor);

  bool operator==(const ConstantKey &other) const {
    return type == other.type && place == other.place && (place || bytes == other.bytes);
  }

  uint64_t hash() const;

  Type type;
  Bytes bytes;
  const void *place = nullptr;
};

struct NodeInfo : llvm::DenseMapInfo<Node *> {
  static unsigned getHashValue(const Node *node);
  static bool isEqual(const Node *a, const Node *b);
};

} // namespace

ConstantKey::ConstantKey(const Tensor &tensor) : type(tensor.type()), bytes(tensor.view()) {
  if (tensor.storage() != Tensor::Storage::View)
    place = &tensor;
  else if (bytes.size() > smallConstantBytes)
    place = bytes.data();
}

uint64_t ConstantKey::hash() const {
  Ints words = {int64_t(type.element()),
                int64_t(place ? uintptr_t(place) : llvm::xxh3_64bits(bytes))};
  for (Dim dim : type.dims())
    words.push_back(dim.valueOr(0));
  // DenseMap keeps the greatest keys for itself.
  return llvm::xxh3_64bits(bytesOf<int64_t>(words)) >> 1;
}

/// Quantisation parameters are often computed, and must be merged for their nodes to be.
static void materializeIfSmall(Value &constant) {
  const Tensor &tensor = *constant.constant();
  if (tensor.storage() != Tensor::Storage::Computed ||
      tensor.byteSize().value_or(UINT64_MAX) > smallConstantBytes)
    return;
  Model &model = constant.graph().model();
  if (Expected<TensorData> data = tensor.load())
    constant.setTensor(model.viewTensor(tensor.type(), model.saveArray(data->bytes())));
  else
    llvm::consumeError(data.takeError()); // The writer reports it.
}

static void mergeConstants(Graph &graph) {
  llvm::DenseMap<uint64_t, Value *> firsts(graph.declarations().size());
  for (Value *value : graph.declarations()) {
    if (value->kind() != Value::Kind::Constant || !value->constant() || !value->hasUses())
      continue;
    materializeIfSmall(*value);
    ConstantKey key(*value->constant());
    Value *first = firsts.try_emplace(key.hash(), value).first->second;
    if (first != value && ConstantKey(*first->constant()) == key)
      value->replaceAllUsesWith(first);
  }
}

unsigned NodeInfo::getHashValue(const Node *node) {
  llvm::hash_code code = llvm::hash_combine(&node->op(), node->operands());
  for (const NamedAttr &attr : node->attrs())
    code = llvm::hash_combine(code, std::bit_cast<uint64_t>(attr.value.real()), attr.value.ints(),
                              attr.value.text(), attr.value.tensor());
  return code;
}

bool NodeInfo::isEqual(const Node *a, const Node *b) {
  for (const Node *node : {a, b})
    if (node == getEmptyKey() || node == getTombstoneKey())
      return a == b;
  return &a->op() == &b->op() && a->operands() == b->operands() &&
         a->results().size() == b->results().size() &&
         std::ranges::equal(a->attrs(), b->attrs(), [](const NamedAttr &x, const NamedAttr &y) {
           return x.name == y.name && x.value == y.value;
         });
}

static bool isMergeable(const Node &node) {
  if (!node.op().isOnnx || !node.schema() || node.hasEffects() ||
      node.schema()->has(OpSchema::Random) || node.isOnnx("Dropout") || node.operands().empty() ||
      llvm::is_contained(node.results(), nullptr))
    return false;
  // A runtime fuses an operator only with a DequantizeLinear of its own.
  if (node.isOnnx("DequantizeLinear") && !storedConstant(node.operand(0)))
    return false;
  return llvm::none_of(node.attrs(), [](const NamedAttr &attr) { return attr.value.graph(); });
}

static void mergeNodes(Rewriter &r, llvm::BitVector &deferred) {
  llvm::DenseSet<Node *, NodeInfo> seen;
  r.forEachNode([&](Node &node) {
    // Most nodes have an operand to themselves, and so no twin until a merge shares that operand.
    if (llvm::any_of(node.operands(),
                     [](Value *operand) { return operand && operand->hasOneUse(); })) {
      deferred.set(node.id());
      return;
    }
    if (!isMergeable(node))
      return;
    auto [entry, isNew] = seen.insert(&node);
    if (isNew)
      return;
    ArrayRef<Value *> shared = (*entry)->results();
    for (const Value *result : shared)
      if (result->hasOneUse())
        if (Node &user = result->uses().begin()->user(); deferred[user.id()] && isMergeable(user))
          seen.insert(&user);
    r.replace(node, shared);
  });
}

Problems mg::deduplicate(Model &model) {
  llvm::BitVector deferred;
  return rewriteGraphs(model, [&](Rewriter &r) {
    deferred.resize(model.numNodeIds());
    mergeConstants(r.graph());
    mergeNodes(r, deferred);
  });
}
