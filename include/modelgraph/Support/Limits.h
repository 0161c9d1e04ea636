// Bounds on untrusted input, each far above real models. docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace mg::limits {

/// Dimensions of one tensor.
inline constexpr unsigned rank = 64;
/// Nesting of graphs, calls, types and attributes.
inline constexpr unsigned nesting = 100;
/// Bytes of one tensor that has to be computed (unpacked, densified, folded) rather than mapped.
inline constexpr uint64_t computedTensorBytes = uint64_t(4) << 30;
/// Elements of an integer tensor whose values shape inference follows.
inline constexpr unsigned propagatedElements = 128;

} // namespace mg::limits
