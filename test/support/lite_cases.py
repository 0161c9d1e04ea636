"""For each ordinary TFLite operator, how to draw a random model that holds it."""

import numpy as np

from support.lite import Model, Quant, options, type_code

#: The kinds q8, qu8 and q16 are quantised. Others are NumPy's names.
STORED = {"q8": "i1", "qu8": "u1", "q16": "i2"}
CASES = {}


def case(names, kinds):
    def register(function):
        CASES.update({name: (function, kinds.split()) for name in names.split()})
        return function

    return register


class Draw:
    def __init__(self, rng, name, kind):
        self.rng, self.name, self.kind = rng, name, kind
        self.dtype = np.dtype(STORED.get(kind, kind))
        self.model = Model()
        self.graph = self.model.main
        self.feeds, self.dynamic_axes = [], {}
        #: The quantisation of operands, and of results that only hold their cells.
        self.quant = self.grid(4)
        self.reference, self.steps = True, 0

    def chance(self):
        return bool(self.rng.integers(2))

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def shape(self, low=1, high=4):
        return self.ints(1, 5, self.int(low, high))

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def grid(self, bound, kind=None):
        """A quantisation that covers about -bound to bound. None for a kind that has none."""
        kind = kind or self.kind
        if kind not in STORED:
            return None
        scale = bound * self.rng.uniform(1, 1.3) / np.iinfo(STORED[kind]).max
        if kind == "qu8":
            return Quant(2 * scale, self.int(118, 138))
        return Quant(scale, self.int(-10, 10) if kind == "q8" else 0)

    def values(self, shape, low=-4, high=4, quant=None):
        real = self.rng.uniform(low, high, shape)
        if quant := quant or self.quant:
            limits = np.iinfo(self.dtype)
            real = np.clip(np.round(real / quant.scale) + quant.zero_point, limits.min, limits.max)
        elif self.dtype.kind in "bu":
            real = real > 0 if self.dtype.kind == "b" else np.abs(real)
        return np.asarray(real).astype(self.dtype)

    def feed(self, array, quant=None, dynamic=()):
        self.feeds.append(np.asarray(array))
        index = self.graph.input(np.shape(array), self.feeds[-1].dtype, quant)
        self.dynamic_axes[index] = dynamic
        return index

    def input(self, shape, low=-4, high=4, *, quant=None, dynamic=None):
        axes = range(len(shape)) if dynamic is None else dynamic
        return self.feed(self.values(shape, low, high, quant), quant or self.quant, axes)

    def image(self, spatial, channels):
        shape = [self.int(1, 2), *spatial, channels]
        return self.input(shape, dynamic=range(len(shape) - 1)), shape

    def const(self, value, dtype="i4"):
        return self.graph.const(value, dtype)

    def either(self, value, dtype="i4"):
        """A constant or an input."""
        return self.const(value, dtype) if self.chance() else self.feed(np.asarray(value, dtype))

    def emit(self, inputs, table=None, *, dtype=None, quant=None, count=1):
        """A result that has its own quantisation may be off by the kernel's rounding."""
        if quant:
            self.steps = max(self.steps, 40 if self.kind == "q16" else 2)
        quant = quant or (None if dtype else self.quant)
        results = [self.graph.tensor(None, dtype or self.dtype, quant) for _ in range(count)]
        self.graph.node(self.name, inputs, results, table)
        self.graph.outputs(*results)

    def broadcast_shapes(self, count=2):
        full = self.shape(0, 4)
        tails = [full[self.int(0, len(full)) if self.chance() else 0 :] for _ in range(count)]
        return [[self.pick(extent, extent, 1) for extent in tail] for tail in tails]

    def fixed_output(self, low):
        """What the kernels demand of a result from `low`, which is 0 or -1, to 1."""
        if self.kind == "q16":
            return Quant(1 / 32768)
        middle = {"q8": 0, "qu8": 128}.get(self.kind)
        if middle is None:
            return None
        return Quant(1 / 256, middle - 128) if low == 0 else Quant(1 / 128, middle)

    def weights(self, shape, axis, *, bias=True):
        """A filter and its bias."""
        count = shape[axis]
        if not self.quant:
            values = self.rng.normal(size=shape).astype("f4")
            offsets = self.const(self.rng.normal(size=count), "f4") if bias else None
            return self.either(values, "f4"), offsets
        if self.kind == "qu8":
            quant, values = Quant(0.004, self.int(120, 135)), self.rng.integers(0, 256, shape)
        else:
            quant = Quant(self.rng.uniform(0.002, 0.005, self.pick(1, count)), 0, axis)
            values = self.rng.integers(-127, 128, shape)
        weights = self.graph.const(values, "u1" if self.kind == "qu8" else "i1", quant)
        steps = self.rng.integers(-3000, 3000, count)
        scale = Quant(np.asarray(quant.scale) * self.quant.scale)
        dtype = "i8" if self.kind == "q16" else "i4"
        return weights, self.graph.const(steps, dtype, scale) if bias else None

    def window(self, axes="hw", *, dilated=False):
        fields = {"padding": self.int(0, 1), "fused_activation_function": self.int(0, 3)}
        fields |= {f"stride_{axis}": self.int(1, 3) for axis in axes}
        return fields | {f"dilation_{axis}_factor": self.int(1, 2) for axis in axes if dilated}


# Element-wise operators.


@case("CEIL FLOOR COS SIN ELU NEG SQUARE SIGN", "f4")
@case("ABS RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", "f4 q8")
def _(d):
    d.emit([d.input(d.shape(0, 5), -8, 8)], quant=d.grid(5))


@case("ROUND", "f4")
def _(d):
    d.emit([d.feed(np.round(d.values(d.shape()) * 2) / 2)])


@case("EXP", "f4 q8")
@case("LOG SQRT RSQRT", "f4")
def _(d):
    d.emit([d.input(d.shape(), 0.2, 2)], quant=d.grid(8))


@case("LOGISTIC TANH", "f4 q8 qu8 q16")
def _(d):
    d.emit([d.input(d.shape())], quant=d.fixed_output(0 if d.name == "LOGISTIC" else -1))


@case("GELU LEAKY_RELU", "f4 q8")
def _(d):
    gelu = options("Gelu", approximate=d.chance())
    table = gelu if d.name == "GELU" else options("LeakyRelu", alpha=d.pick(0, 0.1, 1.5))
    d.emit([d.input(d.shape())], table, quant=d.grid(6))


@case("ADD SUB MUL", "f4 i4 i8 q8 qu8 q16")
@case("DIV", "f4 i4")
def _(d):
    left, right = d.broadcast_shapes()
    table = options(d.name.capitalize(), fused_activation_function=d.int(0, 3))
    y = d.input(right, *d.pick((1, 4), (-4, -1)), quant=d.grid(3))
    d.emit([d.input(left, -9, 9), y], table, quant=d.grid(12))


@case("FLOOR_DIV FLOOR_MOD", "f4 i4 i2")
@case("MAXIMUM MINIMUM", "f4 i4 i8 q8 q16")
@case("PRELU ATAN2", "f4")
@case("SQUARED_DIFFERENCE", "f4 i4")
def _(d):
    left, right = [d.shape()] * 2 if d.name == "ATAN2" else d.broadcast_shapes()
    x = d.input(np.broadcast_shapes(left, right) if d.name == "PRELU" else left, -9, 9)
    d.emit([x, d.input(right, *d.pick((1, 4), (-4, -1)))])


@case("POW", "f4 i4")
def _(d):
    left, right = d.broadcast_shapes()
    d.emit([d.input(left, 1, 4), d.input(right, 1, 4)])


@case("BITWISE_XOR RIGHT_SHIFT", "i1 u1 i2 i4 u4")
def _(d):
    left, right = d.broadcast_shapes()
    d.emit([d.input(left, -120, 120), d.input(right, -2, d.pick(7, 40))])


@case("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", "f4 i8 q8")
@case("LOGICAL_AND LOGICAL_OR", "?")
def _(d):
    d.emit([d.input(shape, -2, 2) for shape in d.broadcast_shapes()], dtype="?")


@case("LOGICAL_NOT", "?")
@case("ZEROS_LIKE", "f4 i8")
def _(d):
    d.emit([d.input(d.shape(0, 4))])


@case("ADD_N", "f4 i4")
def _(d):
    shape = d.shape()
    d.emit([d.input(shape) for _ in range(d.int(2, 4))])


@case("SELECT SELECT_V2", "f4 i4 q8 q16 ?")
def _(d):
    shape = [2, *d.shape(0, 3)]
    rows = [d.pick(shape, shape[:1], []), shape, shape]
    condition, x, y = rows if d.name == "SELECT" else d.broadcast_shapes(3)
    # LiteRT does not resize the result if it has one cell.
    condition = condition if np.prod([*condition, *x, *y]) > 1 else [2]
    d.emit([d.feed(np.asarray(d.rng.random(condition) < 0.5)), d.input(x), d.input(y)])


@case("CAST", "f4 i4 i8 u1 ?")
def _(d):
    target = d.pick("f4", "i4", "i8", "i2", "?")
    d.emit([d.input(d.shape())], dtype=target)


@case("QUANTIZE", "f4 q8 qu8")
def _(d):
    target = d.pick("q8", "qu8")
    d.emit([d.input(d.shape())], dtype=STORED[target], quant=d.grid(3, target))


@case("DEQUANTIZE", "f2 q8 qu8 q16")
def _(d):
    d.emit([d.input(d.shape())], dtype="f4")


@case("FAKE_QUANT", "f4")
def _(d):
    low, high = d.rng.uniform(-3, 0.5), d.rng.uniform(1, 3)
    d.emit([d.input(d.shape())], options("FakeQuant", min=low, max=high, num_bits=d.int(2, 8)))


# Layers.


@case("CONV_2D", "f4 q8 qu8 q16")
def _(d):
    groups, depth = d.pick(1, 1, 2), d.int(1, 3)
    x, _ = d.image(d.ints(5, 9, 2), groups * depth)
    weights = d.weights([groups * d.int(1, 3), *d.ints(1, 3, 2), depth], 0)
    d.emit([x, *weights], options("Conv2D", **d.window(dilated=True)), quant=d.grid(8))


@case("DEPTHWISE_CONV_2D", "f4 q8 qu8 q16")
def _(d):
    channels, multiplier = d.int(1, 4), d.int(1, 3)
    x, _ = d.image(d.ints(5, 9, 2), channels)
    weights = d.weights([1, *d.ints(1, 3, 2), channels * multiplier], 3)
    table = options("DepthwiseConv2D", depth_multiplier=multiplier, **d.window(dilated=True))
    d.emit([x, *weights], table, quant=d.grid(8))


@case("CONV_3D", "f4")
def _(d):
    x, shape = d.image(d.ints(5, 7, 3), d.int(1, 3))
    weights = d.weights([*d.ints(1, 3, 3), shape[-1], d.int(1, 3)], 4)
    d.emit([x, *weights], options("Conv3D", **d.window("dhw", dilated=True)))


@case("TRANSPOSE_CONV", "f4 q8 q16")
@case("CONV_3D_TRANSPOSE", "f4")
def _(d):
    axes = "hw" if d.name == "TRANSPOSE_CONV" else "dhw"
    window = d.window(axes, dilated=len(axes) == 3)
    kernel, result, channels = d.ints(1, 3, len(axes)), d.ints(5, 8, len(axes)), d.ints(1, 3, 2)
    spatial = []
    for axis, taps, extent in zip(axes, kernel, result, strict=True):
        lost = (taps - 1) * window.get(f"dilation_{axis}_factor", 1) * window["padding"]
        spatial.append(-((lost - extent) // window[f"stride_{axis}"]))
    x, shape = d.image(spatial, channels[1])
    if len(axes) == 2:
        weights, bias = d.weights([channels[0], *kernel, channels[1]], 0, bias=d.chance())
    else:
        weights, bias = d.weights([*kernel, *channels], 3, bias=d.chance())
    inputs = [d.either([shape[0], *result, channels[0]]), weights, x]
    table = options("TransposeConv" if len(axes) == 2 else "Conv3D", **window)
    d.emit(inputs if bias is None else [*inputs, bias], table, quant=d.grid(8))


@case("AVERAGE_POOL_2D MAX_POOL_2D", "f4 q8 qu8 q16")
@case("L2_POOL_2D", "f4")
def _(d):
    x, _ = d.image(d.ints(4, 9, 2), d.int(1, 3))
    table = options("Pool2D", filter_height=d.int(1, 4), filter_width=d.int(1, 4), **d.window())
    d.steps = 1
    d.emit([x], table)


@case("FULLY_CONNECTED", "f4 q8 qu8 q16")
def _(d):
    shape, keep = d.shape(2, 4), d.chance()
    depth = shape[-1] if keep or d.chance() else shape[-1] * shape[-2]
    x = d.input(shape, dynamic=[0])
    weights = d.weights([d.int(1, 5), depth], 0, bias=d.chance())
    table = options("FullyConnected", keep_num_dims=keep, fused_activation_function=d.int(0, 3))
    d.emit([x, *weights], table, quant=d.grid(8))


@case("BATCH_MATMUL", "f4 q8 q16")
def _(d):
    rows, depth, columns = d.ints(1, 4, 3)
    adjoint = d.chance(), d.chance()
    left = [depth, rows] if adjoint[0] else [rows, depth]
    right = [columns, depth] if adjoint[1] else [depth, columns]
    batches = [shape[-3:] for shape in d.broadcast_shapes()]
    inputs = [d.input(batches[0] + left), d.input(batches[1] + right)]
    d.emit(inputs, options("BatchMatMul", adj_x=adjoint[0], adj_y=adjoint[1]), quant=d.grid(30))


@case("SOFTMAX", "f4 q8 qu8")
def _(d):
    table = options("Softmax", beta=d.pick(1, 0.5, 2))
    d.emit([d.input(d.shape())], table, quant=d.fixed_output(0))


@case("LOG_SOFTMAX", "f4 q8")
def _(d):
    d.emit([d.input(d.shape())], quant=d.quant and Quant(16 / 256, 127))


@case("L2_NORMALIZATION", "f4 q8")
def _(d):
    d.emit([d.input(d.shape(), 0.5, 4)], options("L2Norm"), quant=d.fixed_output(-1))


@case("LOCAL_RESPONSE_NORMALIZATION", "f4")
def _(d):
    x, _ = d.image(d.ints(1, 3, 2), d.int(1, 7))
    fields = {"radius": d.int(0, 3), "bias": d.pick(1, 2), "alpha": 0.3, "beta": d.pick(0.5, 0.8)}
    d.reference = False  # The reference kernel's window is one channel short.
    d.emit([x], options("LocalResponseNormalization", **fields))


@case("MEAN", "f4 i4 q8 qu8 q16")
@case("SUM REDUCE_PROD", "f4 i4 i8")
@case("REDUCE_MAX REDUCE_MIN", "f4 i8 q8")
@case("REDUCE_ANY REDUCE_ALL", "?")
def _(d):
    shape = d.ints(1, 3, d.int(1, 4))
    axes = [d.axis(len(shape)) for _ in range(d.int(1, 3))]
    if len(shape) == 4 and d.chance():
        axes = [1, 2]
    x = d.input(shape, -2, 2)
    table = options("Reducer", keep_dims=d.chance())
    d.emit([x, d.either(axes)], table, quant=d.grid(3) if d.name == "MEAN" else None)


@case("ARG_MAX ARG_MIN", "f4 i4 q8 ?")
def _(d):
    shape, dtype = d.shape(), d.pick("i4", "i8")
    table = options(d.name.title().replace("_", ""), output_type=type_code(dtype))
    d.emit([d.input(shape), d.either([d.axis(len(shape))])], table, dtype=dtype)


@case("TOPK_V2", "f4 i4 q8")
def _(d):
    shape = d.shape()
    d.emit([d.input(shape), d.either(d.int(1, shape[-1]))], count=2)
    indices = d.graph[d.graph.table.outputs[1]]
    indices.type, indices.quantization = type_code("i4"), None


@case("CUMSUM", "f4 i4 i8")
def _(d):
    shape = d.shape()
    table = options("Cumsum", exclusive=d.chance(), reverse=d.chance())
    d.emit([d.input(shape), d.either(d.axis(len(shape)))], table)


@case("RESIZE_BILINEAR", "f4 q8 qu8")
@case("RESIZE_NEAREST_NEIGHBOR", "f4 q8 qu8 q16")
def _(d):
    x, _ = d.image(d.ints(1, 7, 2), d.int(1, 3))
    flags = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    d.steps = 2 if d.name == "RESIZE_BILINEAR" else 0
    d.emit([x, d.either(d.ints(1, 12, 2))], options(d.name.title().replace("_", ""), **flags))


# Operators that move cells.

CELLS = "f4 i8 q8"


@case("RESHAPE", CELLS)
def _(d):
    shape = d.shape()
    target = [*d.rng.permutation(shape).tolist(), 1]
    target[d.axis(len(target))] = -1
    if d.chance():
        d.emit([d.input(shape), d.either(target)])
    else:
        d.emit([d.input(shape)], options("Reshape", new_shape=target))


@case("SQUEEZE", CELLS)
def _(d):
    shape = [d.pick(1, 2, 3) for _ in range(d.int(1, 5))]
    axes = [a - d.pick(0, len(shape)) for a, n in enumerate(shape) if n == 1 and d.chance()]
    d.emit([d.input(shape)], options("Squeeze", squeeze_dims=axes))


@case("EXPAND_DIMS", CELLS)
def _(d):
    shape = d.shape(0, 4)
    axis = d.axis(len(shape) + 1)
    d.emit([d.input(shape), d.either(d.pick(axis, [axis]))])


@case("SHAPE RANK", "f4")
def _(d):
    dtype = d.pick("i4", "i8") if d.name == "SHAPE" else "i4"
    table = options("Shape", out_type=type_code(dtype)) if d.name == "SHAPE" else None
    d.emit([d.input(d.shape())], table, dtype=dtype)


@case("FILL", "f4 i8 q8 ?")
def _(d):
    d.emit([d.either(d.shape(), d.pick("i4", "i8")), d.input([])])


@case("RANGE", "f4 i4")
def _(d):
    start, step = d.int(-5, 5), d.pick(1, 2, -3) * (0.5 if d.kind == "f4" else 1)
    d.emit([d.either(value, d.kind) for value in (start, start + step * 4.5, step)])


@case("BROADCAST_TO", CELLS)
def _(d):
    shapes = d.broadcast_shapes()
    d.emit([d.input(shapes[0]), d.either([2, *np.broadcast_shapes(*shapes)], d.pick("i4", "i8"))])
    d.model.table.operatorCodes[0].version = 2


@case("BROADCAST_ARGS", "i4 i8")
def _(d):
    shapes = [np.asarray(shape or [1], d.kind) for shape in d.broadcast_shapes()]
    d.emit([d.feed(shape, dynamic=[0]) for shape in shapes])


@case("TRANSPOSE", CELLS)
def _(d):
    shape = d.shape(1, 5)
    order = [axis - d.pick(0, len(shape)) for axis in d.rng.permutation(len(shape))]
    d.emit([d.input(shape), d.either(order)])


@case("REVERSE_V2", "f4 i8 q16")
def _(d):
    shape = d.shape()
    first = d.int(0, len(shape) - 1)
    d.emit([d.input(shape), d.either(list(range(first, d.int(first + 1, len(shape)))))])


@case("TILE", CELLS)
def _(d):
    shape = d.shape()
    d.emit([d.input(shape), d.either(d.ints(1, 3, len(shape)), d.pick("i4", "i8"))])


@case("PAD PADV2", "f4 i4 q8 qu8 q16")
def _(d):
    shape = d.shape()
    inputs = [d.input(shape), d.either(d.rng.integers(0, 3, (len(shape), 2)), d.pick("i4", "i8"))]
    d.emit(inputs if d.name == "PAD" else [*inputs, d.input(d.pick([], [1]), dynamic=())])


@case("MIRROR_PAD", CELLS)
def _(d):
    shape, mode = d.shape(), d.int(0, 1)
    paddings = [d.ints(0, extent - 1 + mode, 2) for extent in shape]
    d.emit([d.input(shape), d.either(paddings)], options("MirrorPad", mode=mode))


@case("DEPTH_TO_SPACE SPACE_TO_DEPTH", "f4 i4 i8 q8")
def _(d):
    block = d.int(1, 3)
    side, depth = (1, block * block) if d.name == "DEPTH_TO_SPACE" else (block, 1)
    x, _ = d.image([side * n for n in d.ints(1, 3, 2)], depth * d.int(1, 3))
    d.emit([x], options(d.name.title().replace("_", ""), block_size=block))


@case("SPACE_TO_BATCH_ND", CELLS)
def _(d):
    block = d.ints(1, 3, d.int(1, 2))
    x, shape = d.image(d.ints(1, 5, len(block)), d.int(1, 3))
    before = d.ints(0, 2, len(block))
    paddings = [[b, -(b + n) % k] for b, n, k in zip(before, shape[1:-1], block, strict=True)]
    d.emit([x, d.const(block), d.either(paddings)])


@case("BATCH_TO_SPACE_ND", CELLS)
def _(d):
    block = d.ints(1, 3, d.int(1, 2))
    x = d.input([d.int(1, 2) * np.prod(block), *d.ints(3, 4, len(block)), d.int(1, 3)])
    d.emit([x, d.const(block), d.either(d.rng.integers(0, 2, (len(block), 2)))])


@case("SLICE", CELLS)
def _(d):
    shape, dtype = d.shape(1, 5), d.pick("i4", "i8")
    begin = [d.int(0, extent - 1) for extent in shape]
    size = [d.pick(-1, d.int(1, n - b)) for n, b in zip(shape, begin, strict=True)]
    d.emit([d.input(shape), d.either(begin, dtype), d.either(size, dtype)])


@case("STRIDED_SLICE", "f4 i4 i8 q8 qu8 ?")
def _(d):
    shape = d.ints(2, 5, d.int(1, 4))
    special = d.pick("shrink_axis_mask", "ellipsis_mask", "new_axis_mask", "offset", None)
    # With offset, LiteRT reads past vectors that are shorter than the rank.
    count = len(shape) if special == "offset" else d.int(1, len(shape))
    fields = {f"{name}_mask": d.int(0, 2**count - 1) for name in ("begin", "end")}
    # LiteRT cannot return an empty tensor, so every slice holds cell 1 of its axis.
    strides = [d.pick(1, 1, 2, -1, -2) for _ in range(count)]
    begin = [d.pick(0, 1, -7) if step > 0 else d.pick(1, -1, 7) for step in strides]
    end = [d.pick(2, 3, 7) if step > 0 else d.pick(0, -7) for step in strides]
    if special == "offset":
        fields[special], fields["end_mask"] = True, 0
        begin, strides = d.ints(-2, 1, count), [1] * count
        end = [d.int(1, n - b % n) for b, n in zip(begin, shape, strict=True)]
    elif special:
        entry = d.int(0, count - 1)
        fields[special], begin[entry], strides[entry] = 1 << entry, d.int(-2, 1), 1
    # With offset, LiteRT reads the bounds before it has been given them.
    operand = d.const if special == "offset" else d.either
    inputs = [d.input(shape), *map(operand, (begin, end, strides))]
    d.emit(inputs, options("StridedSlice", **fields))


@case("SPLIT SPLIT_V UNPACK", "f4 i4 q8")
def _(d):
    shape, count = d.shape(), d.int(1, 3)
    axis, sizes = d.axis(len(shape)), d.ints(1, 3, count)
    shape[axis] = {"SPLIT": count * sizes[0], "SPLIT_V": sum(sizes), "UNPACK": count}[d.name]
    x = d.input(shape)
    if d.name == "SPLIT":
        d.emit([d.either(axis), x], options("Split", num_splits=count), count=count)
    elif d.name == "UNPACK":
        d.emit([x], options("Unpack", num=count, axis=axis), count=count)
    else:
        sizes[d.axis(count)] = -1
        inputs = [x, d.either(sizes), d.either(axis)]
        d.emit(inputs, options("SplitV", num_splits=count), count=count)


@case("PACK", CELLS)
def _(d):
    shape, count = d.shape(0, 3), d.int(1, 3)
    table = options("Pack", values_count=count, axis=d.axis(len(shape) + 1))
    d.emit([d.input(shape) for _ in range(count)], table)


@case("CONCATENATION", "f4 i8 q8 qu8 ?")
def _(d):
    shape = d.shape()
    axis, parts = d.axis(len(shape)), []
    for _ in range(d.int(1, 3)):
        shape[axis] = d.int(1, 3)
        # Only the uint8 kernel rescales.
        parts.append(d.input(shape, quant=d.grid(3) if d.kind == "qu8" else None))
    d.steps = int(d.kind == "qu8")
    d.emit(parts, options("Concatenation", axis=axis))


@case("GATHER", "f4 i8 q8 q16 ?")
def _(d):
    shape = d.shape()
    axis = d.int(0, len(shape) - 1)
    batch = d.int(0, axis)
    indices = d.rng.integers(0, shape[axis], shape[:batch] + d.shape(0, 2))
    table = options("Gather", axis=axis - d.pick(0, len(shape)), batch_dims=batch)
    d.emit([d.input(shape), d.either(indices, d.pick("i4", "i8"))], table)


@case("GATHER_ND SCATTER_ND", "f4 i4 i8")
def _(d):
    shape, outer = d.shape(), d.shape(1, 2)
    depth = d.int(1, len(shape))
    indices = d.either(d.rng.integers(0, shape[:depth], [*outer, depth]))
    if d.name == "GATHER_ND":
        d.emit([d.input(shape), indices])
    else:
        d.emit([indices, d.input(outer + shape[depth:]), d.either(shape)])


@case("ONE_HOT", "f4 i4 u1 ?")
def _(d):
    shape = d.shape(0, 3)
    indices = d.feed(np.asarray(d.rng.integers(-2, 6, shape), d.pick("i4", "i8")))
    inputs = [indices, d.either(d.int(1, 4)), d.input([]), d.input([])]
    d.emit(inputs, options("OneHot", axis=d.int(-1, len(shape))))


@case("WHERE", "? f4 i4")
def _(d):
    values = d.values(d.shape(), -2, 2)
    values.flat[0] = 1  # LiteRT cannot return an empty tensor.
    d.emit([d.feed(values, dynamic=[0])], dtype="i8")
