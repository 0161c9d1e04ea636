#include "modelgraph/Passes/InferTypes.h"

#include "Inference.h"

#include "modelgraph/Passes/LowerToOnnx.h"

using namespace mg;

Problems mg::inferTypes(Model &model) {
  if (!model.isOnnx())
    return inferNativeTypes(model);
  if (std::optional<Problems> problems = Inference(model, Inference::Depth::Full).run())
    return std::move(*problems);
  return *Inference(model, Inference::Depth::Shallow).run();
}
