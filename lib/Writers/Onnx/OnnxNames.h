#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/NameSieve.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Allocator.h"

namespace mg {

/// The names under which things are written. ONNX refers to values by name, while in the IR a name
/// may be empty or repeated. A model that was read from ONNX keeps every name that can be kept.
class OnnxNames {
public:
  explicit OnnxNames(const Model &model);

  /// Empty for an omitted operand or result.
  StringRef of(const Value *value) const;
  StringRef of(const Node &node) const { return lowered ? nodeNames[node.id()] : node.name; }
  StringRef of(const Graph &graph) const { return graphNames.lookup(&graph); }

private:
  class Namespace {
  public:
    /// False if the name is in use.
    bool claim(StringRef name) { return !name.empty() && taken.insert(hashed(name)).second; }
    /// A name that was neither claimed nor invented before. It stays free to claim.
    StringRef invent(StringRef stem, llvm::BumpPtrAllocator &arena);

  private:
    llvm::DenseSet<HashedName> taken;
    llvm::DenseMap<HashedName, unsigned> counts;
  };

  StringRef legal(StringRef name);
  NameSieve sieveNames(const Graph &graph) const;
  void nameValues(const Model &model);
  void nameNodes(const Model &model);
  void nameGraphs(const Model &model);

  bool lowered;
  llvm::BumpPtrAllocator arena;
  std::vector<StringRef> valueNames;
  std::vector<StringRef> nodeNames;
  llvm::DenseMap<const Graph *, StringRef> graphNames;
};

} // namespace mg
