#include "modelgraph/Passes/InferTypes.h"

#include "modelgraph/Passes/LowerToOnnx.h"

using namespace mg;

Problems mg::inferTypes(Model &model) {
  return model.isOnnx() ? Problems() : inferNativeTypes(model);
}
