// Branches and loops over callbacks, which build with the same builder and may read outer values.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include "llvm/ADT/MapVector.h"

namespace mg {

/// The present values of a model's mutable state. ONNX has none, so a branch or a loop returns
/// what it changes as extra results.
class Variables {
public:
  using Id = uint32_t;
  using Changes = llvm::SmallMapVector<Id, Value *, 4>;

  /// \p initial must be visible everywhere, as a constant or an input of the main graph is.
  Id create(Value *initial);
  Value *get(Id id) const { return values[id]; }
  void set(Id id, Value *value);
  /// Runs \p work, undoes what it set, and returns that.
  Changes isolate(function_ref<void()> work);

private:
  std::vector<Value *> values;
  /// The values that were overwritten, oldest first.
  std::vector<std::pair<Id, Value *>> journal;
};

struct IfSpec {
  /// One element, of any rank, that is bool or a number.
  Value *condition = nullptr;
  /// If the condition is a constant, only the branch that it picks is called.
  function_ref<Values()> thenBranch;
  function_ref<Values()> elseBranch;
};

struct SwitchSpec {
  /// One i64 element. If it is out of range, the nearest branch runs.
  Value *index = nullptr;
  size_t numBranches = 0;
  function_ref<Values(size_t)> branch;
};

/// The body may change the shapes of the carried values. It is built again with less exact types
/// until those hold for every iteration, so the callbacks are called several times.
struct WhileSpec {
  Values initial;
  /// Optional: what the file says of the carried values. A dynamic extent here saves a rebuild.
  SmallVector<Type, 4> declaredTypes;
  /// Tested before each iteration, as IfSpec::condition is.
  function_ref<Value *(ArrayRef<Value *> carried)> condition;
  function_ref<Values(ArrayRef<Value *> carried)> body;
};

/// A step for each index along axis 0 of the sequences. The states keep their shapes.
struct ScanSpec {
  Values states;
  Values sequences;
  /// Steps from the last index to the first. Stacked results keep the order of the sequences.
  bool reversed = false;
  /// Returns the next states, then any values to be stacked. It must not set variables.
  function_ref<Values(ArrayRef<Value *> states, ArrayRef<Value *> items)> step;
};

/// Returns the results of the branches. A decoder gets \p variables from its LoweringScope.
Values build(OnnxBuilder &b, const IfSpec &branch, Variables &variables);
Values build(OnnxBuilder &b, const SwitchSpec &choice, Variables &variables);
/// Returns as many values as are carried.
Values build(OnnxBuilder &b, const WhileSpec &loop, Variables &variables);
/// Returns the last states, then the stacked values.
Values build(OnnxBuilder &b, const ScanSpec &scan);

} // namespace mg
