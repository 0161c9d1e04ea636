#pragma once

#include "ExecuTorch/NamedData.h"
#include "ExecuTorch/Status.h"
#include "ExecuTorch/Tensors.h"

#include "executorch/program_generated.h"

#include <map>

namespace mg::executorch {

/// A delegate's payload, as far as it could be decoded.
struct DelegateBody {
  /// Null if the payload is opaque.
  Graph *graph = nullptr;
  /// Whether the graph's operators have decoders.
  bool isConvertible = false;
  /// Where each input and output of the graph is among the arguments of a call. If both are empty,
  /// the inputs come first, in order.
  Ints inputPositions;
  Ints outputPositions;
  /// Empty if the payload does not tell.
  std::optional<size_t> numOutputs;
  /// What is known besides, as attributes of the call.
  AttrVector facts;
};

/// A verified program, and the data that its tables point to.
struct Program {
  Program(Model &model, const pte::Program &root, StringRef path, uint64_t fileSize)
      : model(model), root(root), namedData(model, path), budget(fileSize) {}

  Expected<Bytes> segment(uint64_t index) const;

  Model &model;
  const pte::Program &root;
  std::vector<Bytes> segments;
  NamedData namedData;
  flat::Budget budget;
  /// By payload, and by whether its shapes vary. Methods may share a payload.
  std::map<std::pair<const uint8_t *, bool>, DelegateBody> delegates;
};

Error readMethod(Program &program, const pte::ExecutionPlan &plan);

} // namespace mg::executorch
