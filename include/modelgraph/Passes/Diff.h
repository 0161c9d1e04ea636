#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

struct Difference {
  enum class Topic : uint8_t { Model, Interface, Operators, Attributes, Weights };
  enum class Kind : uint8_t { Removed, Added, Changed };

  Topic topic;
  Kind kind;
  std::string message;
};

/// What changed, by topic. The names of inner values and nodes, their order, documentation and the
/// producer do not count, so an empty list means that the two compute the same.
std::vector<Difference> diffModels(const Model &before, const Model &after);

} // namespace mg
