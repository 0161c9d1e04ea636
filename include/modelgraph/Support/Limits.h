// Bounds on untrusted input, each far above real models. docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace mg::limits {

/// Dimensions of one tensor.
inline constexpr unsigned rank = 64;
/// Nesting of graphs, calls, types and attributes.
inline constexpr unsigned nesting = 100;
/// Operator sets that a model or a function imports. Look-ups scan them.
inline constexpr unsigned opsets = 4096;
/// Bytes of one tensor that has to be computed (unpacked, densified, folded) rather than mapped.
inline constexpr uint64_t computedTensorBytes = uint64_t(4) << 30;
/// Bytes that all loads of one model's computed tensors may come to, so that a small file is cheap
/// whatever sizes it declares. Each byte of the model's files adds #unpackedBytesPerFileByte.
inline constexpr uint64_t unpackedBytes = uint64_t(256) << 20;
inline constexpr uint64_t unpackedBytesPerFileByte = 1024;
/// Elements of an integer tensor whose values shape inference follows.
inline constexpr unsigned propagatedElements = 128;

} // namespace mg::limits
