#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg {

enum class ElementType : uint8_t {
#define ELEMENT_TYPE(name, spelling, category, bits, onnx) name,
#include "modelgraph/IR/ElementTypes.def"
};

struct ElementTraits {
  enum Category : uint8_t { Float, Signed, Unsigned, Complex, Block, Other };

  StringLiteral spelling;
  Category category;
  uint8_t bits;
  uint8_t onnx;
};

inline constexpr ElementTraits elementTraits[] = {
#define ELEMENT_TYPE(name, spelling, category, bits, onnx)                                         \
  {spelling, ElementTraits::category, bits, onnx},
#include "modelgraph/IR/ElementTypes.def"
};
static_assert(std::size(elementTraits) <= 64, "TypeSet has one bit for each");

inline const ElementTraits &traitsOf(ElementType type) { return elementTraits[unsigned(type)]; }

inline StringRef toString(ElementType type) { return traitsOf(type).spelling; }
std::optional<ElementType> parseElementType(StringRef spelling);

/// 0 for types whose elements have no size of their own.
inline unsigned bitWidth(ElementType type) { return traitsOf(type).bits; }
inline bool isFloat(ElementType type) { return traitsOf(type).category == ElementTraits::Float; }
inline bool isSignedInteger(ElementType type) {
  return traitsOf(type).category == ElementTraits::Signed;
}
inline bool isUnsignedInteger(ElementType type) {
  return traitsOf(type).category == ElementTraits::Unsigned;
}
inline bool isInteger(ElementType type) { return isSignedInteger(type) || isUnsignedInteger(type); }
inline bool isComplex(ElementType type) {
  return traitsOf(type).category == ElementTraits::Complex;
}
/// Whether values are stored in blocks that carry their own scale.
inline bool isBlock(ElementType type) { return traitsOf(type).category == ElementTraits::Block; }

/// The size of \p count packed elements. Empty if it overflows or the type has no fixed size.
std::optional<uint64_t> storageSize(ElementType type, uint64_t count);

/// TensorProto.DataType, or 0 where ONNX has no such type.
inline int32_t toOnnxDataType(ElementType type) { return traitsOf(type).onnx; }
ElementType fromOnnxDataType(int64_t dataType);

// Single elements of packed, unaligned, little-endian arrays of bool, integers or floats. Types
// narrower than a byte fill it from its low bits.
uint64_t loadBits(ElementType type, const uint8_t *array, uint64_t index);
void storeBits(ElementType type, uint8_t *array, uint64_t index, uint64_t bits);
/// Floats are truncated and saturate.
int64_t loadInteger(ElementType type, const uint8_t *array, uint64_t index);
double loadReal(ElementType type, const uint8_t *array, uint64_t index);
void storeInteger(ElementType type, uint8_t *array, uint64_t index, int64_t value);
/// Rounds to nearest for floats, and truncates for integers.
void storeReal(ElementType type, uint8_t *array, uint64_t index, double value);

/// The least and greatest finite values of a numeric type.
std::pair<double, double> finiteRange(ElementType type);

} // namespace mg
