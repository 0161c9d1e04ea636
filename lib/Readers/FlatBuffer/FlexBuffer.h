#pragma once

#include "modelgraph/IR/Model.h"

namespace mg::flat {

/// The root of a FlexBuffer, or None if \p buffer is not a sound one. Maps become Dict, vectors of
/// numbers Ints or Floats, other vectors List, and blobs String. Text points into \p buffer.
Attribute readFlexBuffer(Model &model, Bytes buffer);

} // namespace mg::flat
