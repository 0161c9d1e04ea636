// Comparisons of inferred types with what schemas allow and what files declare.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

/// A type without its shape.
std::string spellKind(Type type);

/// Checks the operands of a node against the type variables of its schema.
void checkOperandTypes(const Node &node, FaultSink &sink);
/// The same for results, whose types an attribute may have chosen.
void checkResultTypes(const Node &node, FaultSink &sink);
/// Checks only that operands which share a type variable have one type.
void checkOperandsAgree(const Node &node, FaultSink &sink);

/// Checks a value's inferred type against its declared one. \p source says where the inferred one
/// comes from, as in "Conv gives".
void checkDeclared(const Value &value, Type actual, function_ref<std::string()> source,
                   FaultSink &sink);

/// Whether \p dim is a name that some exporters write for every dynamic axis, related or not.
bool isPlaceholder(Dim dim);
/// \p type with a fresh symbol, named after \p value, for each extent that is not a size or a name.
Type nameExtents(const Value &value, Type type);
/// Fills what the value's inferred type lacks from its declared one.
void fillFromDeclared(Value &value);

} // namespace mg
