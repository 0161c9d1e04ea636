"""StableHLO operators, against LiteRT where it has a kernel and otherwise against NumPy."""

import numpy as np

from support.lite import options
from support.lite_calls import check, drawn


def emit(d, inputs, dtype=None, count=1, **fields):
    table = d.name.title().replace("_", "")
    name, d.name = d.name, f"STABLEHLO_{d.name}"
    d.emit(
        inputs, options(f"Stablehlo{table}", **fields) if fields else None, dtype=dtype, count=count
    )
    d.name = name


def combiner(d, name, dtype=None):
    """The index of a subgraph that applies one operator. None keeps the second input."""
    body, dtype = d.model.subgraph("body"), dtype or d.dtype
    pair = [body.input([], dtype), body.input([], dtype)]
    body.outputs(body.op(f"STABLEHLO_{name}", pair, dtype, shape=[]) if name else pair[1])
    return body.index


def comparison(direction):
    code = ["EQ", "NE", "GE", "GT", "LE", "LT"].index(direction)
    return options("StablehloCompare", comparison_direction=code)


FUNCTIONS = {
    "ABS": np.abs,
    "CBRT": np.cbrt,
    "COSINE": np.cos,
    "EXPONENTIAL": np.exp,
    "FLOOR": np.floor,
    "LOG": np.log,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "NEGATE": np.negative,
    "RSQRT": lambda x: x**-0.5,
    "TANH": np.tanh,
    "ADD": np.add,
    "DIVIDE": np.divide,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "MULTIPLY": np.multiply,
    "POWER": np.power,
    "REMAINDER": np.fmod,
    "SUBTRACT": np.subtract,
}


@drawn(" ".join(FUNCTIONS), count=1)
def test_elementwise(tools, d):
    function, low = FUNCTIONS[d.name], 0.1 if d.name in ("LOG", "RSQRT", "POWER") else -4
    emit(d, [d.input([2, 5], low) for _ in range(getattr(function, "nin", 1))])
    check(tools, d, [function(*d.feeds)])


@drawn("AND OR SHIFT_LEFT", "i1 i4 u4", count=1)
def test_bits(tools, d):
    amounts = np.array([0, 1, 7, 8, 31, 32, 64, 100]).astype(d.dtype)
    emit(d, [d.input([8], -100, 100), d.feed(amounts)])
    function = {"AND": np.bitwise_and, "OR": np.bitwise_or, "SHIFT_LEFT": np.left_shift}[d.name]
    check(tools, d, [function(*d.feeds)])


@drawn("CLAMP", count=1)
def test_compare_select_convert(tools, d):
    graph, x, y = d.graph, d.input([6]), d.input([6])
    less = graph.op("STABLEHLO_COMPARE", [x, y], "?", comparison("LT"))
    clamped = graph.op("STABLEHLO_CLAMP", [graph.const(-1.0), y, graph.const(2.0)])
    chosen = graph.op("STABLEHLO_SELECT", [less, x, clamped])
    graph.outputs(graph.op("STABLEHLO_CONVERT", [chosen], "i4"))
    x, y = d.feeds
    check(tools, d, [np.where(x < y, x, np.clip(y, -1, 2)).astype("i4")])


@drawn("BROADCAST_IN_DIM IOTA RESHAPE TRANSPOSE CONCATENATE SLICE DYNAMIC_SLICE", count=1)
def test_shapes(tools, d):
    x = d.input([3, 4], dynamic=[])
    values = d.feeds[0]
    inputs, fields, expected = {
        "BROADCAST_IN_DIM": (
            [x],
            {"broadcast_dimensions": [2, 0]},
            np.broadcast_to(values.T[:, None], [4, 2, 3]),
        ),
        "IOTA": ([], {"iota_dimension": 1}, np.indices([2, 3, 2], "f4")[1]),
        "RESHAPE": ([x], {}, values.reshape(2, 6)),
        "TRANSPOSE": ([x], {"permutation": [1, 0]}, values.T),
        "CONCATENATE": ([x, x], {"dimension": 1}, np.tile(values, 2)),
        "SLICE": (
            [x],
            {"start_indices": [1, 0], "limit_indices": [3, 4], "strides": [1, 3]},
            values[1:, ::3],
        ),
        "DYNAMIC_SLICE": ([x, d.const(-1), d.const(3)], {"slice_sizes": [2, 2]}, values[:2, 2:]),
    }[d.name]
    emit(d, inputs, **fields)
    check(tools, d, [expected], static=True)


@drawn("DYNAMIC_UPDATE_SLICE", count=1)
def test_dynamic_update_slice(tools, d):
    emit(d, [d.input([3, 4]), d.input([2, 2]), d.feed(np.int64(5)), d.feed(np.int64(1))])
    expected = d.feeds[0].copy()
    expected[1:, 1:3] = d.feeds[1]
    check(tools, d, [expected])


@drawn("PAD", "f4 i4", count=3)
def test_pad(tools, d):
    shape = d.ints(3, 5, d.int(1, 3))
    edges = {f"edge_padding_{side}": d.ints(-1, 2, len(shape)) for side in ("low", "high")}
    emit(d, [d.input(shape), d.input([])], interior_padding=d.ints(0, 2, len(shape)), **edges)
    check(tools, d)


@drawn("DOT_GENERAL", count=4)
def test_dot_general(tools, d):
    sizes = dict(zip("bcklmn", d.ints(1, 4, 6), strict=True))
    batch, inner, rows, columns = "bc"[: d.int(0, 2)], "kl"[: d.int(0, 2)], "m", "n"[: d.int(0, 1)]
    sides = {
        side: "".join(d.rng.permutation(list(batch + inner + own)))
        for side, own in (("lhs", rows), ("rhs", columns))
    }
    fields = {
        f"{side}_{role}_dimensions": [axes.index(axis) for axis in letters]
        for side, axes in sides.items()
        for role, letters in (("batching", batch), ("contracting", inner))
    }
    emit(d, [d.input([sizes[axis] for axis in axes]) for axes in sides.values()], **fields)
    check(tools, d, [np.einsum(f"{','.join(sides.values())}->{batch}{rows}{columns}", *d.feeds)])


@drawn("CONVOLUTION", count=6)
def test_convolution(tools, d):
    stride, spread, dilation, flips = *d.ints(1, 2, 3), d.chance()
    low, high = d.ints(-1, 2, 2)
    feature_groups, batch_groups = d.pick((1, 1), (2, 1), (1, 2))
    emit(
        d,
        [d.input([2, 8, 2 * feature_groups], dynamic=[1]), d.input([3, 2, 4], dynamic=[])],
        window_strides=[stride],
        padding=[low, high],
        lhs_dilation=[spread],
        rhs_dilation=[dilation],
        window_reversal=[flips],
        input_feature_dimension=2,
        input_spatial_dimensions=[1],
        kernel_input_feature_dimension=1,
        kernel_output_feature_dimension=2,
        kernel_spatial_dimensions=[0],
        output_batch_dimension=1,
        output_feature_dimension=2,
        output_spatial_dimensions=[0],
        feature_group_count=feature_groups,
        batch_group_count=batch_groups,
    )
    x, kernel = d.feeds
    wide = np.zeros([2, 7 * spread + 5, x.shape[2]], "f4")
    wide[:, 2:-2:spread] = x
    wide = wide[:, 2 - low : wide.shape[1] - 2 + high]
    windows = np.lib.stride_tricks.sliding_window_view(wide, 2 * dilation + 1, 1)
    windows = windows[:, ::stride, :, ::dilation][..., :: -1 if flips else 1]
    groups = feature_groups * batch_groups
    pieces = zip(
        np.split(windows, groups, 0 if batch_groups > 1 else 2),
        np.split(kernel, groups, 2),
        strict=True,
    )
    check(tools, d, [np.concatenate([np.einsum("bpik,kio->pbo", *pair) for pair in pieces], 2)])


@drawn("REDUCE", "f4 i4")
def test_reduce(tools, d):
    name, axes = d.pick("ADD", "MULTIPLY", "MINIMUM", "MAXIMUM"), d.pick([0], [2, 1], [0, 1, 2])
    operands = [d.input([2, 3, 2], -2, 2), d.const(1, d.dtype)]
    emit(d, operands, dimensions=axes, body_subgraph_index=combiner(d, name))
    check(tools, d, [FUNCTIONS[name].reduce(d.feeds[0], tuple(axes), d.dtype, initial=1)])


@drawn("REDUCE", count=1)
def test_reduce_with_a_body_of_its_own(tools, d):
    body = d.model.subgraph("argmax")
    best, best_index, value, index = (body.input([], kind) for kind in ["f4", "i4"] * 2)
    wins = body.op("STABLEHLO_COMPARE", [value, best], "?", comparison("GT"), shape=[])
    body.outputs(
        body.op("STABLEHLO_SELECT", [wins, value, best], shape=[]),
        body.op("STABLEHLO_SELECT", [wins, index, best_index], "i4", shape=[]),
    )
    operands = [
        d.input([2, 5, 3]),
        d.const(np.indices([2, 5, 3])[1]),
        d.const(-9, "f4"),
        d.const(0),
    ]
    d.graph.outputs(d.graph.tensor(), d.graph.tensor(None, "i4"))
    table = options("StablehloReduce", dimensions=[1], body_subgraph_index=body.index)
    d.graph.node("STABLEHLO_REDUCE", operands, d.graph.table.outputs, table)
    check(tools, d, [d.feeds[0].max(1), d.feeds[0].argmax(1).astype("i4")])


@drawn("REDUCE_WINDOW", "f4 i4", count=3)
def test_reduce_window(tools, d):
    rank = d.int(1, 3)
    emit(
        d,
        [d.input(d.ints(5, 7, rank)), d.input([])],
        window_dimensions=d.ints(1, 2, rank),
        window_strides=d.ints(1, 3, rank),
        base_dilations=d.ints(1, 2, rank),
        window_dilations=d.ints(1, 2, rank),
        padding=d.ints(-1, 2, 2 * rank),
        body_subgraph_index=combiner(d, d.pick("ADD", "MULTIPLY", "MINIMUM", "MAXIMUM")),
    )
    check(tools, d)


@drawn("REDUCE_WINDOW", "f4 i4")
def test_native_reduce_window(tools, d):
    window = [d.const(d.ints(1, 2, 2), "i8") for _ in range(3)]
    table = options("ReduceWindow", reduce_function=d.int(1, 4))
    d.emit([d.input([5, 6]), d.input([]), *window], table)
    check(tools, d)


@drawn("SORT", count=4)
def test_sort(tools, d):
    comparator, descends, axis = d.model.subgraph("comparator"), d.chance(), d.int(0, 1)
    pair = [comparator.input([]) for _ in range(4)][:2]
    table = comparison("GT" if descends else "LT")
    comparator.outputs(comparator.op("STABLEHLO_COMPARE", pair, "?", table, shape=[]))
    operands = [d.feed(np.round(d.values([5, 6]))), d.input([5, 6])]
    emit(d, operands, count=2, dimension=axis, comparator_subgraph_index=comparator.index)
    order = np.argsort(-d.feeds[0] if descends else d.feeds[0], axis, kind="stable")
    check(tools, d, [np.take_along_axis(values, order, axis) for values in d.feeds])


@drawn("RNG_BIT_GENERATOR", "u4 i4 u8 i8", count=3)
def test_random_bits(tools, d):
    algorithm = d.int(0, 2)
    state = d.rng.integers(0, 2**64, 2 if algorithm == 2 else d.int(2, 3), "u8")
    state[1] = d.pick(state[1], 2**32 - 2, 2**64 - 2)
    d.graph.outputs(d.graph.tensor(state.shape, "u8"), d.graph.tensor(d.shape(1, 3), d.dtype))
    table = options("StablehloRngBitGenerator", algorithm=algorithm)
    d.graph.node(f"STABLEHLO_{d.name}", [d.feed(state)], d.graph.table.outputs, table)
    check(tools, d, static=True)


def windows(d, shape, sticks_out):
    """Index vectors, the axes that they refer to, the window, and its places among the values."""
    axes = d.rng.permutation(len(shape))[: d.int(1, len(shape))].tolist()
    sizes = [d.int(1, extent - 1) for extent in shape]
    dropped = [axis for axis, size in enumerate(sizes) if size == 1 and d.chance()]
    batch, kept = d.ints(2, 3, d.int(1, 2)), len(shape) - len(dropped)
    places = sorted(d.rng.permutation(len(batch) + kept)[:kept].tolist())
    vector_axis = d.int(0, len(batch))
    highs = [shape[axis] - sizes[axis] + (3 if sticks_out else 1) for axis in axes]
    indices = np.moveaxis(d.rng.integers(0, highs, [*batch, len(axes)]), -1, vector_axis)
    return indices, vector_axis, axes, sizes, dropped, places


@drawn("GATHER", count=8)
def test_gather(tools, d):
    shape = d.ints(3, 5, d.int(1, 3))
    indices, vector_axis, axes, sizes, dropped, places = windows(d, shape, True)
    emit(
        d,
        [d.input(shape), d.either(np.ascontiguousarray(indices), "i8")],
        offset_dims=places,
        collapsed_slice_dims=dropped,
        start_index_map=axes,
        index_vector_dim=vector_axis,
        slice_sizes=sizes,
    )
    starts = np.moveaxis(indices, vector_axis, -1)
    slices = [
        d.feeds[0][block(shape, sizes, axes, start)] for start in starts.reshape(-1, len(axes))
    ]
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    expected = np.reshape(slices, [*starts.shape[:-1], *kept])
    check(tools, d, [np.moveaxis(expected, range(-len(kept), 0), places)])


def block(shape, sizes, axes, start):
    corner = np.zeros(len(shape), int)
    corner[axes] = start
    corner = np.clip(corner, 0, np.subtract(shape, sizes))
    return tuple(map(slice, corner, corner + sizes))


@drawn("SCATTER", count=8)
def test_scatter(tools, d):
    shape, name = d.ints(3, 5, d.int(1, 3)), d.pick("ADD", "MULTIPLY", "MAXIMUM", None)
    indices, vector_axis, axes, sizes, dropped, places = windows(d, shape, False)
    starts = np.moveaxis(indices, vector_axis, -1)
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    updates = d.values([*starts.shape[:-1], *kept])
    placed = np.ascontiguousarray(np.moveaxis(updates, range(-len(kept), 0), places))
    emit(
        d,
        [d.input(shape), d.either(np.ascontiguousarray(indices), "i8"), d.feed(placed)],
        update_window_dims=places,
        inserted_window_dims=dropped,
        scatter_dims_to_operand_dims=axes,
        index_vector_dim=vector_axis,
        update_computation_subgraph_index=combiner(d, name),
    )
    expected, combine = d.feeds[0].copy(), FUNCTIONS.get(name, lambda _, new: new)
    for start, update in zip(
        starts.reshape(-1, len(axes)), updates.reshape(-1, *sizes), strict=True
    ):
        cells = block(shape, sizes, axes, start)
        expected[cells] = combine(expected[cells], update)
    check(tools, d, [expected])
