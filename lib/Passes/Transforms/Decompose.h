#pragma once

#include "Transforms/Rewriter.h"

namespace mg {

/// Replaces \p node by the simpler operators that define it, for an operator set or an element type
/// that lacks it. False, with nothing changed, if there is no such definition.
bool decompose(Rewriter &r, Node &node);

} // namespace mg
