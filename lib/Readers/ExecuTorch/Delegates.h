// The payloads of delegates. One that cannot be decoded is opaque, and never stops the reader.
#pragma once

#include "ExecuTorch/Program.h"

namespace mg::executorch {

/// Only a payload that lies outside the file goes to \p status.
const DelegateBody &decodeDelegate(Program &program, const pte::BackendDelegate &delegate,
                                   bool isDynamic, StringRef graphName, Status &status);

/// None if there are none.
Attribute readCompileSpecs(Model &model, const pte::BackendDelegate &delegate, Status &status);

/// What the reader of one backend is given.
struct Payload {
  Graph &createGraph() const;
  /// The type of a tensor that is not a constant. In a dynamic call \p sizes are upper bounds.
  Type activationType(ElementType element, ArrayRef<int64_t> sizes) const;

  Program &program;
  Model &model;
  Bytes bytes;
  bool isDynamic;
  StringRef graphName;
  Status &status;
};

/// The two parts of an XNNPACK or Vulkan payload.
struct GraphAndConstants {
  /// A payload without the header \p magic is all graph.
  GraphAndConstants(const Payload &payload, StringRef magic);
  /// A constant is at an offset in #constants, or else in the named data.
  Expected<Bytes> find(uint64_t offset, const flatbuffers::String *key) const;

  const Payload &payload;
  Bytes graph;
  Bytes constants;
};

DelegateBody readXnnpack(const Payload &payload);
DelegateBody readVulkan(const Payload &payload);
DelegateBody readCoreML(const Payload &payload);
DelegateBody readEthosU(const Payload &payload);

} // namespace mg::executorch
