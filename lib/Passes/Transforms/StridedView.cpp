#include "Transforms/StridedView.h"

#include "Transforms/Operators.h"

#include <cstring>

using namespace mg;

Ints mg::rowMajorStrides(ArrayRef<int64_t> extents) {
  Ints strides(extents.size());
  uint64_t stride = 1; // It can wrap only in an empty tensor.
  for (size_t axis = extents.size(); axis-- > 0; stride *= extents[axis])
    strides[axis] = int64_t(stride);
  return strides;
}

StridedView::StridedView(const Tensor &source)
    : source(&source), extents(*toInts(source.type().dims())), strides(rowMajorStrides(extents)) {}

void StridedView::transpose(ArrayRef<int64_t> permutation) {
  extents = permute<int64_t>(extents, permutation);
  strides = permute<int64_t>(strides, permutation);
}

void StridedView::slice(size_t axis, int64_t start, int64_t count, int64_t step) {
  offset += start * strides[axis];
  extents[axis] = count;
  strides[axis] *= count > 1 ? step : 1;
}

void StridedView::broadcast(ArrayRef<int64_t> shape) {
  for (auto [extent, stride] : llvm::zip(extents, strides))
    stride = extent == 1 ? 0 : stride;
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  extents = Ints(shape);
}

namespace {

/// One loop of a copy.
struct Loop {
  int64_t count = 1;
  int64_t from = 0;
  int64_t to = 0;
};

using Loops = SmallVector<Loop, 6>;

} // namespace

/// The fewest loops that visit the elements in the same order.
static Loops coalesce(const StridedView &view, ArrayRef<int64_t> targetStrides) {
  Loops loops;
  for (auto [count, from, to] : llvm::zip(view.extents, view.strides, targetStrides)) {
    if (count == 1)
      continue;
    if (!loops.empty() && loops.back().from == from * count && loops.back().to == to * count)
      loops.back() = {loops.back().count * count, from, to};
    else
      loops.push_back({count, from, to});
  }
  return loops;
}

bool StridedView::reshape(ArrayRef<int64_t> shape) {
  Loops runs = coalesce(*this, rowMajorStrides(extents));
  Ints split(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1)
      continue;
    if (runs.empty() || shape[axis] == 0 || runs.back().count % shape[axis] != 0)
      return false;
    split[axis] = runs.back().from;
    runs.back().from *= shape[axis];
    if ((runs.back().count /= shape[axis]) == 1)
      runs.pop_back();
  }
  extents = Ints(shape);
  strides = split;
  return true;
}

/// Calls \p body with the offsets of each iteration of \p loops.
template <typename Body>
static void iterate(const Loops &loops, int64_t from, int64_t to, Body body) {
  Ints counters(loops.size(), 0);
  for (size_t axis = 1; axis != 0;) {
    body(from, to);
    for (axis = loops.size(); axis != 0; --axis) {
      const Loop &loop = loops[axis - 1];
      if (++counters[axis - 1] < loop.count) {
        from += loop.from;
        to += loop.to;
        break;
      }
      counters[axis - 1] = 0;
      from -= loop.from * (loop.count - 1);
      to -= loop.to * (loop.count - 1);
    }
  }
}

/// Copies in tiles across the axis that is densest in the target and the one that is densest in
/// the source, so that both sides use whole cache lines.
template <typename Move> static void copyTiles(Loops loops, int64_t from, int64_t to, Move move) {
  constexpr int64_t tile = 32;
  Loop inner = loops.empty() ? Loop() : loops.pop_back_val();
  Loop outer;
  if (auto *densest = std::ranges::min_element(loops, {}, [](Loop l) { return std::abs(l.from); });
      densest != loops.end()) {
    outer = *densest;
    loops.erase(densest);
  }
  // A filter's few taps would make too short an inner loop.
  if (inner.count < std::min(outer.count, tile))
    std::swap(inner, outer);
  iterate(loops, from, to, [=](int64_t planeFrom, int64_t planeTo) {
    for (int64_t top = 0; top < outer.count; top += tile) {
      for (int64_t left = 0; left < inner.count; left += tile) {
        int64_t width = std::min(tile, inner.count - left);
        for (int64_t row = top; row < std::min(top + tile, outer.count); ++row) {
          int64_t rowFrom = planeFrom + row * outer.from + left * inner.from;
          int64_t rowTo = planeTo + row * outer.to + left * inner.to;
#pragma GCC unroll 4
          for (int64_t column = 0; column < width; ++column)
            move(rowFrom + column * inner.from, rowTo + column * inner.to);
        }
      }
    }
  });
}

Error StridedView::copyTo(MutableBytes target, int64_t targetOffset,
                          ArrayRef<int64_t> targetStrides) const {
  if (llvm::is_contained(extents, 0))
    return Error::success();
  Expected<TensorData> data = source->load();
  if (!data)
    return data.takeError();
  const uint8_t *in = data->bytes().data();
  uint8_t *out = target.data();
  ElementType element = source->element();
  Loops loops = coalesce(*this, targetStrides);
  auto copyEach = [&](auto move) { copyTiles(loops, offset, targetOffset, move); };
  auto copyBytes = [&]<size_t Width>(std::integral_constant<size_t, Width>) {
    if (loops.empty() || loops.back().from != 1 || loops.back().to != 1 || loops.back().count < 16)
      return copyEach([=](int64_t from, int64_t to) {
        std::memcpy(out + to * Width, in + from * Width, Width);
      });
    size_t row = loops.pop_back_val().count * Width;
    iterate(loops, offset, targetOffset, [=](int64_t from, int64_t to) {
      std::memcpy(out + to * Width, in + from * Width, row);
    });
  };
  switch (bitWidth(element)) {
  case 4:
    copyEach([=](uint64_t from, uint64_t to) {
      out[to / 2] |= (in[from / 2] >> from % 2 * 4 & 15) << to % 2 * 4;
    });
    break;
  case 8:
    copyBytes(std::integral_constant<size_t, 1>());
    break;
  case 16:
    copyBytes(std::integral_constant<size_t, 2>());
    break;
  case 32:
    copyBytes(std::integral_constant<size_t, 4>());
    break;
  case 64:
    copyBytes(std::integral_constant<size_t, 8>());
    break;
  case 128:
    copyBytes(std::integral_constant<size_t, 16>());
    break;
  default:
    copyEach([=](int64_t from, int64_t to) {
      storeBits(element, out, to, loadBits(element, in, from));
    });
  }
  return Error::success();
}

const Tensor *StridedView::toTensor(Model &model) const {
  Type type = model.staticType(source->element(), extents);
  Ints dense = rowMajorStrides(extents);
  Loops loops = coalesce(*this, dense);
  auto count = uint64_t(type.numElements().valueOr(0));
  if (loops.empty() || (loops.size() == 1 && loops.front().from == 1)) {
    if (count == source->numElements())
      return model.retypeTensor(*source, type);
    size_t bits = bitWidth(source->element());
    if (bits % 8 == 0 && count != 0 && source->view().size() == source->byteSize())
      return model.viewTensor(type, source->view().slice(offset * bits / 8, count * bits / 8));
  }
  return model.computedTensor(
      type, [view = *this, dense](MutableBytes bytes) { return view.copyTo(bytes, 0, dense); });
}
