#pragma once

#include "modelgraph/IR/Attribute.h"
#include "modelgraph/IR/Type.h"
#include "modelgraph/Support/Error.h"

#include <functional>
#include <variant>

namespace mg {

/// The dense bytes of a tensor: a view where they are stored that way, otherwise a buffer that is
/// freed with this object. Holding one at a time bounds memory by the largest tensor.
class TensorData {
public:
  TensorData(ElementType element, Bytes view) : element(element), view(view) {}
  TensorData(ElementType element, std::unique_ptr<uint8_t[]> buffer, size_t size)
      : element(element), view(buffer.get(), size), buffer(std::move(buffer)) {}

  Bytes bytes() const { return view; }
  int64_t integer(uint64_t index) const { return loadInteger(element, view.data(), index); }
  double real(uint64_t index) const { return loadReal(element, view.data(), index); }

private:
  ElementType element;
  Bytes view;
  std::unique_ptr<uint8_t[]> buffer;
};

/// Constant data: row-major, little-endian and packed. A Model creates and owns it.
///
/// The payload may disagree with the type, since the IR holds broken models. load() checks.
class Tensor {
public:
  enum class Storage : uint8_t {
    View,     ///< Bytes in a mapped file or in the model's arena.
    Strings,  ///< One string for each element.
    Computed, ///< Unpacked, transposed or otherwise made on each load.
    Sparse,   ///< Values and their indices: linear of shape [n], or coordinates of shape [n, rank].
    Elided,   ///< Textual IR that gave only a size and a digest.
    Missing,  ///< The file has no data for it, or names data that cannot be read.
  };

  /// Fills a zeroed buffer of the tensor's size.
  using Producer = std::function<Error(MutableBytes)>;

  Type type() const { return tensorType; }
  ElementType element() const { return tensorType.element(); }
  /// 0 if a dimension is not a size, or the product overflows.
  uint64_t numElements() const { return std::max<int64_t>(count, 0); }
  Storage storage() const { return Storage(contents.index()); }
  /// Whether there is anything to load.
  bool hasData() const { return storage() != Storage::Elided && storage() != Storage::Missing; }

  /// What the type calls for. Empty for strings, and for a type with no static size.
  std::optional<uint64_t> byteSize() const {
    return count < 0 ? std::nullopt : storageSize(element(), count);
  }
  /// The bytes as stored, unchecked. Empty unless the storage is View.
  Bytes view() const { return part<Bytes>(); }
  // Each of these is empty unless the tensor has that storage.
  ArrayRef<StringRef> strings() const { return part<ArrayRef<StringRef>>(); }
  const Tensor *sparseValues() const { return part<SparseParts>().values; }
  const Tensor *sparseIndices() const { return part<SparseParts>().indices; }
  uint64_t elidedSize() const { return part<Digest>().size; }
  uint64_t elidedDigest() const { return part<Digest>().hash; }
  StringRef missingReason() const { return part<StringRef>(); }

  /// Fails unless exactly byteSize() bytes can be had. Each load of a Computed or Sparse tensor
  /// draws on its model's allowance (limits::unpackedBytes), and is Unsupported once that is spent.
  Expected<TensorData> load() const;
  /// Every element, if the tensor loads, is numeric or bool, and has at most \p limit of them.
  std::optional<Ints> toInts(uint64_t limit = smallSize) const;
  std::optional<SmallVector<double, 4>> toReals(uint64_t limit = smallSize) const;

  /// Facts that do not change the value, such as a name or the place of external data.
  Attrs meta;

  static constexpr uint64_t smallSize = 1 << 16;

private:
  friend class Model;
  struct SparseParts {
    const Tensor *values;
    const Tensor *indices;
  };
  struct Digest {
    uint64_t size;
    uint64_t hash;
  };
  /// In the order of Storage.
  using Contents =
      std::variant<Bytes, ArrayRef<StringRef>, const Producer *, SparseParts, Digest, StringRef>;

  Tensor(Type type, Contents contents, uint64_t &allowance);
  template <typename Part> Part part() const {
    const Part *held = std::get_if<Part>(&contents);
    return held ? *held : Part();
  }
  Error densify(MutableBytes dense) const;

  Type tensorType;
  /// -1 unless every dimension is a size.
  int64_t count;
  Contents contents;
  uint64_t *allowance;
};

} // namespace mg
