#pragma once

#include "modelgraph/IR/Dim.h"
#include "modelgraph/IR/ElementType.h"

namespace mg {

class Tensor;
struct TypeDetail;

/// real = (stored - zeroPoint) * scale.
struct Quantization {
  /// Floats: one element, one for each index along #axis, or one for each block.
  const Tensor *scale = nullptr;
  /// As many as there are scales, or just one. Null means 0. Fractions can stand for an offset.
  const Tensor *zeroPoint = nullptr;
  int32_t axis = 0;
  /// If not 0, #scale has the data's shape with #axis divided by this and rounded up.
  int32_t blockSize = 0;

  bool isPerTensor() const;
};

/// A small immutable value whose parts live in the Model that made it.
///
/// Accessors are total, because types come from untrusted files: asking for an axis that does not
/// exist gives an unknown dimension.
class Type {
public:
  enum class Kind : uint8_t { Unknown, Tensor, SparseTensor, Sequence, Optional, Map, Opaque };

  Type() = default;
  static Type unranked(ElementType element) { return {Kind::Tensor, element, -1, nullptr}; }
  static Type scalar(ElementType element) { return {Kind::Tensor, element, 0, nullptr}; }

  Kind kind() const { return typeKind; }
  bool isUnknown() const { return typeKind == Kind::Unknown; }
  /// True of dense and sparse tensors.
  bool isTensor() const { return typeKind == Kind::Tensor || typeKind == Kind::SparseTensor; }

  /// The elements of a tensor, or the keys of a map.
  ElementType element() const { return elementType; }
  bool hasRank() const { return numDims >= 0; }
  /// -1 if unknown.
  int64_t rank() const { return numDims; }
  /// Empty for a scalar and for an unknown rank.
  ArrayRef<Dim> dims() const { return {dimData, size_t(hasRank() ? numDims : 0)}; }
  /// A negative \p axis counts from the end.
  Dim dim(int64_t axis) const {
    int64_t index = axis < 0 && hasRank() ? axis + numDims : axis;
    return index >= 0 && index < numDims ? dimData[index] : Dim();
  }
  Dim numElements() const { return hasRank() ? product(dims()) : Dim(); }
  bool isStatic() const;
  /// What the elements of a dense tensor take. Empty if that is unknown or overflows.
  std::optional<uint64_t> byteSize() const {
    return storageSize(elementType, numElements().valueOr(-1));
  }

  /// Null unless this is a quantised tensor.
  const Quantization *quantization() const;
  /// What a sequence or optional holds, or the values of a map.
  Type contained() const;
  /// "domain.name" of an opaque type.
  StringRef opaqueName() const;

  /// The same shape as a dense tensor of \p element, without quantisation.
  Type withElement(ElementType element) const { return {Kind::Tensor, element, numDims, dimData}; }
  /// A tensor with these elements and quantisation, and the shape of \p other.
  Type withShapeOf(Type other) const {
    return {Kind::Tensor, elementType, other.numDims, other.dimData, isTensor() ? detail : nullptr};
  }
  Type asSparse() const { return {Kind::SparseTensor, elementType, numDims, dimData, detail}; }

  /// Compares structure. Quantisation counts by identity.
  bool operator==(const Type &other) const;

private:
  friend class Model;
  Type(Kind kind, ElementType element, int32_t rank, const Dim *dims,
       const TypeDetail *detail = nullptr)
      : dimData(dims), detail(detail), numDims(rank), typeKind(kind), elementType(element) {}

  const Dim *dimData = nullptr;
  const TypeDetail *detail = nullptr;
  int32_t numDims = -1;
  Kind typeKind = Kind::Unknown;
  ElementType elementType = ElementType::Unknown;
};

/// The parts that most types lack.
struct TypeDetail {
  Quantization quantization;
  Type contained;
  StringRef opaqueName;
};

inline const Quantization *Type::quantization() const {
  return detail && detail->quantization.scale ? &detail->quantization : nullptr;
}
inline Type Type::contained() const { return detail ? detail->contained : Type(); }
inline StringRef Type::opaqueName() const { return detail ? detail->opaqueName : StringRef(); }

/// Whether no value can have both types, going by kinds and element types.
bool elementsConflict(const Type &a, const Type &b);
/// Whether no value can have both types, going by ranks and dimensions.
bool shapesConflict(const Type &a, const Type &b);

/// "f32[N,3]", for messages. Quantisation is left out.
std::string toString(Type type);

} // namespace mg
