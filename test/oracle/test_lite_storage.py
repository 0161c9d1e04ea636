"""The ways in which TFLite and Circle store weights, and the kernels' quirks in reading them."""

import collections
import struct

import numpy as np
import onnx
import onnxruntime
import pytest

from modelgraph.check import QUANTIZED, Tolerance, assert_close, run_litert
from support.lite import RELU6, TANH, VALID, Model, Quant, options, pack_nibbles, sparsify


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def check(tools, tmp_path):
    """Compares the converted model with `expected`, or else with LiteRT."""

    def run(model, feeds, expected=None, tolerance=Tolerance(steps=1)):  # noqa: B008
        path = model.save(tmp_path / "model")
        expected = expected or run_litert(path, feeds)
        for index, array in zip(model.main.table.outputs, expected, strict=True):
            model.main[index].shape, model.main[index].hasRank = list(array.shape), True
        assert_close(tools.convert_and_run(model.save(path), feeds), expected, tolerance)
        return path

    return run


def floats(rng, *shape):
    return rng.normal(size=shape).astype("f4")


def dense(model, x, weights, **fields):
    g = model.main
    table = options("FullyConnected", **fields)
    g.outputs(g.op("FULLY_CONNECTED", [g.input(x.shape), weights, None], table=table))
    return model


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1"])
@pytest.mark.parametrize(
    "encoding",
    [{}, {"compressed": (-1, -3)}, {"block": (4,)}, {"block": (2, 4)}, {"order": [1, 0, 2]}],
    ids=str,
)
def test_sparse(check, rng, dtype, encoding):
    values = (9 * floats(rng, 3, 4, 8) * (rng.random((3, 4, 8)) < 0.2)).astype(dtype)
    model = Model()
    g = model.main
    g.outputs(g.op("DENSIFY", [sparsify(g, g.const(values), **encoding)], dtype))
    check(model, [])
    check(model, [], [values])


@pytest.mark.parametrize("dtype", ["i1", "u1"])
@pytest.mark.parametrize("activation", [RELU6, TANH])
def test_dynamic_range(check, rng, dtype, activation):
    x, steps = floats(rng, 2, 16), rng.integers(-127, 128, (5, 16)).astype("i1")
    model = Model()
    weights = model.main.const(steps.view(dtype), quant=Quant(0.003))
    check(dense(model, x, weights, fused_activation_function=activation), [x], tolerance=QUANTIZED)


def test_float_convolution_has_no_tanh(check, rng):
    model = Model()
    g = model.main
    operands = [g.input([1, 3, 3, 2]), g.const(floats(rng, 2, 1, 1, 2)), g.const([3.0, 0.0])]
    table = options("Conv2D", stride_h=1, stride_w=1, fused_activation_function=TANH)
    g.outputs(g.op("CONV_2D", operands, table=table))
    check(model, [floats(rng, 1, 3, 3, 2)])


@pytest.mark.parametrize(("name", "zero_point"), [("INT4", 0), ("UINT4", [3, 8, 11])])
def test_four_bit_weights(check, rng, name, zero_point):
    x, steps = floats(rng, 2, 7), rng.integers(0, 16, (3, 7)) - 8 * (name == "INT4")
    quant = Quant([0.1, 0.2, 0.3], zero_point)
    model = Model(circle=True)
    weights = model.main.tensor([3, 7], name, quant, data=pack_nibbles(steps))
    check(dense(model, x, weights), [x], [x @ ((steps.T - zero_point) * quant.scale).astype("f4")])


@pytest.mark.parametrize("channels", [2, 32, 33, 70])
def test_four_bit_filters(check, rng, channels):
    x, steps = floats(rng, 1, 3, 3, channels), rng.integers(-8, 8, (5, 3, 3, channels))
    model = Model()
    g = model.main
    weights = g.tensor(steps.shape, "INT4", Quant(0.125), data=pack_nibbles(steps))
    table = options("Conv2D", stride_h=1, stride_w=1, padding=VALID)
    g.outputs(g.op("CONV_2D", [g.input(x.shape), weights, g.const(np.zeros(5, "f4"))], table=table))
    expected = (x * steps / 8).sum((1, 2, 3)).astype("f4").reshape(1, 1, 1, 5)
    check(model, [x], [expected], QUANTIZED)


def test_blockwise_weights(check, rng):
    from ai_edge_litert import schema_py_generated as schema

    x, steps, scales = floats(rng, 2, 64), rng.integers(-8, 8, (3, 64)), floats(rng, 3, 2) ** 2
    model = Model()
    g = model.main
    weights = g.tensor([3, 64], "INT4", data=pack_nibbles(steps))
    table = g[weights].quantization = schema.QuantizationParametersT()
    table.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    table.details = schema.BlockwiseQuantizationT()
    table.details.scales, table.details.zeroPoints = g.const(scales, "f2"), -1
    table.details.blockSize = 32
    expected = x @ (steps * scales.repeat(32, 1)).astype("f4").T
    check(dense(model, x, weights), [x], [expected], QUANTIZED)


@pytest.mark.parametrize("name", ["GGML_Q4_0", "GGML_Q4_1", "GGML_Q8_0"])
def test_ggml_weights(check, rng, name):
    steps = rng.integers(0, 16, (6, 32)).astype("u1")
    scales, minima = floats(rng, 2, 6, 1).astype("f2")
    nibbles = steps[:, :16] | steps[:, 16:] << 4
    fields, values = {
        "GGML_Q4_0": ([scales, nibbles], (steps - 8.0) * scales),
        "GGML_Q4_1": ([scales, minima, nibbles], steps * scales.astype("f4") + minima),
        "GGML_Q8_0": ([scales, steps], steps * scales.astype("f4")),
    }[name]
    model, x = Model(circle=True), floats(rng, 2, 64)
    data = np.hstack([field.view("u1") for field in fields]).tobytes()
    weights = model.main.tensor([3, 64], name, data=data)
    check(dense(model, x, weights), [x], [x @ values.reshape(3, 64).T.astype("f4")])


def test_shuffled_floats(check, rng):
    model, x, values = Model(circle=True), floats(rng, 2, 5), floats(rng, 32, 5)
    stored = values.reshape(2, 16, 5).transpose(0, 2, 1).reshape(32, 5)
    check(dense(model, x, model.main.const(stored), weights_format=127), [x], [x @ values.T])


def test_shuffled_bytes(check, rng):
    model = Model()
    g = model.main
    weights = g.const(rng.integers(0, 128, (8, 32)) * 2 + 1, "u1", Quant(0.01, 128))
    operands = [g.input([1, 32], "u1", Quant(0.02, 128)), weights]
    operands.append(g.const(rng.integers(-99, 99, 8), "i4", Quant(0.0002)))
    results = [g.tensor([1, 8], "i2", Quant(0.001)), g.tensor([1, 32], "u1")]
    g.node("FULLY_CONNECTED", operands, results, options("FullyConnected", weights_format=1))
    g.outputs(results[0])
    check(model, [rng.integers(0, 256, (1, 32)).astype("u1")])


def pointwise(g, x, filter, bias, dtype, quant):
    table = options("Conv2D", stride_h=1, stride_w=1)
    return g.op("CONV_2D", [x, filter, bias], dtype, table, quant=quant)


def test_declared_quantization_that_kernels_ignore(check, rng):
    """The filter's zero points, and the scale of the bias."""
    model = Model()
    g = model.main
    filter = g.const(rng.integers(-99, 99, (1, 2, 2, 2)), "i1", Quant([0.01, 0.02], [40, -7], 3))
    operands = [g.input([1, 3, 3, 2], "i1", Quant(0.05, 3)), filter]
    operands.append(g.const([4000, -3000], "i4", Quant([1.0, 1.0])))
    table = options("DepthwiseConv2D", stride_h=1, stride_w=1, depth_multiplier=1)
    g.outputs(g.op("DEPTHWISE_CONV_2D", operands, "i1", table, quant=Quant(0.2)))
    check(model, [rng.integers(-128, 128, (1, 3, 3, 2)).astype("i1")])


def test_zero_point_per_channel(check, rng):
    x, steps = rng.integers(0, 256, (1, 2, 2, 3)), rng.integers(0, 256, (2, 3))
    quant = Quant([0.01, 0.02], [100, 150])
    model = Model(circle=True)
    g = model.main
    filter = g.const(steps.reshape(2, 1, 1, 3), "u1", quant)
    image = g.input(x.shape, "u1", Quant(0.02, 128))
    g.outputs(pointwise(g, image, filter, g.const([0, 0]), "u1", Quant(0.2, 128)))
    real = 0.02 * (x - 128) @ ((steps.T - quant.zero_point) * quant.scale)
    check(model, [x.astype("u1")], [np.round(real / 0.2 + 128).astype("u1")])


@pytest.mark.parametrize("logits", [[127, -128], [5]])
def test_certain_softmax(check, logits):
    model = Model()
    x = model.main.input([len(logits)], "i1", Quant(0.1))
    table = options("Softmax", beta=1)
    model.main.outputs(model.main.op("SOFTMAX", [x], "i1", table, quant=Quant(1 / 256, -128)))
    check(model, [np.array(logits, "i1")])


def test_residual_block_runs_on_integer_kernels(check, tools, tmp_path, rng):
    model = Model()
    g = model.main

    def layer(x):
        filter = g.const(rng.integers(-99, 99, (8, 1, 1, 8)), "i1", Quant([0.004] * 8))
        return pointwise(g, x, filter, g.const([9] * 8, quant=Quant([1] * 8)), "i1", Quant(0.1, 5))

    branch = layer(g.input([1, 4, 4, 8], "i1", Quant(0.05, -3)))
    merged = g.op("ADD", [branch, layer(branch)], "i1", options("Add"), quant=Quant(0.2))
    g.outputs(layer(merged))
    path = check(model, [rng.integers(-99, 99, (1, 4, 4, 8)).astype("i1")], tolerance=QUANTIZED)

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(tools.convert(path), settings)
    nodes = onnx.load(settings.optimized_model_filepath).graph.node
    counts = collections.Counter(node.op_type for node in nodes)
    assert (counts["QLinearConv"], counts["QLinearAdd"]) == (3, 1), counts


# Custom operators, which LiteRT lacks. Each is checked against builtins or NumPy.


@pytest.mark.parametrize("padding", [0, VALID])
def test_transpose_conv_bias(check, tmp_path, rng, padding):
    x, values, bias = floats(rng, 1, 4, 3, 2), floats(rng, 3, 4, 4, 2), floats(rng, 3)
    shape = [1, 8 + 2 * padding, 6 + 2 * padding, 3]
    builtin, custom = Model(), Model()
    g = builtin.main
    operands = [g.const(shape), g.const(values), g.input(x.shape), g.const(bias)]
    table = options("TransposeConv", padding=padding, stride_h=2, stride_w=2)
    g.outputs(g.op("TRANSPOSE_CONV", operands, table=table))
    g = custom.main
    operands = [g.input(x.shape), g.const(values), g.const(bias)]
    fields = struct.pack("<3i", padding + 1, 2, 2)
    g.outputs(g.op("Convolution2DTransposeBias", operands, custom=fields))
    check(custom, [x], run_litert(builtin.save(tmp_path / "builtin"), [x]))


@pytest.mark.parametrize(
    ("name", "fields", "function"),
    [
        ("AddV2", {"T": 0}, np.add),
        ("MatMul", {"transpose_a": True}, lambda x, y: x.T @ y),
        ("BatchMatMulV2", {"adj_x": False, "adj_y": True}, lambda x, y: x @ y.T),
    ],
)
def test_tensorflow_operator(check, rng, name, fields, function):
    model, feeds = Model(circle=True), [floats(rng, 2, 3), floats(rng, 2, 3)]
    g = model.main
    g.outputs(g.op(name, [g.input([2, 3]), g.input([2, 3])], custom=fields))
    check(model, feeds, [function(*feeds)])


@pytest.mark.parametrize("with_batch", [False, True])
def test_max_pool_with_argmax(check, rng, with_batch):
    model, x = Model(circle=True), floats(rng, 2, 4, 6, 3)
    g = model.main
    fields = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    results = [g.tensor(), g.tensor(dtype="i8")]
    fields["include_batch_in_index"] = with_batch
    g.node("MaxPoolWithArgmax", [g.input(x.shape)], results, custom=fields)
    g.outputs(*results)
    maxima = x.reshape(2, 2, 2, 3, 2, 3).max((2, 4))
    places = np.argmax(maxima[..., None] == x.ravel(), -1)
    check(model, [x], [maxima, places if with_batch else places % x[0].size])


def test_damaged_files_never_crash(tools, tmp_path, rng):
    model = Model()
    g = model.main
    filter = sparsify(g, g.const(rng.integers(0, 2, (2, 1, 1, 2)), "i1", Quant([0.1, 0.2])))
    y = g.input([1, 2, 2, 2], "i1", Quant(0.1))
    y = pointwise(g, y, filter, g.const([1, 2]), "i1", Quant(0.2))
    y = g.op("RESHAPE", [y], "i1", options("Reshape", new_shape=[-1, 4]), quant=Quant(0.2))
    g.outputs(g.op("Vendor", [y, g.const(["a", "bc"])], custom={"a": [1, {"b": "c"}]}))
    original = np.frombuffer(model.to_bytes(), "u1")
    for index in range(500):
        damaged = original.copy()
        damaged[rng.integers(8, damaged.size, 2)] = rng.choice([0, 1, 2, 4, 127, 128, 255], 2)
        (tmp_path / f"{index}.tflite").write_bytes(damaged.tobytes())
    findings = tools.lint(*tmp_path.glob("*.tflite"))
    assert len({finding["rule"] for finding in findings}) > 4
