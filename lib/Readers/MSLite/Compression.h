// The encodings of quantised weights. Each function fills a zeroed buffer of \p type, which has a
// static shape, or says why the data does not decode.
#pragma once

#include "modelgraph/IR/Tensor.h"

namespace mg::mslite {

/// Fields of \p bits, least significant bit first, that hold each value plus 2^(bits - 1).
Error unpackBits(Bytes data, unsigned bits, Type type, MutableBytes out);

/// A table of the distinct values, then an index into it for each element.
Error decodeIndexed(Bytes data, unsigned bits, Type type, MutableBytes out);

/// Like decodeIndexed(), but only for the elements that differ from their zero point. Each of
/// \p zeroPoints applies to an equal run of elements.
Error decodeSparse(Bytes data, unsigned bits, ArrayRef<int64_t> zeroPoints, Type type,
                   MutableBytes out);

/// Finite state entropy coding. The symbols stand for f32 if \p type holds floats, else for int32.
Error decodeEntropy(Bytes data, Type type, MutableBytes out);

} // namespace mg::mslite
