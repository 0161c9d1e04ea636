"""One-operator Tengine models against their definitions in NumPy."""

import itertools
import math
import struct

import numpy as np
import pytest

from modelgraph.check import QUANTIZED, assert_close
from support.tengine import Model

RANDOM = np.random.default_rng(7)
CASES = {}


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def floats(values):
    return np.asarray(values, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def case(name, code, params, x, *constants, expect, dtypes=("float32",)):
    """The operator takes the input x, then the constants. expect gets them all."""
    CASES[name] = code, params, x, constants, expect, dtypes


def pool(x, average, kernel, stride, pad, flavor):
    def windows(size):
        before = pad // 2 if flavor == 2 else pad
        room = size - kernel + (pad if flavor == 2 else 2 * pad)
        count = (math.ceil(room / stride) if flavor == 1 else room // stride) + 1
        count -= flavor == 1 and pad > 0 and (count - 1) * stride >= size + pad
        if pad < 0:
            count = math.ceil(size / stride)
            before = max((count - 1) * stride + kernel - size, 0) // 2
        spans = [(start, start + kernel) for start in np.arange(count) * stride - before]
        return [(max(s, 0), min(e, size), min(e, size + before) - s) for s, e in spans]

    def reduce(row, column):
        cells = x[:, :, row[0] : row[1], column[0] : column[1]]
        if not average:
            return cells.max((2, 3))
        return cells.sum((2, 3)) / (row[2] * column[2]) if flavor else cells.mean((2, 3))

    y = floats([[reduce(r, c) for c in windows(x.shape[3])] for r in windows(x.shape[2])])
    return y.transpose(2, 3, 0, 1)


for average, (kernel, stride, pad), flavor in itertools.product(
    [0, 1], [(3, 2, 1), (2, 2, 0), (3, 3, 2), (2, 1, 1), (4, 1, 3), (4, 2, -1)], [0, 1, 2]
):
    if pad >= 0 or flavor != 2:
        settings = average, kernel, stride, pad, flavor
        case(
            f"pool-{settings}",
            16,
            [average, kernel, kernel, stride, stride, 0, flavor, pad, pad, 0, 0],
            normal(1, 2, 7, 10),
            expect=lambda x, settings=settings: pool(x, *settings),
        )

IMAGE = normal(1, 4, 4, 6)
for number, compare in enumerate(
    [np.equal, np.not_equal, np.greater, np.greater_equal, np.less, np.less_equal]
):
    case(
        f"comparison-{number}",
        78,
        [number],
        IMAGE.round(),
        normal(1, 4, 4, 6).round(),
        expect=lambda x, y, compare=compare: floats(compare(x, y)),
    )
case("add-by-channel", 9, [2, 0], IMAGE, normal(4), expect=lambda x, y: x + y[:, None, None])
case("mul-by-pixel", 9, [0, 0], IMAGE, normal(1, 1, 4, 6), expect=np.multiply)
case("power", 9, [17, 0, 5.0, 2.0, 0.5], IMAGE, expect=lambda x: (5 + x / 2) ** 2)
case(
    "logical-and",
    75,
    [0],
    IMAGE.round(),
    normal(1, 4, 4, 6).round(),
    expect=lambda x, y: floats(np.logical_and(x, y)),
)
case("mish", 97, [], IMAGE, expect=lambda x: x * np.tanh(np.log1p(np.exp(x))))
case(
    "normalize",
    14,
    [0, 0],
    IMAGE,
    normal(4),
    expect=lambda x, s: x / np.linalg.norm(x, axis=1) * s[:, None, None],
)
case(
    "layer-norm",
    107,
    [0.01],
    IMAGE,
    normal(6),
    normal(6),
    expect=lambda x, g, b: (
        (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.01) * g + b
    ),
)
case("reduce-l2", 89, [2, 1], IMAGE, expect=lambda x: np.sqrt((x * x).sum((2, 3), keepdims=True)))
case(
    "top-k",
    44,
    [2, 1],
    IMAGE,
    dtypes=("float32", "int32"),
    expect=lambda x: [-np.sort(-x)[..., :2], np.argsort(-x)[..., :2].astype(np.int32)],
)
case(
    "mxnet-reshape",
    23,
    [1, 0, [0, -4, 2, 2, -3], 0],
    IMAGE,
    expect=lambda x: x.reshape(1, 2, 2, 24),
)
case("legacy-reshape", 23, [1, -1, 6, -2, 3, 0], IMAGE, expect=lambda x: x.reshape(1, -1, 6))
case("legacy-slice", 27, [3, 0, 0, 0, 0, 1, 1, 4], IMAGE, expect=lambda x: x[..., 1:4])
case(
    "caffe-slice",
    27,
    [3, [1, 4], 0, 0, 1, 0, 0, 0, 0, 1],
    IMAGE,
    dtypes=["float32"] * 3,
    expect=lambda x: np.split(x, [1, 4], 3),
)
case("gather", 76, [3, 2, 0], IMAGE, np.array([5, 1], np.int32), expect=lambda x, i: x[..., i])
case("squeeze", 38, [-2, 1, -2, -2], normal(2, 1, 3, 4), expect=lambda x: x[:, 0])
case("tile", 96, [0, 4, [1, 1, 2, 3]], IMAGE, expect=lambda x: np.tile(x, [1, 1, 2, 3]))
case("resize", 54, [2.0, 3.0, 0], IMAGE, expect=lambda x: x.repeat(2, 2).repeat(3, 3))


def resize_by_reciprocal(x, *factors):
    for axis, factor in enumerate(floats(factors), 2):
        places = np.arange(int(np.float32(x.shape[axis]) * factor), dtype="f4") * (1 / factor)
        x = x.take(places.astype(int), axis)
    return x


# Dividing by these factors picks other cells.
case(
    "resize-unevenly", 54, [41.0, 1.5, 0], IMAGE, expect=lambda x: resize_by_reciprocal(x, 41, 1.5)
)
case(
    "identity-transform",
    105,
    [1, 0, 2, [4, 6]],
    IMAGE,
    floats([[-1, 0, 0, 0, 1, 0]]),
    expect=lambda x, _: x[..., ::-1],
)
case(
    "roi-pooling",
    24,
    [1, 2, 0.5],
    IMAGE,
    floats([[0, 2, 6, 6]]).reshape(1, 1, 4, 1),
    expect=lambda x, _: x[:, :, 1:4, :4].reshape(1, 4, 1, 3, 2, 2).max((3, 5)),
)
case(
    "roi-align",
    57,
    [2, 1, 1.0],
    IMAGE,
    floats([[0.5, 0.5, 4.5, 2.5]]),
    expect=lambda x, _: x[:, :, 1:3, 1:5].reshape(1, 4, 1, 2, 2, 2).mean((3, 5)),
)
case(
    "position-sensitive-pooling",
    58,
    [2, 1, 1.0, 2],
    IMAGE,
    floats([[0, 0, 5, 3]]).reshape(1, 1, 4, 1),
    expect=lambda x, _: floats(
        [[[[x[0, 2 * d + q, :, 3 * q : 3 * q + 3].mean() for q in (0, 1)]] for d in (0, 1)]]
    ),
)


def region(x):
    y = x.reshape(2, 7, 3, 3).copy()
    y[:, [0, 1, 4]] = sigmoid(y[:, [0, 1, 4]])
    y[:, 5:] = np.exp(y[:, 5:]) / np.exp(y[:, 5:]).sum(1, keepdims=True)
    return y.reshape(x.shape)


def gru(x, w, r, bias, h=None):
    resets_after_product = h is not None
    h = np.zeros((1, 3), np.float32) if h is None else h[0]
    steps = []
    for item in x:
        a, c = item @ w[0].T + bias[0, :9], h @ r[0].T + bias[0, 9:]
        update, reset = np.split(sigmoid(a + c)[:, :6], 2, 1)
        past = reset * c[:, 6:] if resets_after_product else (reset * h) @ r[0, 6:].T + bias[0, 15:]
        h = (1 - update) * np.tanh(a[:, 6:] + past) + update * h
        steps.append([h])
    return floats(steps)


def lstm_step(x, w, _, bias):
    i, o, _, c = np.split(x @ w[0].T + bias[0, :12] + bias[0, 12:], 4, -1)
    return (sigmoid(o) * np.tanh(sigmoid(i) * np.tanh(c)))[:, None]


def rnn(x, kernel):
    h = np.zeros((1, 3), np.float32)
    return floats([h := np.tanh(np.hstack([item, h]) @ kernel) for item in x][-2:])


GRU = (
    [0.0, 1, 1, 1, 3, 0, 0, 0, 0, 0],
    normal(4, 1, 2),
    normal(1, 9, 2),
    normal(1, 9, 3),
    normal(1, 18),
)
case("region", 19, [2, 3, 2, 4, 0.5, 0.5, [1.0] * 4], normal(1, 14, 3, 3), expect=region)
case("gru", 48, *GRU, expect=gru)
case("gru-with-state", 48, *GRU, np.zeros((1, 1, 3), np.float32), expect=gru)
case(
    "lstm",
    34,
    [0.0, 0.0, 1, 1, 2, 3, 3, *[0] * 11],
    normal(1, 1, 2),
    normal(1, 12, 2),
    normal(1, 12, 3),
    normal(1, 24),
    expect=lstm_step,
)
case("rnn", 35, [0.0, 2, 4, 2, 3, 0, 0, 0, 0], normal(4, 1, 2), normal(5, 3), expect=rnn)


def suppress(boxes, scores, threshold, limit):
    def overlap(a, b):
        common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
        return common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)

    kept = []
    for index in np.argsort(-scores)[:limit]:
        if all(overlap(boxes[index], boxes[other]) <= threshold for other in kept):
            kept.append(index)
    return kept


def detect(locations, confidences, priors):
    corners, variances = priors.reshape(2, -1, 4)
    size, deltas = corners[:, 2:] - corners[:, :2], locations.reshape(-1, 4) * variances
    centre, half = corners[:, :2] + size * (0.5 + deltas[:, :2]), size * np.exp(deltas[:, 2:]) / 2
    boxes, scores = np.hstack([centre - half, centre + half]), confidences.reshape(-1, 3).T
    rows = [
        [c, scores[c, i], *boxes[i]]
        for c in (1, 2)
        for i in suppress(boxes, scores[c], 0.3, 6)
        if scores[c, i] > 0.2
    ]
    return floats(sorted(rows, key=lambda row: -row[1])[:5])[None, ..., None]


def propose(scores, deltas, _):
    # One 16-pixel anchor on each cell, at a stride of 8.
    cells = floats([[x, y] for y in range(3) for x in range(4)])
    deltas = deltas.reshape(4, -1).T
    centre, size = cells * 8 + 8 + deltas[:, :2] * 16, 16 * np.exp(deltas[:, 2:])
    large = size.min(1) >= 12
    boxes = np.hstack([centre - size / 2, centre + size / 2]).clip(0, [40, 30, 40, 30])[large]
    kept = suppress(boxes + floats([0, 0, 1, 1]), scores[0, 1].ravel()[large], 0.3, 8)[:4]
    return floats(boxes[kept])[None, ..., None]


CORNERS = RANDOM.random((20, 2)) / 2
PRIORS = floats([np.hstack([CORNERS, CORNERS + 0.4]), np.full((20, 4), 0.1)]).reshape(1, 2, 80, 1)
case(
    "detection-output",
    7,
    [3, 5, 6, 0.2, 0.3],
    normal(1, 80),
    floats(RANDOM.random((1, 60))),
    PRIORS,
    expect=detect,
)
case(
    "rpn",
    25,
    [[1.0], [1.0], 8, 16, 12, 8, 4, 0.3, 0],
    normal(1, 2, 3, 4),
    normal(1, 4, 3, 4) / 4,
    floats([[30, 40, 1]]),
    expect=propose,
)


def build(name, path):
    code, params, x, constants, expect, dtypes = CASES[name]
    model = Model()
    y = model.op(code, [model.input(x.shape), *map(model.const, constants)], *params, dtypes=dtypes)
    expected = expect(x, *constants)
    return model.save(path, y), x, expected if isinstance(expected, list) else [expected]


@pytest.mark.parametrize("name", CASES)
def test_operator(tools, name):
    path, x, expected = build(name, tools.scratch / "model.tmfile")
    assert_close(tools.convert_and_run(path, [x]), expected)


def pointwise(model, x, weights, bias=None, **options):
    inputs = [x, weights, *([] if bias is None else [bias])]
    return model.op(5, inputs, 1, 1, 1, 1, 1, 1, 1, 2, 1, 0, 0, 0, 0, 0, **options)


def test_input_without_a_shape_takes_any_size(tools):
    model, weights = Model(), normal(2, 3, 1, 1)
    y = pointwise(model, model.op(36, [model.input(None)]), model.const(weights))
    y = model.op(16, [y], 1, 3, 3, 2, 2, 0, 1, 1, 1, 0, 0)
    path = model.save(tools.scratch / "model.tmfile", y)
    for x in normal(1, 3, 6, 7), normal(2, 3, 9, 4):
        features = np.einsum("nchw,oc->nohw", np.tanh(x), weights[..., 0, 0]).clip(0)
        assert_close(tools.convert_and_run(path, [x]), [pool(features, True, 3, 2, 1, 1)])
    refusal = tools.run("mgconvert", path, "--opset=18", "-o", tools.scratch / "old.onnx", status=1)
    assert "rounds up and counts padding" in refusal.stderr
    assert "f32[1,3,8,8]" in tools.text(tools.convert(path, "--input-shape", "t0=1x3x8x8"))


def test_vector_applies_to_the_channels_of_an_input_without_a_shape(tools):
    model, means, x = Model(), normal(3), normal(1, 3, 3, 3)
    y = model.op(9, [model.input(None), model.const(means)], 4, 0)
    path = model.save(tools.scratch / "model.tmfile", model.op(51, [y], 1.0))
    assert_close(tools.convert_and_run(path, [x]), [x - means[:, None, None]])


@pytest.mark.parametrize("bias_factor", [0.1, 0, 7], ids=["declared", "absent", "wrong"])
def test_int8_convolution_scales_its_bias_as_the_products(tools, bias_factor):
    x = RANDOM.integers(-127, 128, (1, 3, 4, 4), np.int8)
    weights, bias, scales = (
        RANDOM.integers(-127, 128, (2, 3, 1, 1), np.int8),
        np.array([900, -50], np.int32),
        floats([0.01, 0.02]),
    )
    model = Model()
    y = pointwise(
        model,
        model.input(x.shape, "int8", [(0.1, 0)]),
        model.const(weights, [(s, 0) for s in scales]),
        model.const(bias, [(bias_factor * s, 0) for s in scales]),
        dtypes=["int8"],
        quant=[(0.5, 0)],
    )
    sums = (
        np.einsum("nchw,oc->nohw", x.astype(int), weights[..., 0, 0].astype(int))
        + bias[:, None, None]
    )
    expected = (sums * scales[:, None, None] / 5).round().clip(0, 127).astype(np.int8)
    assert_close(
        tools.convert_and_run(model.save(tools.scratch / "model.tmfile", y), [x]),
        [expected],
        QUANTIZED,
    )


def test_backward_slice_is_refused(tools):
    model = Model()
    y = model.op(27, [model.input([1, 6])], 1, 0, 0, 0, 0, 0, 1, 4, 1, -1)
    path = model.save(tools.scratch / "model.tmfile", y)
    refusal = tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=1)
    assert "steps backwards" in refusal.stderr


def small_model(path, **options):
    model = Model()
    y = pointwise(model, model.input([1, 3, 2, 2]), model.const(normal(2, 3, 1, 1), **options))
    return model.save(path, model.op(37, [y]), devices={"TIMVX": [y]})


def test_partitions_count_as_delegated(tools):
    table = tools.run("mginfo", small_model(tools.scratch / "model.tmfile")).stdout
    assert "TIMVX 1 1 50.0%" in " ".join(table.split())


def test_weightless_file_is_linted_but_not_converted(tools):
    path = small_model(tools.scratch / "model.tmfile", weightless=True)
    assert [f for f in tools.lint(path) if f["severity"] == "error"] == []
    refusal = tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=1)
    assert "has no weights" in refusal.stderr


def test_other_versions_and_cut_files_are_refused(tools):
    path = small_model(tools.scratch / "model.tmfile")
    whole = path.read_bytes()
    for damaged, cause in [
        (struct.pack("<2H", 0, 1) + whole[4:], "version 0.1.0"),
        (whole[:-5], "cut short"),
    ]:
        path.write_bytes(damaged)
        assert cause in tools.run("mgopt", path, status=1).stderr
