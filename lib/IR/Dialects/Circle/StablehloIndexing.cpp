// StableHLO's gather and scatter move a window for each index vector. Here both work on the
// flattened operand, with positions laid out as [batch..., window...].

#include "Circle/Stablehlo.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Placement.h"

using namespace mg;
using namespace mg::circle;

namespace {

class Windows {
public:
  /// \p startAxes are the operand's axes that an index vector refers to, and \p collapsedAxes those
  /// that the window lacks. \p windowPlaces are where the window's axes are among those of the
  /// gathered or scattered values.
  Windows(OpReader &op, OnnxBuilder &b, StringRef startAxes, StringRef collapsedAxes,
          StringRef windowPlaces);

  /// The row-major position of each cell, given the window's \p sizes on every axis of the operand.
  /// A window that sticks out is moved inside if \p clamps, and otherwise has -1 for those cells.
  Value *positions(ArrayRef<int64_t> sizes, bool clamps) const;

  Value *operand;
  /// The operand's axes that the window has.
  Ints windowAxes;
  /// For each axis of the positions, its place among the axes of the values.
  Ints places;

private:
  OnnxBuilder &b;
  /// [batch..., index vector].
  Value *indices;
  Ints startAxes;
};

} // namespace

Windows::Windows(OpReader &op, OnnxBuilder &b, StringRef startAxes, StringRef collapsedAxes,
                 StringRef windowPlaces)
    : operand(op.operand("operand")), b(b), indices(op.indices("indices")),
      startAxes(op.integers(startAxes)) {
  int64_t vectorAxis = op.integer("index_vector_dim");
  if (vectorAxis == b.rankOf(indices))
    indices = b.unsqueeze(indices, {vectorAxis});
  Ints order = remainingAxes(b, indices->rank(), {vectorAxis});
  size_t batchRank = order.size();
  order.push_back(vectorAxis);
  indices = b.transpose(indices, order);
  if (provablyDiffer(indices->dim(-1), int64_t(this->startAxes.size())))
    b.fail(Fault::Shape, "an index has {} numbers, but {} has {}", indices->dim(-1), startAxes,
           this->startAxes.size());

  remainingAxes(b, b.rankOf(operand), {this->startAxes});
  windowAxes = remainingAxes(b, operand->rank(), {op.integers(collapsedAxes)});
  Ints window = op.integers(windowPlaces, windowAxes.size());
  places = remainingAxes(b, int64_t(batchRank + window.size()), {window});
  llvm::append_range(places, window);
}

Value *Windows::positions(ArrayRef<int64_t> sizes, bool clamps) const {
  auto windowRank = int64_t(windowAxes.size());
  Ints trailing = axisRange(-windowRank, 0);
  Value *zero = b.integer(0);
  Value *position = b.unsqueeze(
      b.fill(ElementType::I64, 0, b.extents(indices, 0, indices->rank() - 1)), trailing);
  Value *isInside = nullptr;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    Value *extent = b.squeeze(b.extent(operand, int64_t(axis)), {0});
    Value *coordinate = zero;
    const auto *start = llvm::find(startAxes, int64_t(axis));
    if (start != startAxes.end()) {
      coordinate = b.op("Gather", {indices, b.integer(start - startAxes.begin())}, {{"axis", -1}});
      if (clamps)
        coordinate = b.op("Max", {b.op("Min", {coordinate, b.sub(extent, b.integer(size))}), zero});
      coordinate = b.unsqueeze(coordinate, trailing);
    }
    if (const auto *place = llvm::find(windowAxes, int64_t(axis)); place != windowAxes.end())
      coordinate = b.add(coordinate, alongAxis(b, countUpTo(b, b.integer(size)),
                                               place - windowAxes.begin(), windowRank));
    if (!clamps && start != startAxes.end()) {
      Value *fits = b.op(
          "And", {b.op("GreaterOrEqual", {coordinate, zero}), b.op("Less", {coordinate, extent})});
      isInside = isInside ? b.op("And", {isInside, fits}) : fits;
    }
    position = b.add(b.mul(position, extent), coordinate);
  }
  return isInside ? b.op("Where", {isInside, position, b.integer(-1)}) : position;
}

static void checkWindow(OnnxBuilder &b, const Value *operand, ArrayRef<int64_t> sizes) {
  for (auto [size, extent] : llvm::zip(sizes, operand->dims()))
    if (size < 0 || size > extent.valueOr(INT64_MAX))
      b.fail(Fault::Shape, "a window of shape {} does not fit in {}", sizes, operand->type());
}

namespace mg::circle {

Values decodeStablehloGather(OpReader &op, OnnxBuilder &b) {
  Windows windows(op, b, "start_index_map", "collapsed_slice_dims", "offset_dims");
  Ints sizes = op.integers("slice_sizes", b.rankOf(windows.operand));
  checkWindow(b, windows.operand, sizes);
  if (b.failed())
    return {};
  Value *cells = b.op("Gather", {b.reshape(windows.operand, {-1}), windows.positions(sizes, true)});
  return {transposeBack(b, cells, windows.places)};
}

Values decodeStablehloScatter(OpReader &op, OnnxBuilder &b) {
  if (op.numResults() != 1) {
    b.fail(Fault::Unsupported, "it scatters into several operands at once");
    return {};
  }
  Windows windows(op, b, "scatter_dims_to_operand_dims", "inserted_window_dims",
                  "update_window_dims");
  Value *operand = windows.operand;
  Value *updates =
      b.transpose(op.operand("updates", int64_t(windows.places.size())), windows.places);
  if (b.failed())
    return {};
  Ints sizes(operand->rank(), 1);
  for (auto [axis, extent] :
       llvm::zip(windows.windowAxes, updates->dims().take_back(windows.windowAxes.size())))
    sizes[axis] = b.requireStatic(extent, "the size of the window");
  checkWindow(b, operand, sizes);
  Value *positions = windows.positions(sizes, false);
  checkShape(b, updates, "the updates", positions->dims());
  std::optional<Combiner> combiner =
      combinerOf(*op.attribute("update_computation_subgraph_index").graph());
  if (!combiner) {
    b.inexpressible("ONNX cannot scatter with its update computation");
    return {operand};
  }
  ElementType element =
      operand->element() == ElementType::Bool ? ElementType::I32 : operand->element();
  auto flatten = [&](Value *value) { return b.cast(b.reshape(value, {-1}), element); };
  Value *result =
      scatterRows(b, flatten(operand), b.reshape(positions, {-1}), flatten(updates), *combiner);
  return {b.reshape(b.cast(result, operand->element()), b.shapeOf(operand))};
}

} // namespace mg::circle
