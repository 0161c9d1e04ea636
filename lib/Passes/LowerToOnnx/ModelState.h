#pragma once

#include "modelgraph/IR/Specs/ControlFlow.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

#include <deque>

namespace mg {

/// ONNX keeps quantisation in operators, not in types.
inline Type plain(Type type) { return type.isTensor() ? type.withElement(type.element()) : type; }

/// Adds an input whose unknown extents are symbols, which inference can follow through the graph.
Value *addInput(Graph &graph, StringRef name, Type type);

/// What a native model keeps from one call to the next: State values and named variables. Each
/// starts as a constant or, if exposed, as an input of the ONNX graph.
class ModelState {
public:
  ModelState(Graph &root, bool isExposed) : root(root), isExposed(isExposed) {}

  Value *read(const Value &native) { return variables.get(find(native)); }
  void write(const Value &native, Value *stored) { variables.set(find(native), stored); }
  Value *read(StringRef name, Type expected);
  void write(StringRef name, Value *stored);
  /// Takes what \p work writes as the initial state.
  void initialize(function_ref<void()> work);
  /// Gives \p addOutput the last value of each exposed state, in the order of their inputs.
  void finish(function_ref<void(Value *last, StringRef name)> addOutput);

  Variables variables;

private:
  struct Entry {
    StringRef name;
    /// Empty until its first use in a call.
    std::optional<Variables::Id> id;
    Value *input = nullptr;
    /// What an initialising graph wrote.
    Value *initial = nullptr;
    bool isWritten = false;
  };

  Variables::Id find(const Value &native);
  Entry &find(StringRef name);
  Variables::Id open(Entry &entry, Type type, const Tensor *initial = nullptr);

  Graph &root;
  bool isExposed;
  bool isInitializing = false;
  std::deque<Entry> entries;
  std::vector<Entry *> exposed;
  llvm::DenseMap<const Value *, Entry *> byValue;
  llvm::StringMap<Entry *> byName;
};

} // namespace mg
