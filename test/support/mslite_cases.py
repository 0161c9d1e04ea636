"""One-operator MindSpore Lite models, with the outputs that NumPy gives for their definitions.

The oracle tests convert them. The full tests also run them in the real runtime, which checks the
expectations themselves.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

import numpy as np

from support.mslite import Model, narrowed, pairs

rng = np.random.default_rng(4)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def ints(values):
    return np.asarray(values, np.int32)


@dataclass
class Fed:
    """An operand that is an input of the model. The first operand always is one."""

    value: object
    dims: list | None = None
    fields: dict = field(default_factory=dict)


@dataclass
class Case:
    primitive: str
    operands: list
    expected: list
    attributes: dict

    def model(self):
        model = Model()
        graph = model.main
        first, *rest = self.operands
        operands = [first if isinstance(first, Fed) else Fed(first), *rest]
        operands = [
            graph.input(x.value, x.dims, **x.fields) if isinstance(x, Fed) else x for x in operands
        ]
        types = [array.dtype for array in self.expected]
        graph.outputs(*graph.op(self.primitive, *operands, out=types, **self.attributes))
        return model


CASES = {}


def case(name, operands, expected, **attributes):
    """`name` is the primitive, and after a space what sets the case apart."""
    assert name not in CASES
    arrays = map(np.asarray, expected if isinstance(expected, tuple) else [expected])
    narrow = {np.dtype("f8"): "f4", np.dtype("i8"): "i4"}
    arrays = [array.astype(narrow.get(array.dtype, array.dtype)) for array in arrays]
    CASES[name] = Case(name.split()[0], operands, arrays, attributes)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x):
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def normalized(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def elementwise():
    x, y = floats(2, 3, 4, 5) * 3, floats(2, 3, 4, 5)
    leaky = np.where(x > 0, x, x * 0.2)
    case("Activation leaky", [x], leaky, activation_type="LEAKY_RELU", alpha=0.2)
    case("Activation hsigmoid", [x], np.clip(x / 6 + 0.5, 0, 1), activation_type="HSIGMOID")
    gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    case("Activation gelu", [x], gelu, activation_type="GELU", approximate=True)
    case("LeakyRelu", [x], leaky, negative_slope=0.2)
    case("Elu", [x], np.where(x > 0, x, 0.5 * np.expm1(x)), alpha=0.5)
    slope = floats(1, 1, 5)
    case("PReLUFusion", [x, slope], np.where(x > 0, x, x * slope))
    case("PReLUFusion shared", [x, [0.2]], leaky, channel_shared=True)
    case("ExpFusion", [y], 3 ** (0.5 * y + 2), base=3, scale=0.5, shift=2)
    case("Round", [[0.5, 1.5, -2.5, 0.49]], [1.0, 2.0, -3.0, 0.0])
    case("IsFinite", [[1, np.inf, -np.inf, np.nan]], [True, False, False, False])
    case("Clip int", [[-5, 0, 9]], [-2, 0, 9], min=-2, max=100)
    case("Clip one bound", [x, -1.0], np.clip(x, -1, 2), max=2)
    case("Cast", [x, [34]], x.astype("i4"))
    case("LogicalNot float", [[0.0, 2.0]], [1.0, 0.0])
    case("GLU", [y[..., :4]], y[..., :2] * sigmoid(y[..., 2:4]))
    a, b = ints([7, -7, 7, -7]), ints([2, 2, -2, -2])
    case("Mod", [x, Fed(y)], np.fmod(x, y))
    case("Mod int", [a, b], np.fmod(a, b))
    case("FloorMod int", [a, b], a % b)
    case("SubFusion relu", [x, y], np.maximum(x - y, 0), activation_type="RELU")
    case("AddFusion fp16 constant", [x, y.astype("f2")], x + y.astype("f2"))
    case("AddN int", [a, b, a], a + b + a)
    case("Eltwise product", [x, Fed(y)], x * y, mode="PROD")
    case("Eltwise maximum", [x, Fed(y)], np.maximum(x, y), mode="MAXIMUM")
    case("Less", [x, 0.5], x < 0.5)
    case("PowFusion tensor", [abs(x), y], (abs(x) * 2 + 1) ** y, scale=2, shift=1)
    scale, offset = floats(3, 4), floats(3, 4)
    scaled = x * scale[..., None] + offset[..., None]
    case("ScaleFusion", [x, scale, offset], scaled.clip(0, 6), axis=1, activation_type="RELU6")
    case("ScaleFusion last", [x, slope.ravel()], x * slope, axis=-1)
    case("Where indices", [x > 0], np.argwhere(x > 0))
    case("Select whole", [[False], Fed(x), y], y)
    case("Select pairs", [[True], Fed(x), Fed(a), y, b], (x, a))


def windows(x, kernel, stride, dilation, pads, fill=0.0):
    """[n, rows, columns, kh, kw, c]. `pads` is top, bottom, left, right."""
    x = np.pad(x, [(0, 0), pads[:2], pads[2:], (0, 0)], constant_values=fill)
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))
    view = view[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    return view.transpose(0, 1, 2, 4, 5, 3)


def same_pads(size, kernel, stride, dilation=(1, 1)):
    pads = []
    for n, k, s, d in zip(size, kernel, stride, dilation, strict=True):
        total = max((-(-n // s) - 1) * s + (k - 1) * d + 1 - n, 0)
        pads += [total // 2, total - total // 2]
    return pads


def convolutions():
    for index, mode in enumerate(["PAD", "SAME", "VALID"] * 3):
        kernel, stride, dilation = rng.integers(1, [[4, 4], [3, 3], [3, 3]])
        groups = [1, 2, 4][index // 3]
        x, weight, bias = floats(1, 8, 7, 4), floats(4, *kernel, 4 // groups), floats(4)
        stored = rng.integers(0, 2, 4) * (mode != "VALID")
        pads = same_pads([8, 7], kernel, stride, dilation) if mode == "SAME" else list(stored)
        parts = np.split(windows(x, kernel, stride, dilation, pads), groups, -1)
        filters = np.split(weight, groups)
        y = [np.einsum("nrchwi,ohwi->nrco", *pair) for pair in zip(parts, filters, strict=True)]
        geometry = {"kernel_size": kernel, "stride": stride, "dilation": dilation}
        geometry |= {"pad_mode": mode, "pad_list": stored, "in_channel": 4, "out_channel": 4}
        fed = Fed(x, [-1, -1, -1, 4] if index % 2 else None)
        y = np.concatenate(y, -1) + bias
        case(f"Conv2DFusion {index}", [fed, weight, bias], y, group=groups, **geometry)
        if index == 0:
            distance = abs(parts[0][:, :, :, None] - weight).sum((4, 5, 6))
            case("AdderFusion", [x, weight, bias], bias - distance, group=1, **geometry)


def transposed_convolutions():
    shapes = [(3, 2, 1, 0), (2, 3, 1, 0), (4, 2, 1, 1), (3, 1, 2, 0)]
    for mode, (k, s, d, extra) in itertools.product(["PAD", "SAME", "VALID"], shapes):
        x, weight, bias = floats(1, 4, 4, 3), floats(3, k, k, 2), floats(2)
        full = np.zeros((1, 20, 20, 2))
        for i, j in np.ndindex(k, k):
            full[:, i * d : i * d + 4 * s : s, j * d : j * d + 4 * s : s] += x @ weight[:, i, j]
        whole = 3 * s + (k - 1) * d + 1
        size = {"PAD": whole - 1, "SAME": 4 * s, "VALID": 3 * s + k}[mode] + extra
        top = left = max(whole - size, 0) // 2 if mode == "SAME" else 0
        top += mode == "PAD"
        y = full[:, top : top + size, left : left + size] + bias
        geometry = {"kernel_size": [k, k], "stride": [s, s], "dilation": [d, d], "group": 1}
        geometry |= {"pad_list": [1, 0, 0, 1] if mode == "PAD" else [0] * 4, "pad_mode": mode}
        geometry |= {"output_paddings": [extra, extra], "in_channel": 3, "out_channel": 2}
        case(f"Conv2dTransposeFusion {mode} {k}{s}{d}", [x, weight, bias], y, **geometry)


def pools():
    x = floats(2, 7, 6, 3)
    for name, reduce in [("MaxPoolFusion", np.nanmax), ("AvgPoolFusion", np.nanmean)]:
        for label, kernel, reach, attributes in [
            ("same", [3, 2], same_pads([7, 6], [3, 2], [2, 2]), {"pad_mode": "SAME"}),
            ("ceil", [3, 3], [1, 1, 0, 1], {"pad": [1, 0, 0, 0], "round_mode": "CEIL"}),
            ("oversized", [8, 7], [0, 1, 0, 1], {"pad_mode": "VALID"}),
        ]:
            y = reduce(windows(x, kernel, [2, 2], [1, 1], reach, np.nan), (3, 4))
            case(f"{name} {label}", [x], y, kernel_size=kernel, strides=[2, 2], **attributes)
    regions = [[1.0, 0, 2, 6, 8], [0, 4, 0, 10, 6]]
    crops = [x[1, 0:4, 1:5], x[0, 2:6, 0:4]]
    y = [crop.reshape(2, 2, 2, 2, 3).max((1, 3)) for crop in crops]
    case("ROIPooling", [x, regions], np.stack(y), pooled_h=2, pooled_w=2, scale=0.5)


def products():
    x, weight, bias = floats(2, 3, 2, 2), floats(5, 4), floats(5)
    y = x.reshape(2, 3, 4) @ weight.T + bias
    case("FullConnection", [x, weight, bias], y, use_axis=True, axis=2, has_bias=True)
    x = floats(1, 6, 2)
    spliced = np.concatenate([x[:, :3], x[:, 3:]], 2)
    context = {"context": [-1, 2], "output_dim": 4}
    case("Splice", [x], spliced, forward_indexes=[0, 3, 1, 4, 2, 5], **context)
    y = sigmoid(spliced @ weight.T + bias)
    case("Affine", [x, weight, bias], y, transpose_b=True, activation_type="SIGMOID", **context)
    case("MatMulFusion bias row", [spliced, weight.T, bias[None]], spliced @ weight.T + bias)


def normalizations():
    x, scale, offset = floats(2, 3, 4, 3), floats(3), floats(3)
    last = normalized(x, (1, 2), 0.01) * scale + offset
    first = normalized(x, (2, 3), 0.01) * scale[:, None, None] + offset[:, None, None]
    case("InstanceNorm NHWC", [x, scale, offset], last, epsilon=0.01)
    tagged = Fed(x, fields={"format": "NCHW"})
    case("InstanceNorm NCHW", [tagged, scale, offset], first, epsilon=0.01)
    wide = floats(4, 3)
    y = (normalized(x, 3, 1e-5) * wide + wide, x.mean(3), x.var(3))
    case("LayerNormFusion", [x, wide, wide], y, begin_norm_axis=-1, begin_params_axis=2)
    small = x * np.float32(1e-4)
    case("L2NormalizeFusion floor", [small], small / 1e-3, axis=[3])
    case("LpNormalization", [x], x / abs(x).sum(1, keepdims=True), axis=1, p=1)


def reductions():
    x = floats(3, 4, 5)
    case("ReduceFusion all", [x], x.max(keepdims=True), mode="ReduceMax", keep_dims=True)
    case("ReduceFusion scalar axis", [x, -1], x.sum(-1), mode="ReduceSum")
    y = abs(x).sum((1, 2)) * 2
    case("ReduceFusion to end", [x, [1]], y, mode="ReduceASum", reduce_to_end=True, coeff=2)
    case("All", [x > -1, [1]], (x > -1).all(1, keepdims=True), keep_dims=1)
    order = np.argsort(-x, 1)
    best = np.take_along_axis(x, order, 1)
    case("ArgMaxFusion top", [x], (order[:, :2], best[:, :2]), axis=1, top_k=2)
    case("ArgMinFusion value", [x], x.min(1), axis=1, top_k=1, out_max_value=True)
    case("TopKFusion", [x, 2], (best[:, :2], order[:, :2]), axis=1)
    kept = np.sort(order[:, :3], 1)
    y = (np.take_along_axis(x, kept, 1), kept)
    case("TopKFusion unsorted", [x, 3], y, axis=1, sorted=False)
    case("NonZero", [x > 0], np.argwhere(x > 0).T)
    case("Unique", [[3, 1, 3, 2, 1]], ([3, 1, 2], [0, 1, 0, 2, 1]))


def shapes():
    x = floats(2, 3, 4)
    case("Rank", [x], [3.0])
    case("Size", [Fed(x, [-1, 3, 4])], 24)
    case("Depend", [x, [1.0]], x)
    case("Squeeze operand", [x[:1, :1], [1]], x[:1, 0])
    case("Transpose layout of rank 3", [x, [0, 2, 3, 1]], x.transpose(0, 2, 1))
    y = x[None].transpose(0, 3, 1, 2)
    case("FormatTranspose", [x[None]], y, src_format="NHWC", dst_format="NCHW")
    case("BroadcastTo", [x[:, :1], [-1, 5, -1]], x[:, :1].repeat(5, 1))
    case("TileFusion dims", [x, [2, 3]], np.tile(x, [3, 1, 2]), dims=[2, 0])
    case("Crop", [x, floats(2, 2, 2)], x[:, 1:, 1:3], axis=1, offsets=[1])
    case("Split uneven", [x], (x[:, :2], x[:, 2:]), axis=1, output_num=2)
    overlap = {"ratio": [1, 1], "extend_top": [0, 1], "extend_bottom": [1, 0], "number_split": 2}
    case("SplitWithOverlap", [x], (x[..., :3], x[..., 1:]), split_dim=2, **overlap)
    y = x[:, ::-1, 1::2]
    case("StridedSlice axes", [x, [1, -1], [2**31 - 1, -9], [2, 1], [2, -1]], y)
    case("SliceFusion", [x, Fed([1, 0, 2]), [1, -1, 2]], x[1:, :, 2:], axes=[0, 1, 2])
    y = np.pad(x, [(0, 0), (2, 1), (0, 3)], "symmetric")
    case("PadFusion", [x, [[0, 0], [2, 1], [0, 3]]], y, padding_mode="SYMMETRIC")
    y = np.stack([x[:, 0, [1, 0, 2, 3]], x[:, 1, ::-1], x[:, 2]], 1)
    case("ReverseSequence", [x, [2, 4, 1]], y, seq_dim=2, batch_dim=1)
    case("Tril", [x], np.tril(x))
    case("FillV2", [[2, 3], 1.5], np.full((2, 3), 1.5))
    case("ConstantOfShape", [[2, 3]], np.full((2, 3), 7), data_type=34, value=[7])
    case("Range attributes", [[0]], [2, 5, 8], start=2, limit=9, delta=3)
    case("LinSpace", [1.0, 2.0, 5], np.linspace(1, 2, 5))
    case("RaggedRange", [[0, 5, 3], [4, 5, 0], [2, 1, -1]], ([0, 2, 2, 5], [0, 2, 3, 2, 1]))


def indexing():
    x = floats(4, 3)
    case("EmbeddingLookupFusion", [x, -x, Fed([5, 0])], np.stack([-x[1], x[0]]))
    y = (np.stack([x[2], np.zeros(3)]), np.uint8([1, 0]))
    case("HashtableLookup", [[7, 4], [1, 3, 7, 9], x], y)
    case("InvertPermutation", [[2, 0, 3, 1]], [1, 3, 0, 2])
    case("OneHot", [[1, -1], 3, 5.0, -1.0], [[-1.0, -1], [5, -1], [-1, -1]], axis=0)
    case("OneHot wraps", [[1, -1], 3, [0.0, 1.0]], [[0.0, 1, 0], [0, 0, 1]], axis=-1)
    y = x.copy()
    y[[0, 1], [2, 0]] = 9
    case("ScatterElements", [x, [[2], [0]], [[9.0], [9.0]]], y, axis=1)
    y = x + np.float32([[0, 0, 0], [0, 0, 3], [4, 0, 0], [0, 0, 0]])
    case("TensorScatterAdd repeats", [x, [[1, 2], [2, 0], [1, 2]], [1.0, 4, 2]], y)
    y = np.stack([x[1], np.zeros(3), x[0] + x[3]])
    case("UnsortedSegmentSum", [x, [2, 0, -1, 2], 3], y)
    case("SparseSegmentSum", [x, [1, 0, 3], [0, 2, 2]], y)
    entries = [[0, 1], [2, 0], [2, 2]]
    y = [[9.0, 1, 9], [9, 9, 9], [2, 9, 3]]
    case("SparseToDense", [entries, [3, 3], [1.0, 2, 3], 9.0], y)
    case("SparseReshape", [entries, [4, 3], [-1, 2]], ([[0, 1], [3, 0], [4, 0]], [6, 2]))
    filled = [[0, 1], [1, 0], [2, 0], [2, 2], [3, 0]]
    y = (filled, [1.0, 9, 2, 3, 9], [False, True, False, True], [0, 2, 3])
    case("SparseFillEmptyRows", [entries, [1.0, 2, 3], [4, 3], 9.0], y)


def interpolation(size, target, method, coordinates):
    """[target, size]: the weight of each input cell in each output cell."""
    cells = np.arange(target)
    places = {
        "ASYMMETRIC": cells * size / target,
        "ALIGN_CORNERS": cells * (size - 1) / (target - 1),
        "HALF_PIXEL": np.maximum((cells + 0.5) * size / target - 0.5, 0),
    }[coordinates]
    if method == "NEAREST":
        return np.eye(size)[(places + 0.5 * (coordinates == "ALIGN_CORNERS")).astype(int)]
    taps = np.arange(-1, size + 2)
    d, a = abs(places[:, None] - taps), -0.5
    cubic = np.where(
        d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (d - 1) * (d - 2) ** 2 * (d < 2)
    )
    weights = cubic if method == "CUBIC" else np.maximum(1 - d, 0)
    return weights @ np.eye(size)[taps.clip(0, size - 1)]


def images():
    x = floats(2, 5, 4, 3)
    sizes = [([11, 8], [11, 8]), ([1.0, 1.5, 2, 1], [8, 8]), ([3], [13, 10]), ([0.6, 1.9], [3, 8])]
    modes = itertools.product(
        ["NEAREST", "LINEAR", "CUBIC"], ["ASYMMETRIC", "ALIGN_CORNERS", "HALF_PIXEL"]
    )
    for index, (method, coordinates) in enumerate(modes):
        operand, (height, width) = sizes[index % 4]
        rows = interpolation(5, height, method, coordinates)
        columns = interpolation(4, width, method, coordinates)
        y = np.einsum("rh,cw,nhwk->nrck", rows, columns, x)
        operands = [Fed(x, [2, -1, -1, 3] if index % 3 else None), operand]
        attributes = {"method": method, "coordinate_transform_mode": coordinates}
        case(f"Resize {method} {coordinates}", operands, y, cubic_coeff=-0.5, **attributes)

    boxes = [[0, 0, 1, 1], [0.25, 1 / 3, 1.25, 2 / 3]]
    halves = (x[1, 1::2, 1] + x[1, 1::2, 2]) / 2
    y = np.stack([(x[0, ::2, 1] + x[0, ::2, 2]) / 2, [*halves, [7, 7, 7]]])[:, :, None]
    case("CropAndResize", [x, boxes, [0, 1], [3, 1]], y, method="LINEAR", extrapolation_value=7)
    padded = np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 0)])
    blocks = np.concatenate([padded[:, i::2, j::2] for i, j in np.ndindex(2, 2)])
    margins = [[1, 0], [0, 0]]
    case("SpaceToBatch", [x], blocks, block_size=[2, 2], paddings=pairs(margins))
    case("SpaceToBatchND operands", [x, [2, 2], margins], blocks)
    case("BatchToSpaceND", [blocks], x, block_shape=[2, 2], crops=pairs(margins))


def detection():
    extents = np.array([(4, 4), (6, 6), (8, 2), (2, 8)]) / 2
    centres = [((j + 0.5) * 10, (i + 0.5) * 8) for i, j in np.ndindex(2, 3)]
    corners = np.array([[*(c - e), *(c + e)] for c in centres for e in extents]) / [30, 16, 30, 16]
    variances = [0.1, 0.1, 0.2, 0.2]
    y = np.concatenate([corners, [variances] * 24]).reshape(1, -1, 1, 2)
    sizes = {"min_sizes": [4], "max_sizes": [9], "aspect_ratios": [1, 4], "variances": variances}
    image = {"image_size_h": 16, "image_size_w": 30, "offset": 0.5, "flip": True}
    case("PriorBox", [floats(1, 2, 3, 1), floats(1, 16, 30, 1)], y, **sizes, **image)

    boxes = np.float32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 5, 1, 6], [0, 9, 1, 10]])
    scores = np.float32([0.8, 0.9, 0.3, -0.2])
    y = [[0, 0, 1], [0, 0, 2]]
    case("NonMaxSuppression", [boxes[None], Fed(scores[None, None]), 9, 0.5], y)
    case("NonMaxSuppression plain", [boxes, Fed(scores), 9, 0.5, 0.0], [1, 2])

    anchors, encodings = [[0.5, 0.5, 0.2, 0.4]], floats(1, 1, 4)
    dy, dx, dh, dw = encodings.ravel() / [10, 8, 5, 4]
    centre = np.array([0.5 + dy * 0.2, 0.5 + dx * 0.4])
    half = np.exp([dh, dw]) * [0.1, 0.2]
    y = ([[[*(centre - half), *(centre + half)]]], [[1.0]], [[0.7]], [1.0])
    limits = {"max_detections": 1, "max_classes_per_detection": 1, "num_classes": 2}
    limits |= {"nms_iou_threshold": 0.5, "scale": [5, 4, 8, 10]}
    case("DetectionPostProcess", [encodings, Fed([[[0.1, 0.2, 0.7]]]), anchors], y, **limits)


def run_lstm(x, w, r, bias, h, c, order, projection=None, zoneout=(0, 0)):
    outputs = []
    for frame in x:
        gates = dict(zip(order, np.split(frame @ w.T + h @ r.T + bias, 4, -1), strict=True))
        cell = sigmoid(gates["f"]) * c + sigmoid(gates["i"]) * np.tanh(gates["g"])
        output = sigmoid(gates["o"]) * np.tanh(cell)
        output = output if projection is None else output @ projection.T
        c, h = cell + zoneout[0] * (c - cell), output + zoneout[1] * (h - output)
        outputs.append(output)
    return np.stack(outputs), h, c


def recurrent():
    x, w, bias, c = floats(4, 2, 3), floats(2, 20, 3), floats(2, 2, 20), floats(2, 2, 5)

    def both_ways(r, bias, h, order, projections=(None, None), **options):
        runs = [
            run_lstm(x[::step], w[d], r[d], bias[d], h[d], c[d], order, projections[d], **options)
            for d, step in enumerate([1, -1])
        ]
        (forward, backward), last_h, last_c = zip(*runs, strict=True)
        return [forward, backward[::-1]], np.stack(last_h), np.stack(last_c)

    r, h, projection = floats(2, 20, 5), floats(2, 2, 5), floats(2, 2, 5)
    y, *states = both_ways(r, bias.sum(1), h, "iofg", zoneout=(0.25, 0.5))
    operands = [x, w, r, bias.reshape(2, 40), h, c]
    zoneout = {"zoneout_cell": 0.25, "zoneout_hidden": 0.5}
    case("LSTM zoneout", operands, (np.stack(y, 1), *states), bidirectional=True, **zoneout)

    thin_r, thin_h = r[..., :2], h[..., :2]
    y, *states = both_ways(thin_r, bias.sum(1), thin_h, "iofg", projection)
    operands = [x, w, thin_r, bias.reshape(2, 40), thin_h, c, projection]
    case("LSTM projection", operands, (np.stack(y, 1), *states), bidirectional=True)

    for label, parts, total in [
        ("one bias", [w, r, bias[:, 0]], bias[:, 0]),
        ("two biases", [w[0], r[0], w[1], r[1], bias], bias.sum(1)),
    ]:
        flat = np.concatenate([part.ravel() for part in parts]).reshape(-1, 1, 1)
        y, *states = both_ways(r, total, h, "ifgo")
        y = (np.concatenate(y, 2), *states)
        case(f"LSTM flat {label}", [x, h, c, flat], y, bidirectional=True, has_bias=True)

    state, outputs = h[0], []
    for frame in x[:3]:
        ours = np.split(frame @ w[0, :15].T + bias[0, :, :15].sum(0), 3, -1)
        update, reset = (sigmoid(ours[i] + state @ r[0, 5 * i : 5 * i + 5].T) for i in (0, 1))
        state = update * state + (1 - update) * np.tanh(ours[2] + reset * state @ r[0, 10:15].T)
        outputs.append(state)
    y = (np.stack([*outputs, 0 * state])[:, None], state[None])
    case("GRU length", [x, w[:1, :15], r[:1, :15], bias[0, :, :15].reshape(1, 30), h[:1], [3]], y)


def audio():
    samples = floats(200, 2)
    frames = np.lib.stride_tricks.sliding_window_view(samples, 50, 0)[::40].transpose(1, 0, 2)
    power = (abs(np.fft.rfft(frames * np.hanning(51)[:50], 64)) ** 2).astype("f4")
    case("AudioSpectrogram", [samples], np.sqrt(power), window_size=50, stride=40)
    mels = 1127 * np.log1p(np.arange(33) * 125 / 700)
    peaks = np.linspace(*(1127 * np.log1p(np.array([200, 3500]) / 700)), 8)
    filters = np.stack([np.interp(mels, peaks[i : i + 3], [0, 1, 0]) for i in range(6)], 1)
    filters[: int(1.5 + 200 / 125)] = 0
    cosines = np.cos(np.pi / 6 * np.outer(np.arange(6) + 0.5, np.arange(4))) * np.sqrt(2 / 6)
    limits = {"freq_lower_limit": 200, "freq_upper_limit": 3500}
    y = np.log(np.sqrt(power) @ filters) @ cosines
    case("Mfcc", [power, 8000], y, filter_bank_channel_num=6, dct_coeff_num=4, **limits)
    spectrum = np.fft.rfft(samples.T[:, :6], 8)
    parts = np.stack([spectrum.real, spectrum.imag], -1).astype("f4")
    case("Rfft", [samples.T[:, :6]], parts, fft_length=8)
    case("FftReal", [parts], parts[..., 0])
    case("FftImag", [parts], parts[..., 1])


def training():
    x, labels, weights = floats(3, 4), [2, 0, 2], abs(floats(4))
    hot = np.eye(4, dtype="f4")[labels]
    losses = -(hot * log_softmax(x)).sum(1)
    gradient = np.exp(log_softmax(x)) - hot
    case("SoftmaxCrossEntropyWithLogits", [x, hot], (losses[:, None], gradient))
    case("SparseSoftmaxCrossEntropyWithLogits", [x, labels], [losses.mean()])
    case("SparseSoftmaxCrossEntropyWithLogits grad", [x, labels], gradient / 3, is_grad=True)
    binary = -hot * np.log(sigmoid(x)) - (1 - hot) * np.log(sigmoid(-x))
    case("SigmoidCrossEntropyWithLogits", [x, hot], binary)
    case("BinaryCrossEntropy", [sigmoid(x), hot], [binary.mean()], reduction="MEAN")
    total = weights[labels].sum()
    y = (-(x * hot * weights).sum() / total, total)
    case("NLLLoss", [x, labels, weights], y, reduction="MEAN")
    d = abs(x - hot)
    case("SmoothL1Loss", [x, hot], np.where(d < 0.5, d * d, d - 0.25), beta=0.5)
    case("Dropout", [x], x, keep_prob=0.3)
    y = np.floor(x.clip(-1, 2) * 5 + 0.5) / 5
    case("FakeQuantWithMinMaxVars", [x, -1.0, 2.0], y, num_bits=4)
    greatest = narrowed([1.0, 2, 3, 4])
    y = np.floor(x.clip(0, greatest) * 15 / greatest + 0.5) * greatest / 15
    case("FakeQuantWithMinMaxVarsPerChannel", [x, [0.0] * 4, greatest], y, num_bits=4)


for family in (
    *(elementwise, convolutions, transposed_convolutions, pools, products, normalizations),
    *(reductions, shapes, indexing, images, detection, recurrent, audio, training),
):
    family()
