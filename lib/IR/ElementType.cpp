#include "modelgraph/IR/ElementType.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <cfloat>
#include <cmath>

using namespace mg;
using llvm::APFloat;

static std::optional<ElementType> findType(function_ref<bool(const ElementTraits &)> matches) {
  const ElementTraits *found = llvm::find_if(elementTraits, matches);
  if (found == std::end(elementTraits))
    return std::nullopt;
  return ElementType(found - elementTraits);
}

std::optional<ElementType> mg::parseElementType(StringRef spelling) {
  return findType([&](const ElementTraits &entry) { return entry.spelling == spelling; });
}

ElementType mg::fromOnnxDataType(int64_t dataType) {
  return findType([&](const ElementTraits &entry) { return entry.onnx == dataType; })
      .value_or(ElementType::Unknown);
}

/// A GGML block is one or two f16 parameters, then 32 values.
static uint64_t bytesPerBlock(ElementType type) {
  bool isFourBit = type == ElementType::GgmlQ40 || type == ElementType::GgmlQ41;
  bool hasOffset = type == ElementType::GgmlQ41 || type == ElementType::GgmlQ81;
  return (isFourBit ? 16 : 32) + (hasOffset ? 4 : 2);
}

std::optional<uint64_t> mg::storageSize(ElementType type, uint64_t count) {
  if (count > UINT64_MAX / 256)
    return std::nullopt;
  if (isBlock(type) && count % 32 == 0)
    return count / 32 * bytesPerBlock(type);
  if (unsigned bits = bitWidth(type))
    return llvm::divideCeil(count * bits, 8);
  return std::nullopt;
}

uint64_t mg::loadBits(ElementType type, const uint8_t *array, uint64_t index) {
  switch (unsigned bits = bitWidth(type)) {
  case 8:
    return array[index];
  case 16:
    return loadAt<uint16_t>(array, index);
  case 32:
    return loadAt<uint32_t>(array, index);
  case 64:
    return loadAt<uint64_t>(array, index);
  case 2:
  case 4:
  case 6: {
    uint64_t first = index * bits;
    unsigned window = array[first / 8];
    if (first % 8 + bits > 8)
      window |= unsigned(array[first / 8 + 1]) << 8;
    return window >> first % 8 & ((1U << bits) - 1);
  }
  default:
    return 0;
  }
}

void mg::storeBits(ElementType type, uint8_t *array, uint64_t index, uint64_t bits) {
  unsigned width = bitWidth(type);
  if (width % 8 == 0) {
    std::memcpy(array + index * (width / 8), &bits, std::min(width / 8, 8U));
    return;
  }
  uint64_t first = index * width;
  unsigned mask = ((1U << width) - 1) << first % 8;
  unsigned window = unsigned(bits) << first % 8 & mask;
  for (uint8_t *byte = array + first / 8; mask != 0; ++byte, mask >>= 8, window >>= 8)
    *byte = (*byte & ~mask) | window;
}

/// Null for f8e8m0, which LLVM 19 lacks.
static const llvm::fltSemantics *semanticsOf(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return &APFloat::IEEEhalf();
  case ElementType::BF16:
    return &APFloat::BFloat();
  case ElementType::F32:
    return &APFloat::IEEEsingle();
  case ElementType::F64:
    return &APFloat::IEEEdouble();
  case ElementType::F8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case ElementType::F8E4M3FNUZ:
    return &APFloat::Float8E4M3FNUZ();
  case ElementType::F8E5M2:
    return &APFloat::Float8E5M2();
  case ElementType::F8E5M2FNUZ:
    return &APFloat::Float8E5M2FNUZ();
  case ElementType::F6E2M3:
    return &APFloat::Float6E2M3FN();
  case ElementType::F6E3M2:
    return &APFloat::Float6E3M2FN();
  case ElementType::F4E2M1:
    return &APFloat::Float4E2M1FN();
  default:
    return nullptr;
  }
}

static double toDouble(APFloat value) {
  bool losesInfo = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &losesInfo);
  return value.convertToDouble();
}

static int64_t saturate(double value) {
  if (std::isnan(value))
    return 0;
  if (std::abs(value) >= 0x1p63)
    return value < 0 ? INT64_MIN : INT64_MAX;
  return int64_t(value);
}

int64_t mg::loadInteger(ElementType type, const uint8_t *array, uint64_t index) {
  if (isFloat(type))
    return saturate(loadReal(type, array, index));
  uint64_t bits = loadBits(type, array, index);
  if (type == ElementType::Bool)
    return bits != 0;
  return isSignedInteger(type) ? llvm::SignExtend64(bits, bitWidth(type)) : int64_t(bits);
}

double mg::loadReal(ElementType type, const uint8_t *array, uint64_t index) {
  if (type == ElementType::F32)
    return loadAt<float>(array, index);
  if (type == ElementType::F64)
    return loadAt<double>(array, index);
  uint64_t bits = loadBits(type, array, index);
  if (type == ElementType::F8E8M0)
    return bits == 0xFF ? NAN : std::ldexp(1.0, int(bits) - 127);
  if (const llvm::fltSemantics *semantics = semanticsOf(type))
    return toDouble(APFloat(*semantics, llvm::APInt(bitWidth(type), bits)));
  return type == ElementType::U64 ? double(bits) : double(loadInteger(type, array, index));
}

void mg::storeInteger(ElementType type, uint8_t *array, uint64_t index, int64_t value) {
  if (isFloat(type))
    storeReal(type, array, index, double(value));
  else
    storeBits(type, array, index, type == ElementType::Bool ? value != 0 : value);
}

void mg::storeReal(ElementType type, uint8_t *array, uint64_t index, double value) {
  if (type == ElementType::F32) {
    storeAt(array, index, float(value));
  } else if (type == ElementType::F8E8M0) {
    array[index] = std::isnan(value) ? 0xFF : std::clamp(std::ilogb(value), -127, 127) + 127;
  } else if (const llvm::fltSemantics *semantics = semanticsOf(type)) {
    // The types below a byte have neither NaN nor infinity to convert to.
    if (bitWidth(type) < 8)
      value = std::isnan(value) ? 0 : std::clamp(value, -32.0, 32.0);
    APFloat number(value);
    bool losesInfo = false;
    number.convert(*semantics, APFloat::rmNearestTiesToEven, &losesInfo);
    storeBits(type, array, index, number.bitcastToAPInt().getZExtValue());
  } else if (type == ElementType::U64 && value >= 0x1p63) {
    storeAt(array, index, value >= 0x1p64 ? UINT64_MAX : uint64_t(value));
  } else {
    storeInteger(type, array, index, type == ElementType::Bool ? value != 0 : saturate(value));
  }
}

std::pair<double, double> mg::finiteRange(ElementType type) {
  if (type == ElementType::F32)
    return {-FLT_MAX, FLT_MAX};
  if (type == ElementType::F8E8M0)
    return {0x1p-127, 0x1p127};
  if (const llvm::fltSemantics *semantics = semanticsOf(type)) {
    double largest = toDouble(APFloat::getLargest(*semantics));
    return {-largest, largest};
  }
  unsigned bits = bitWidth(type);
  if (isSignedInteger(type))
    return {double(llvm::minIntN(bits)), double(llvm::maxIntN(bits))};
  return {0, isUnsignedInteger(type) ? double(llvm::maxUIntN(bits)) : 1};
}
