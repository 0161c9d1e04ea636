#pragma once

#include "Onnx/ProtoDecoder.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/xxhash.h"

namespace mg {

/// The names of one graph, and what the file declares of them.
class NameScope {
public:
  NameScope(Graph &graph, NameScope *parent)
      : graph(graph), depth(parent ? parent->depth + 1 : 0), parent(parent) {}

  void reserve(size_t count) { values.reserve(count); }
  /// A new value, which the name means unless it means another already.
  Value *announce(StringRef name);
  /// From now on its name means \p value.
  void bind(Value *value);
  Value *findLocal(StringRef name) const {
    auto entry = values.find_as(name);
    return entry == values.end() ? nullptr : *entry;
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
  struct ByName : llvm::DenseMapInfo<Value *> {
    using DenseMapInfo::isEqual;
    static unsigned getHashValue(StringRef name) { return llvm::xxh3_64bits(name); }
    static unsigned getHashValue(const Value *value) { return getHashValue(value->name); }
    static bool isEqual(StringRef name, const Value *value) {
      return value != getEmptyKey() && value != getTombstoneKey() && value->name == name;
    }
  };
  bool declare(Value &value, const ValueInfo &info, std::optional<size_t> output);

  NameScope *parent;
  llvm::DenseSet<Value *, ByName> values;
  bool sawDuplicate = false;
  llvm::DenseSet<const Value *> declaredOutputs;
  llvm::MapVector<Value *, SmallVector<Attribute, 1>> redeclarations;
};

/// Notes under \p key how the file ordered a list, unless the writer would use that order anyway.
/// A value is in \p natural and \p stored equally often.
void recordOrder(Graph &graph, StringRef key, ArrayRef<const Value *> natural,
                 ArrayRef<const Value *> stored);

} // namespace mg
