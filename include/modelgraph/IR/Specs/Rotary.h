// Rotary position embeddings, which turn pairs of cells of the last axis. The tables broadcast.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// A pair is two neighbours, and the tables have an entry for each pair.
Value *rotateNeighbours(OnnxBuilder &b, Value *input, Value *cosines, Value *sines);
/// A pair is a cell of each half, and the tables have an entry for each cell.
Value *rotateHalves(OnnxBuilder &b, Value *input, Value *cosines, Value *sines);

} // namespace mg
