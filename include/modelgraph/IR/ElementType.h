#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg {

enum class ElementType : uint8_t {
#define ELEMENT_TYPE(name, spelling, category, bits, onnx) name,
#include "modelgraph/IR/ElementTypes.def"
};

StringRef toString(ElementType type);
std::optional<ElementType> parseElementType(StringRef spelling);

/// 0 for types whose elements have no size of their own.
unsigned bitWidth(ElementType type);
bool isFloat(ElementType type);
bool isSignedInteger(ElementType type);
bool isUnsignedInteger(ElementType type);
inline bool isInteger(ElementType type) { return isSignedInteger(type) || isUnsignedInteger(type); }
bool isComplex(ElementType type);
/// Whether values are stored in blocks that carry their own scale.
bool isBlock(ElementType type);

/// The size of \p count packed elements. Empty if it overflows or the type has no fixed size.
std::optional<uint64_t> storageSize(ElementType type, uint64_t count);

/// TensorProto.DataType, or 0 where ONNX has no such type.
int32_t toOnnxDataType(ElementType type);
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
