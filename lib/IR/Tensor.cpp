#include "modelgraph/IR/Tensor.h"

#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;

static int64_t countElements(Type type) {
  bool areSizes = llvm::all_of(type.dims(), [](Dim dim) { return dim.valueOr(-1) >= 0; });
  return areSizes ? type.numElements().valueOr(-1) : -1;
}

Tensor::Tensor(Type type, Contents contents, uint64_t &allowance)
    : tensorType(type), count(countElements(type)), contents(contents), allowance(&allowance) {}

Error Tensor::densify(MutableBytes dense) const {
  auto [values, indices] = part<SparseParts>();
  Expected<TensorData> kept = values->load();
  if (!kept)
    return kept.takeError();
  Expected<TensorData> places = indices->load();
  if (!places)
    return places.takeError();
  uint64_t entries = values->numElements();
  Shape extents =
      indices->type().rank() == 2 ? Shape(tensorType.dims()) : Shape{Dim(int64_t(numElements()))};
  if (values->element() != element() || indices->numElements() != entries * extents.size())
    return invalid("sparse values {} and indices {} do not make a {}", values->type(),
                   indices->type(), tensorType);
  for (uint64_t entry = 0; entry < entries; ++entry) {
    uint64_t offset = 0;
    for (auto [axis, extent] : llvm::enumerate(extents)) {
      int64_t index = places->integer(entry * extents.size() + axis);
      if (index < 0 || index >= extent.valueOr(0))
        return invalid("sparse index {} is outside the range 0 to {}", index, extent - 1);
      offset = offset * extent.valueOr(0) + index;
    }
    if (size_t width = bitWidth(element()) / 8; width > 8)
      std::memcpy(&dense[offset * width], &kept->bytes()[entry * width], width);
    else
      storeBits(element(), dense.data(), offset, loadBits(element(), kept->bytes().data(), entry));
  }
  return Error::success();
}

Expected<TensorData> Tensor::load() const {
  if (storage() == Storage::Missing)
    return invalid("{}", missingReason());
  if (storage() == Storage::Elided)
    return invalid("the textual IR holds only a digest of this data; print it with --full-weights");
  std::optional<uint64_t> size = byteSize();
  if (!size || storage() == Storage::Strings)
    return invalid("{} has no fixed size in bytes", tensorType);
  if (storage() == Storage::View) {
    if (view().size() != *size)
      return invalid("{} takes {}, but the data has {}", tensorType, plural(*size, "byte"),
                     view().size());
    return TensorData(element(), view());
  }
  if (*size > limits::computedTensorBytes)
    return unsupported("{} would unpack to {} bytes, past the limit of {}", tensorType, *size,
                       limits::computedTensorBytes);
  // Elements narrower than a byte take as long as whole ones.
  uint64_t cost = std::max(*size, numElements());
  if (cost > *allowance)
    return unsupported("{} would unpack to {} bytes, past the limit for a file of this size",
                       tensorType, *size);
  *allowance -= cost;
  std::unique_ptr<uint8_t[]> buffer(new (std::nothrow) uint8_t[*size]());
  if (!buffer)
    return unsupported("there is not enough memory to unpack {}", tensorType);
  MutableBytes bytes(buffer.get(), *size);
  if (Error error =
          storage() == Storage::Sparse ? densify(bytes) : (*part<const Producer *>())(bytes))
    return error;
  return TensorData(element(), std::move(buffer), *size);
}

template <typename Vector, typename Element>
static std::optional<Vector> readAll(const Tensor &tensor, uint64_t limit,
                                     Element (TensorData::*read)(uint64_t) const) {
  ElementType element = tensor.element();
  uint64_t count = tensor.numElements();
  if (count > limit || !(isInteger(element) || isFloat(element) || element == ElementType::Bool))
    return std::nullopt;
  Expected<TensorData> data = tensor.load();
  if (!data) {
    llvm::consumeError(data.takeError()); // The verifier reports it.
    return std::nullopt;
  }
  Vector elements(count);
  for (uint64_t index = 0; index < count; ++index)
    elements[index] = (*data.*read)(index);
  return elements;
}

std::optional<Ints> Tensor::toInts(uint64_t limit) const {
  return readAll<Ints>(*this, limit, &TensorData::integer);
}

std::optional<SmallVector<double, 4>> Tensor::toReals(uint64_t limit) const {
  return readAll<SmallVector<double, 4>>(*this, limit, &TensorData::real);
}
