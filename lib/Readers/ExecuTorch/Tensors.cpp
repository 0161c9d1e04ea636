#include "ExecuTorch/Tensors.h"

#include "ExecuTorch/NamedData.h"
#include "SideFiles.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;
using namespace mg::executorch;

ElementType executorch::toElementType(int64_t scalarType) {
  using enum ElementType;
  // 12 to 14, 16, 17 and 22 are quantised and raw types, which count as their storage.
  static constexpr ElementType types[] = {
      U8,         I8,      I16, I32,    I64,      F16,        F32,        F64, Unknown, Complex64,
      Complex128, Bool,    I8,  U8,     I32,      BF16,       U8,         U8,  Unknown, Unknown,
      Unknown,    Unknown, U16, F8E5M2, F8E4M3FN, F8E5M2FNUZ, F8E4M3FNUZ, U16, U32,     U64};
  return uint64_t(scalarType) < std::size(types) ? types[scalarType] : Unknown;
}

bool executorch::isContiguous(ArrayRef<int64_t> dimOrder) {
  return llvm::equal(dimOrder, llvm::seq(int64_t(dimOrder.size())));
}

/// Copies elements stored in \p dimOrder to their row-major places.
static void toRowMajor(Bytes from, MutableBytes to, Type type, ArrayRef<int64_t> dimOrder) {
  size_t width = bitWidth(type.element()) / 8;
  Ints strides(type.rank());
  auto stride = int64_t(width);
  for (int64_t axis : llvm::reverse(dimOrder)) {
    strides[axis] = stride;
    stride *= type.dim(axis).valueOr(0);
  }
  Ints position(type.rank());
  int64_t source = 0;
  for (size_t target = 0; target < to.size(); target += width) {
    std::memcpy(&to[target], &from[source], width);
    for (int64_t axis = type.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++position[axis] < type.dim(axis).valueOr(0))
        break;
      source -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
}

const Tensor *executorch::makeTensor(Model &model, Type type, Expected<Bytes> bytes,
                                     ArrayRef<int64_t> dimOrder) {
  // A program does not name its data files.
  if (bytes.errorIsA<NamedDataError>())
    return missingExternal(model, type, "", bytes.takeError());
  if (!bytes)
    return model.missingTensor(type, toString(bytes.takeError()));
  // A payload that is too short stays so, for the verifier to report.
  std::optional<uint64_t> size = type.byteSize();
  Bytes data = bytes->take_front(size.value_or(0));
  if (isContiguous(dimOrder) || data.size() != size || data.empty())
    return model.viewTensor(type, data);
  if (!std::ranges::is_permutation(dimOrder, llvm::to_vector(llvm::seq(type.rank()))))
    return model.missingTensor(type, format("dim_order {} is not an order of its axes", dimOrder));
  return model.computedTensor(type, [=, order = Ints(dimOrder)](MutableBytes out) {
    toRowMajor(data, out, type, order);
    return Error::success();
  });
}

Type executorch::boundedType(Model &model, ElementType element, ArrayRef<int64_t> sizes) {
  Shape dims;
  for (int64_t size : sizes)
    dims.push_back(size <= 1 ? Dim(size) : Dim());
  return model.tensorType(element, dims);
}
