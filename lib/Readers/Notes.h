#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// Adds to what the reader wants the user told, unless it is a repeat or there are many already.
void addNote(Model &model, StringRef note);

} // namespace mg
