// Between stored integers and real numbers. The lowering driver applies these around every
// operator, so decoders see only reals unless they ask otherwise.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// The type that says how a native value is stored, with its quantisation if it has one.
Type storedType(const Value &native);

/// Whether the stored values of \p type stand for reals.
bool isQuantized(Type type);

/// \p stored as f32, by the parameters or the block format of \p type.
Value *dequantize(OnnxBuilder &b, Value *stored, Type type);
/// Gathers from \p stored along \p axis. Where the parameters allow, only the entries that are
/// picked are dequantised.
Value *gatherDequantized(OnnxBuilder &b, Value *stored, Type type, Value *indices, int64_t axis);
/// \p real rounded and saturated to the elements of \p type.
Value *quantize(OnnxBuilder &b, Value *real, Type type);
/// Quantises \p value if it is real and \p type is quantised.
Value *toStored(OnnxBuilder &b, Value *value, Type type);

} // namespace mg
