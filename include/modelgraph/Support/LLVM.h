// Brings the LLVM vocabulary types into namespace mg.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <optional>
#include <string>

namespace mg {

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::function_ref;
using llvm::MutableArrayRef;
using llvm::raw_ostream;
using llvm::SmallVector;
using llvm::SmallVectorImpl;
using llvm::StringLiteral;
using llvm::StringRef;

/// A view of bytes, usually inside a mapped file and so with no alignment.
using Bytes = ArrayRef<uint8_t>;
using MutableBytes = MutableArrayRef<uint8_t>;

/// Axes, strides, paddings and other short lists of integers.
using Ints = SmallVector<int64_t, 6>;

} // namespace mg
