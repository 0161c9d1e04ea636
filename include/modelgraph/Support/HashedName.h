#pragma once

#include "modelgraph/Support/LLVM.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/Support/xxhash.h"

namespace mg {

/// The key of a table that holds every name of a graph. With its hash at hand, neither a probe nor
/// growing the table has to fetch the text.
using HashedName = llvm::CachedHashStringRef;

inline HashedName hashed(StringRef name) { return {name, uint32_t(llvm::xxh3_64bits(name))}; }

} // namespace mg
