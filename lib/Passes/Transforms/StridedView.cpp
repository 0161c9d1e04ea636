#include "Transforms/StridedView.h"

#include "Transforms/Operators.h"

#include "modelgraph/Support/Bytes.h"

#include <array>

using namespace mg;

/// The side of a tile, in elements and in squares of one vector's width.
static constexpr int64_t scalarTile = 32;
static constexpr int64_t squareTile = 8;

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

namespace {

/// The two loops of a copy that are densest in the target and in the source.
struct Plane {
  /// Takes them out of \p loops.
  explicit Plane(Loops &loops) : columns(loops.empty() ? Loop() : loops.pop_back_val()) {
    auto *densest = std::ranges::min_element(loops, {}, [](Loop l) { return std::abs(l.from); });
    if (densest != loops.end()) {
      rows = *densest;
      loops.erase(densest);
    }
  }

  /// Calls \p move for each cell, a tile at a time so that both sides use whole cache lines.
  template <typename Move> void visit(int64_t from, int64_t to, int64_t tile, Move move) const {
    // A short inner loop would be slow.
    bool isNarrow = columns.count < std::min(rows.count, tile);
    Loop inner = isNarrow ? rows : columns;
    Loop outer = isNarrow ? columns : rows;
    for (int64_t top = 0; top < outer.count; top += tile) {
      for (int64_t left = 0; left < inner.count; left += tile) {
        int64_t width = std::min(tile, inner.count - left);
        for (int64_t row = top; row < std::min(top + tile, outer.count); ++row) {
          int64_t rowFrom = from + row * outer.from + left * inner.from;
          int64_t rowTo = to + row * outer.to + left * inner.to;
#pragma GCC unroll 4
          for (int64_t column = 0; column < width; ++column)
            move(rowFrom + column * inner.from, rowTo + column * inner.to);
        }
      }
    }
  }

  Loop columns;
  Loop rows;
};

/// Copies elements of \p Width bytes.
template <size_t Width> struct ByteCopy {
  using Vector = uint8_t __attribute__((vector_size(16)));
  static constexpr int64_t lanes = sizeof(Vector) / Width;

  /// The elements of the lower or upper halves of \p a and \p b, in turns.
  template <size_t Half, size_t... Byte>
  static Vector interleave(Vector a, Vector b, std::index_sequence<Byte...>) {
    return __builtin_shufflevector(
        a, b, (Half * 8 + Byte / Width % 2 * 16 + Byte / (2 * Width) * Width + Byte % Width)...);
  }

  /// Transposes a square in registers. Each round moves one bit of the row to the column.
  /// Past \p height, the last row is repeated.
  void transposeSquare(int64_t from, int64_t fromStride, int64_t to, int64_t toStride,
                       int64_t height = lanes) const {
    constexpr auto bytes = std::make_index_sequence<sizeof(Vector)>();
    std::array<Vector, lanes> square;
#pragma GCC unroll 16
    for (int64_t row = 0; row < lanes; ++row)
      square[row] = loadAt<Vector>(in + (from + std::min(row, height - 1) * fromStride) * Width);
#pragma GCC unroll 4
    for (int64_t round = 1; round < lanes; round *= 2) {
      std::array<Vector, lanes> old = square;
#pragma GCC unroll 8
      for (int64_t row = 0; row < lanes / 2; ++row) {
        square[2 * row] = interleave<0>(old[row], old[row + lanes / 2], bytes);
        square[2 * row + 1] = interleave<1>(old[row], old[row + lanes / 2], bytes);
      }
    }
#pragma GCC unroll 16
    for (int64_t row = 0; row < lanes; ++row)
      storeAt(out + (to + row * toStride) * Width, 0, square[row]);
  }

  void copyPlane(Plane plane, int64_t from, int64_t to) const {
    auto move = [in = in, out = out](int64_t source, int64_t target) {
      std::memcpy(out + target * Width, in + source * Width, Width);
    };
    Loop columns = plane.columns;
    Loop rows = plane.rows;
    bool isTranspose = columns.to == 1 && rows.from == 1;
    if (isTranspose && columns.count < lanes && rows.to == columns.count) {
      // A filter's few taps: each store spills into the rows that are written next.
      for (; plane.rows.count >= 2 * lanes; plane.rows.count -= lanes)
        transposeSquare(std::exchange(from, from + lanes), columns.from,
                        std::exchange(to, to + lanes * rows.to), rows.to, columns.count);
    }
    if (!isTranspose || std::min(columns.count, rows.count) < lanes)
      return plane.visit(from, to, scalarTile, move);

    Plane squares = plane;
    squares.columns = {columns.count / lanes, columns.from * lanes, lanes};
    squares.rows = {rows.count / lanes, lanes, rows.to * lanes};
    squares.visit(from, to, squareTile, [=, *this](int64_t source, int64_t target) {
      transposeSquare(source, columns.from, target, rows.to);
    });
    // The strips beside and below the squares.
    int64_t doneColumns = squares.columns.count * lanes;
    int64_t doneRows = squares.rows.count * lanes;
    plane.columns.count -= doneColumns;
    plane.visit(from + doneColumns * columns.from, to + doneColumns, scalarTile, move);
    plane.columns.count = doneColumns;
    plane.rows.count -= doneRows;
    plane.visit(from + doneRows, to + doneRows * rows.to, scalarTile, move);
  }

  void run(Loops loops, int64_t offset, int64_t targetOffset) const {
    Plane plane(loops);
    Loop row = plane.columns;
    if (row.from != 1 || row.to != 1 || row.count < lanes)
      return iterate(loops, offset, targetOffset,
                     [&](int64_t from, int64_t to) { copyPlane(plane, from, to); });
    loops.push_back(plane.rows);
    iterate(loops, offset, targetOffset, [&](int64_t from, int64_t to) {
      std::memcpy(out + to * Width, in + from * Width, row.count * Width);
    });
  }

  const uint8_t *in;
  uint8_t *out;
};

} // namespace

/// Whether \p loops visit each cell of one block once, going by \p stride.
static bool coversBlock(Loops loops, int64_t Loop::*stride) {
  std::ranges::sort(loops, {}, stride);
  int64_t size = 1;
  return llvm::all_of(
      loops, [&](Loop loop) { return loop.*stride == std::exchange(size, size * loop.count); });
}

/// Rearranges each filter of a four-bit weight as bytes, which vectors can do. False if the copy
/// does not consist of such small blocks.
static bool copyNibbleBlocks(const uint8_t *in, uint8_t *out, const Loops &loops, int64_t offset,
                             int64_t targetOffset) {
  if (loops.size() < 3)
    return false;
  Loop outer = loops.front();
  Loops inner(llvm::drop_begin(loops));
  int64_t size = 1;
  for (Loop loop : inner)
    size *= loop.count;
  bool isByteAligned = (size | offset | targetOffset | outer.from | outer.to) % 2 == 0;
  if (!isByteAligned || size < 256 || size > 1 << 20 || !coversBlock(inner, &Loop::from) ||
      !coversBlock(inner, &Loop::to))
    return false;
  std::vector<uint16_t> spread(size / 2);
  std::vector<uint16_t> moved(size / 2);
  ByteCopy<1> copy{reinterpret_cast<uint8_t *>(spread.data()),
                   reinterpret_cast<uint8_t *>(moved.data())};
  iterate({outer}, offset, targetOffset, [&](int64_t from, int64_t to) {
    std::transform(in + from / 2, in + (from + size) / 2, spread.begin(),
                   [](uint8_t pair) { return (pair | pair << 4) & 0x0F0F; });
    copy.run(inner, 0, 0);
    std::ranges::transform(moved, out + to / 2,
                           [](uint16_t pair) { return uint8_t(pair | pair >> 4); });
  });
  return true;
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
  auto copyPacked = [&](auto move) {
    Plane plane(loops);
    iterate(loops, offset, targetOffset,
            [&](int64_t from, int64_t to) { plane.visit(from, to, scalarTile, move); });
  };
  switch (bitWidth(element)) {
  case 4:
    if (copyNibbleBlocks(in, out, loops, offset, targetOffset))
      break;
    copyPacked([=](uint64_t from, uint64_t to) {
      out[to / 2] |= (in[from / 2] >> from % 2 * 4 & 15) << to % 2 * 4;
    });
    break;
  case 8:
    ByteCopy<1>{in, out}.run(loops, offset, targetOffset);
    break;
  case 16:
    ByteCopy<2>{in, out}.run(loops, offset, targetOffset);
    break;
  case 32:
    ByteCopy<4>{in, out}.run(loops, offset, targetOffset);
    break;
  case 64:
    ByteCopy<8>{in, out}.run(loops, offset, targetOffset);
    break;
  case 128:
    ByteCopy<16>{in, out}.run(loops, offset, targetOffset);
    break;
  default:
    copyPacked([=](int64_t from, int64_t to) {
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
