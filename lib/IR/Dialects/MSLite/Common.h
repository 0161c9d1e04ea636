// Conventions that many MindSpore Lite primitives share.
#pragma once

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Placement.h"

namespace mg::mslite {

/// The attribute activation_type of a fused operator.
Activation fusedActivation(OpReader &op);
/// An ActivationType that has no parameters.
Value *applyActivation(OnnxBuilder &b, Value *x, StringRef type);

/// The real value that \p native stands for. This sees through DynamicQuant, whose parameters exist
/// only at run time.
Value *dynamicallyDequantized(OpReader &op, OnnxBuilder &b, const Value &native);

/// Whether \p name is given and has elements. The converter stores an omitted operand as empty.
bool isGiven(const OpReader &op, StringRef name);
/// Axes or extents as an i64 vector, whatever rank and numeric type they are stored with.
Value *intVector(OpReader &op, OnnxBuilder &b, StringRef name);
/// An attribute that lists (before, after) pairs, as i64[n, 2].
Value *pairsAttribute(OpReader &op, OnnxBuilder &b, StringRef name);
ElementType elementOfTypeId(OnnxBuilder &b, int64_t id);
/// Indices and extents are int32 in this format, unless the file declares the result as int64.
Value *asIndexResult(OpReader &op, OnnxBuilder &b, Value *value, size_t index = 0);
bool isPrimitive(const Node *node, StringRef name);

} // namespace mg::mslite
