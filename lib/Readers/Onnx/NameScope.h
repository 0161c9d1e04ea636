#pragma once

#include "Onnx/ProtoDecoder.h"
#include "modelgraph/Support/HashedName.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

namespace mg {

/// The names of one graph, and what the file declares of them.
class NameScope {
public:
  NameScope(Graph &graph, NameScope *parent)
      : graph(graph), depth(parent ? parent->depth + 1 : 0), parent(parent) {}

  void reserve(size_t count) { values.reserve(count); }
  /// A new value, which the name means unless it means another already.
  Value *announce(StringRef name);
  /// Announces new values, skipping nulls. In bulk, the cache misses of the table overlap.
  void announce(ArrayRef<Value *> created);
  /// From now on its name means \p value.
  void bind(Value *value);
  Value *findLocal(StringRef name) const {
    auto entry = values.find_as(hashed(name));
    return entry == values.end() ? nullptr : entry->getFirst().value;
  }
  /// What a use of the name means: the innermost value that is defined by now, else one that will
  /// be, else an Undefined one.
  Value *resolve(StringRef name);
  bool hasDuplicates() const { return sawDuplicate; }

  /// Applies #outputs and #valueInfos, once the graph has its captures.
  void declareTypes(ProtoDecoder &decoder);

  Graph &graph;
  const unsigned depth;
  std::vector<ValueInfo> outputs;
  std::vector<Bytes> valueInfos;

private:
  /// The hash spares a probe two cache misses: the value, and its name in the file.
  struct Entry {
    Value *value;
    uint32_t hash;
  };
  struct ByName {
    static Entry getEmptyKey() { return {nullptr, 0}; }
    static Entry getTombstoneKey() { return {nullptr, 1}; }
    static unsigned getHashValue(Entry entry) { return entry.hash; }
    static unsigned getHashValue(HashedName name) { return name.hash(); }
    static bool isEqual(Entry a, Entry b) { return a.value == b.value && a.hash == b.hash; }
    static bool isEqual(HashedName name, Entry entry) {
      return name.hash() == entry.hash && entry.value && entry.value->name == name.val();
    }
  };
  /// Returns the entry for the value's name, and whether it is new.
  std::pair<Entry *, bool> insert(Entry entry);
  std::pair<Entry *, bool> insert(Value *value) {
    return insert({value, hashed(value->name).hash()});
  }
  void declare(Value &value, const ValueInfo &info, std::optional<size_t> output);

  NameScope *parent;
  /// A map only because DenseSet hides its buckets from a prefetch.
  using Table =
      llvm::DenseMap<Entry, llvm::detail::DenseSetEmpty, ByName, llvm::detail::DenseSetPair<Entry>>;
  Table values;
  bool sawDuplicate = false;
  /// The first declaration that no node has read yet, if they are read in order.
  size_t nextDeclaration = 0;
  llvm::DenseSet<const Value *> declaredOutputs;
  llvm::MapVector<Value *, SmallVector<Attribute, 1>> redeclarations;
};

/// Notes under \p key how the file ordered a list, unless the writer would use that order anyway.
/// A value is in \p natural and \p stored equally often.
void recordOrder(Graph &graph, StringRef key, ArrayRef<const Value *> natural,
                 ArrayRef<const Value *> stored);

} // namespace mg
