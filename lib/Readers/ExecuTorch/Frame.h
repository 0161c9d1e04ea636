// A method's table of mutable values, and the SSA value that each slot holds at one point.
#pragma once

#include "ExecuTorch/Arguments.h"
#include "ExecuTorch/Program.h"

#include "llvm/ADT/MapVector.h"

namespace mg::executorch {

class Frame {
public:
  using Slot = uint32_t;
  using Slots = SmallVector<Slot, 8>;
  using Changes = llvm::SmallMapVector<Slot, Value *, 4>;

  Frame(Program &program, const pte::ExecutionPlan &plan, Graph &method, Status &status);

  /// Where new nodes go.
  Graph &graph() const { return *currentGraph; }

  // The table. An index that is out of range fails, and gives a slot that holds None.

  Slot slot(int64_t index);
  template <typename T> Slots slots(const flatbuffers::Vector<T> *indices) {
    Slots found;
    if (status.charge(flat::size(indices)))
      for (int64_t index : flat::items(indices))
        found.push_back(slot(index));
    return found;
  }
  /// The slots in a list, or else \p slot alone. None gives no slots.
  Slots flatten(Slot slot);
  bool isTensor(Slot slot) const { return entries[slot].tensor != nullptr; }
  bool isDynamic(Slot slot) const;
  bool isConstantFalse(Slot slot) const;
  /// Empty if the tensor is contiguous.
  Ints dimOrder(Slot slot);

  // Reading.

  Argument argument(Slot slot);
  Value *read(Slot slot);
  /// Whether the slot was written, or has stored data.
  bool holdsValue(Slot slot) const;
  /// Whether an unwritten slot looks like state or a view, rather than room for a result.
  bool looksReadable(Slot slot);

  // Writing.

  Value *addInput(Slot slot, StringRef name);
  /// A value of the slot's type, for a node to define. One that \p isAllocated records its place.
  Value *createValue(Slot slot, bool isAllocated);
  void write(Slot slot, Value *value);
  /// Gives the slot a value that lies in other memory.
  void alias(Slot slot, Value *value);
  /// The slot that owns the memory which an operator is about to change through \p slot. With
  /// \p overwrites, memory that holds nothing yet is made an empty tensor rather than state.
  Slot prepareUpdate(Slot slot, bool overwrites);
  /// \p value in the shape of \p slot.
  Value *view(Value *value, Slot slot);
  /// Stores the last value of each state that was changed.
  void storeStates();

  /// Runs \p work with new nodes going to \p body, undoes its writes, and returns them.
  Changes isolate(Graph &body, function_ref<void()> work);

private:
  static constexpr Slot none = UINT32_MAX;

  struct Entry {
    const pte::EValue *stored = nullptr;
    const pte::Tensor *tensor = nullptr;
    Value *current = nullptr;
    /// The constant or state that it holds until it is written.
    Value *initial = nullptr;
    Value *lastView = nullptr;
    uint32_t place = none;
    bool wasWritten = false;
  };
  /// An arena and an offset. Static views are slots that share one, and that nothing writes.
  struct Place {
    Slot firstTenant = none;
    Slot lastWriter = none;
  };
  struct Undo {
    Slot slot;
    Value *current;
    Slot lastWriter;
  };

  Slot owner(Slot slot) const;
  Type storedType(Slot slot);
  Attrs describe(Slot slot, Type stored, bool isAllocated);
  Expected<Bytes> storedData(Slot slot);
  Value *createInitial(Slot slot);
  Value *createEmpty(Slot slot);
  Argument list(Slot slot);

  Program &program;
  Model &model;
  Graph &method;
  Graph *currentGraph;
  Status &status;
  std::vector<Entry> entries;
  std::vector<Place> places;
  std::vector<Undo> journal;
  Slot highestWritten = 0;
};

} // namespace mg::executorch
