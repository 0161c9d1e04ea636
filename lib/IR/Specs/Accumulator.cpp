#include "modelgraph/IR/Specs/Accumulator.h"

#include "modelgraph/Support/Bytes.h"

using namespace mg;

const Tensor *mg::accumulatorScale(Model &model, Type input, Type weights) {
  if (!isInteger(input.element()) || !input.quantization() || !weights.quantization() ||
      weights.quantization()->blockSize != 0)
    return nullptr;
  auto inputScales = input.quantization()->scale->toReals(1);
  if (!inputScales || inputScales->empty())
    return nullptr;
  // In f32, which is how runtimes round it when they check a bias before fusing it.
  auto factor = float(inputScales->front());
  const Tensor *scales = weights.quantization()->scale;
  Type type = scales->type().withElement(ElementType::F32);
  return model.computedTensor(type, [scales, factor](MutableBytes products) -> Error {
    Expected<TensorData> data = scales->load();
    if (!data)
      return data.takeError();
    for (uint64_t index = 0; index < products.size() / sizeof(float); ++index)
      storeAt(products.data(), index, float(data->real(index)) * factor);
    return Error::success();
  });
}
