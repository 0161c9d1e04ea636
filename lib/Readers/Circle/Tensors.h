#pragma once

#include "Circle/Source.h"

namespace mg::circle {

/// Reads the types and data of one subgraph's tensors.
class TensorReader {
public:
  using Entry = lite::tflite::Tensor;

  TensorReader(Source &source, const lite::tflite::SubGraph &subgraph)
      : source(source), model(source.model), subgraph(subgraph) {}

  /// An empty shape may mean that the rank is unknown, unless \p hasRank.
  Expected<Type> typeOf(const Entry &tensor, bool hasRank);
  /// Null if the file has none for it.
  Expected<const Tensor *> dataOf(const Entry &tensor);
  /// What the file says about it that no type holds.
  Expected<Attrs> metaOf(const Entry &tensor);

  /// The indices of the tensors that hold the scales or zero points of others.
  ArrayRef<int32_t> parameterTensors() const { return parameters; }

private:
  Expected<Type> shapedType(const Entry &tensor, const flatbuffers::Vector<int32_t> *shape);
  Expected<Type> quantized(Type type, const Entry &tensor);
  Expected<Type> quantizedByTensors(Type type, int32_t scales, int32_t zeroPoints, int32_t axis,
                                    int32_t blockSize);
  Expected<const Tensor *> parameter(int32_t index);
  const Tensor *undecodable(Type type, StringRef what);

  Source &source;
  Model &model;
  const lite::tflite::SubGraph &subgraph;
  SmallVector<int32_t> parameters;
};

/// A tensor of \p type that expands \p values on each load, or is Missing if they do not fit
/// \p sparsity.
const Tensor *readSparseTensor(Source &source, Type type, Bytes values,
                               const lite::SparsityParameters &sparsity);

} // namespace mg::circle
