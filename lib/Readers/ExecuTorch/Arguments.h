// Kernel calls and Vulkan calls both pass every argument of a PyTorch signature by position.
#pragma once

#include "ExecuTorch/Status.h"

namespace mg::executorch {

/// At most one member is set. None of them stands for Python's None.
struct Argument {
  Attribute literal;
  /// A tensor, or a number that is computed at run time.
  Value *value = nullptr;
  /// Tensors, where null is None.
  std::optional<Values> list;
};

/// A node for something that the file implies but does not run as an operator.
Node &createStructure(Graph &graph, StringRef name, ArrayRef<Value *> operands,
                      ArrayRef<Value *> results, Attrs attrs = {});

Value *createScalar(Graph &graph, Attribute literal);

/// A list of integers: a literal, unless one of them is computed at run time.
Argument makeIntList(Graph &graph, ArrayRef<Argument> items);

template <typename T>
Argument makeLiteralList(Model &model, const flatbuffers::Vector<T> *vector, Status &status) {
  if (!status.charge(flat::size(vector)))
    return {};
  using Item = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
  ArrayRef<Item> items = model.saveArray<Item>(llvm::to_vector_of<Item>(flat::items(vector)));
  if constexpr (std::is_integral_v<T>)
    return {items, {}, {}};
  else
    return {Attribute::ofFloats(items), {}, {}};
}

/// Makes literals attributes, and the other arguments operands. Without a schema they keep their
/// order, and the attributes are called arg1, arg2 and so on by position.
Node &createCall(Graph &graph, const Operator &op, ArrayRef<Argument> arguments,
                 ArrayRef<Value *> results);

/// Gives the literals `arg1`, `arg2` and so on, of a kernel that once had no schema, their names.
void nameArguments(Model &model, const OpSchema &schema, MutableArrayRef<NamedAttr> attrs);

} // namespace mg::executorch
