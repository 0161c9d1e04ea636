#pragma once

#include "modelgraph/IR/Schema.h"

namespace mg {

/// Writes docs/operators.md.
void writeOperatorPage(ArrayRef<Dialect> dialects, raw_ostream &out);

} // namespace mg
