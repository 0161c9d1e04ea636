// A tmfile is little-endian C structs joined by offsets from the start of the file.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/StickyError.h"

namespace mg::tengine {

/// 0 means absent.
using Offset = uint32_t;

struct Header {
  uint16_t major, minor, build, padding;
  Offset root;
};

struct RootRecord {
  int32_t sourceFormat, subFormat;
  Offset subgraphs, name;
};

struct SubgraphRecord {
  uint32_t id;
  int32_t graphLayout, modelLayout;
  Offset inputNodes, outputNodes, nodes, tensors, buffers, name;
  // An offset to the partitions follows if the root counts more than one subgraph.
};

struct NodeRecord {
  uint32_t id;
  Offset inputs, outputs, op, name, attributes;
};

struct OperatorRecord {
  uint32_t version, code;
  Offset parameters;
};

struct TensorRecord {
  uint32_t id, buffer;
  Offset dims, name, quantization;
  int32_t layout, kind, element;
};

struct QuantizationRecord {
  int32_t zeroPoint;
  float scale;
  int32_t width;
};

/// A buffer or a string.
struct BytesRecord {
  uint32_t size;
  Offset data;
};

struct AttributeRecord {
  Offset name, value;
  int32_t type;
};

struct PartitionRecord {
  uint32_t id, waitCount;
  int32_t element;
  Offset nodes, inputs, outputs, device;
};

/// Follows offsets with every bound checked. The first failure sticks, and later reads give zeros
/// and empty lists.
class Records : public StickyError {
public:
  explicit Records(Bytes file) : file(file), budget(8 * uint64_t(file.size())) {}

  Bytes bytes(uint64_t offset, uint64_t size, StringRef what) {
    if (failed() || size == 0)
      return {};
    Expected<Bytes> found = slice(file, offset, size);
    return found ? *found : refuse(found.takeError(), what);
  }
  template <typename Record> Record read(uint64_t offset, StringRef what) {
    Bytes found = charge(bytes(offset, sizeof(Record), what));
    return found.empty() ? Record() : loadAt<Record>(found.data());
  }
  /// A count, then that many items of \p words words each.
  template <typename Word = uint32_t>
  SmallVector<Word> list(Offset offset, StringRef what, unsigned words = 1) {
    uint64_t count = offset == 0 ? 0 : uint64_t(words) * read<uint32_t>(offset, what);
    Bytes found = charge(bytes(uint64_t(offset) + 4, count * sizeof(Word), what));
    SmallVector<Word> items;
    items.resize_for_overwrite(found.size() / sizeof(Word));
    std::ranges::copy(found, reinterpret_cast<uint8_t *>(items.data()));
    return items;
  }
  /// Whether list() would succeed.
  bool holdsList(Offset offset) const;
  StringRef string(Offset offset, StringRef what);

  /// Offsets can share a record any number of times, which would make a small file cost gigabytes.
  void charge(uint64_t size) {
    if (size > budget)
      fail("the Tengine model is damaged: its records overlap many times");
    budget -= std::min(budget, size);
  }

private:
  Bytes charge(Bytes found) {
    charge(found.size());
    return failed() ? Bytes() : found;
  }
  Bytes refuse(Error error, StringRef what);

  Bytes file;
  uint64_t budget;
};

/// The row for an operator code whose parameter block has \p blockSize bytes, or null.
const OpSchema *findSchema(uint32_t code, uint64_t blockSize);

/// The fields of a parameter block that differ from their defaults.
AttrVector readParameters(Records &records, const OpSchema &schema, Offset block,
                          uint64_t blockSize, Model &model);

} // namespace mg::tengine
