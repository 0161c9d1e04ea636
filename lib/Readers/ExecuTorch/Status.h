#pragma once

#include "FlatBuffer/FlatBuffer.h"

#include "modelgraph/Support/StickyError.h"

namespace mg::executorch {

/// Reads vectors and strings at the cost of a budget, and gives empty ones after any failure.
class Status : public StickyError {
public:
  explicit Status(flat::Budget &budget) : budget(budget) {}

  /// False once anything has failed.
  bool charge(uint64_t elements) {
    if (Error error = budget.charge(elements))
      check(std::move(error));
    return !failed();
  }
  /// The numbers in \p vector, or none once anything has failed.
  template <typename T> Ints ints(const flatbuffers::Vector<T> *vector) {
    return charge(flat::size(vector)) ? flat::toInts(vector) : Ints();
  }
  /// The same, limited to the rank that a tensor may have.
  template <typename T> Ints sizes(const flatbuffers::Vector<T> *vector) {
    Ints values = ints(vector);
    if (!areSizes(values))
      values.clear();
    return values;
  }
  StringRef text(const flatbuffers::String *string) {
    return charge(flat::text(string).size() / 8) ? flat::text(string) : StringRef();
  }

  flat::Budget &budget;

private:
  bool areSizes(ArrayRef<int64_t> sizes);
};

} // namespace mg::executorch
