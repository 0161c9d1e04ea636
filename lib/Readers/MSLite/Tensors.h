#pragma once

#include "FlatBuffer/FlatBuffer.h"
#include "modelgraph/Readers/Reader.h"

#include "mslite/mslite_generated.h"

namespace mg::mslite {

/// The major and minor number of the release that wrote a file, or 0.0 if it does not say.
using Release = std::pair<unsigned, unsigned>;

Release parseRelease(StringRef version);

/// What the file says of one tensor. Each graph that mentions it makes a value from this.
struct TensorInfo {
  StringRef name;
  Type type;
  /// Null unless it is a constant.
  const Tensor *data = nullptr;
  Attrs meta;
  /// For a tensor list: the type number and the extents of its items, and how many there are.
  struct List {
    int64_t typeId = 0;
    Ints itemShape;
    int64_t count = 0;
  };
  std::optional<List> list;
  bool isProduced = false;
  /// Whether Assign or AssignAdd writes to it.
  bool isAssigned = false;
};

/// Reads the table of all tensors. No weight is touched.
Expected<std::vector<TensorInfo>> readTensors(const fb::MetaGraph &root, Model &model,
                                              const ReadOptions &options, flat::Budget &budget);

} // namespace mg::mslite
