"""ONNX and TFLite networks through the real converter to .ms, and back through mgconvert.

The result must match the MindSpore Lite runtime, and the original network too.
"""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from modelgraph.check import FLOAT, QUANTIZED, Tolerance, assert_close, run_litert, run_onnx
from support import lite


class Network:
    """Builds an ONNX graph. Operands that are not names become initializers.

    The networks spell out their attributes, because the converter lacks many of ONNX's defaults.
    """

    def __init__(self, prefix=""):
        self.rng = np.random.default_rng(0)
        self.prefix = prefix
        self.nodes, self.initializers, self.inputs, self.samples = [], [], [], []

    def input(self, *shape, declared=None):
        self.samples.append(self.rng.standard_normal(shape).astype("f4"))
        name = f"{self.prefix}input{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, 1, declared or shape))
        return name

    def weight(self, *shape):
        return (self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype("f4")

    def name(self, operand):
        if not isinstance(operand, str):
            name = f"{self.prefix}constant{len(self.initializers)}"
            self.initializers.append(numpy_helper.from_array(np.asarray(operand), name))
            return name
        return operand

    def __call__(self, op, *operands, results=1, **attributes):
        name = f"{self.prefix}{op}{len(self.nodes)}"
        names = [f"{name}_{index}" for index in range(results)]
        self.nodes.append(helper.make_node(op, map(self.name, operands), names, name, **attributes))
        return names[0] if results == 1 else names

    def conv(self, x, inputs, outputs, size=3, group=1, **attributes):
        weights = self.weight(outputs, inputs // group, size, size), self.weight(outputs) / 4
        attributes |= {"kernel_shape": [size] * 2, "pads": [size // 2] * 4, "group": group}
        return self("Conv", x, *weights, **{"strides": [1, 1], "dilations": [1, 1]} | attributes)

    def dense(self, x, inputs, outputs):
        return self("Add", self("MatMul", x, self.weight(outputs, inputs).T), self.weight(outputs))

    def graph(self, *outputs):
        results = [helper.make_tensor_value_info(name, 1, None) for name in outputs]
        return helper.make_graph(
            self.nodes, self.prefix or "network", self.inputs, results, self.initializers
        )

    def save(self, path, outputs):
        opsets = [helper.make_opsetid("", 13)]
        onnx.save(helper.make_model(self.graph(*outputs), opset_imports=opsets, ir_version=7), path)
        return path


def classifier(net, declared=None):
    x = net("Relu", net.conv(net.input(1, 3, 32, 32, declared=declared), 3, 16, strides=[2, 2]))
    x = net("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for _ in range(2):
        y = net("Clip", net.conv(x, 16, 48, 1), np.float32(0), np.float32(6))
        y = net("Relu", net.conv(y, 48, 48, group=48))
        x = net("Add", x, net.conv(y, 48, 16, 1))
    x = net("Flatten", net("GlobalAveragePool", x))
    return [net("Gemm", x, net.weight(40, 16), net.weight(40), transB=1)]


def dynamic_classifier(net):
    return classifier(net, ["batch", 3, "height", "width"])


def segmenter(net):
    skip = net("LeakyRelu", net.conv(net.input(1, 3, 16, 20), 3, 8), alpha=0.1)
    x = net("AveragePool", skip, kernel_shape=[2, 2], strides=[2, 2])
    x = net(
        "InstanceNormalization", net.conv(x, 8, 16), net.weight(16), net.weight(16), epsilon=1e-3
    )
    x = net("PRelu", x, net.weight(16).reshape(16, 1, 1))
    geometry = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "dilations": [1, 1]}
    up = net("ConvTranspose", x, net.weight(16, 8, 3, 3), output_padding=[1, 1], **geometry)
    bilinear = {"mode": "linear", "coordinate_transformation_mode": "half_pixel"}
    resized = net("Resize", x, "", np.float32([1, 1, 2, 2]), **bilinear)
    x = net("Concat", skip, up, resized, net("DepthToSpace", x, blocksize=2), axis=1)
    statistics = [net.weight(36), net.weight(36), net.weight(36), abs(net.weight(36)) + 1]
    x = net("Pad", net("BatchNormalization", x, *statistics), [0, 0, 1, 1] * 2, mode="reflect")
    scores, offsets = net("Split", net.conv(x, 36, 8, 1), [3, 5], axis=1, results=2)
    return [
        net("Softmax", scores, axis=1),
        net("LRN", offsets, size=3, alpha=0.5, beta=0.75, bias=1.0),
    ]


def transformer(net, declared=None):
    def normalize(x):
        x = net("Sub", x, net("ReduceMean", x, axes=[-1]))
        variance = net("ReduceMean", net("Pow", x, np.float32(2)), axes=[-1])
        x = net("Div", x, net("Sqrt", net("Add", variance, np.float32(1e-5))))
        return net("Add", net("Mul", x, net.weight(32)), net.weight(32))

    def heads(x, order):
        lead = net("Slice", net("Shape", x), [0], [2])
        split = net("Reshape", net.dense(x, 32, 32), net("Concat", lead, [4, 8], axis=0))
        return net("Transpose", split, perm=order)

    x = net.input(2, 6, 32, declared=declared)
    scores = net("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1]))
    weights = net("Softmax", net("Div", scores, np.float32(8)), axis=-1)
    mixed = net("Transpose", net("MatMul", weights, heads(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = normalize(net("Add", x, net("Reshape", mixed, [0, 0, 32])))
    y = net.dense(x, 32, 64)
    gate = net("Add", net("Erf", net("Div", y, np.float32(2**0.5))), np.float32(1))
    y = net.dense(net("Mul", net("Mul", y, gate), np.float32(0.5)), 64, 32)
    return [net("Gather", normalize(net("Add", x, y)), 0, axis=1)]


def dynamic_transformer(net):
    return transformer(net, ["batch", "length", 32])


def recognizer(net):
    """One direction, since this runtime interleaves two wrongly."""
    weights = [net.weight(1, 24, 8), net.weight(1, 24, 6), net.weight(1, 48)]
    states = [net.weight(1, 2, 6), net.weight(1, 2, 6)]
    y, _, cell = net("LSTM", net.input(5, 2, 8), *weights, "", *states, hidden_size=6, results=3)
    return [net.dense(net("Squeeze", y, [1]), 6, 7), net("Tanh", cell)]


def branching(net):
    x = net.dense(net.input(2, 8), 8, 8)
    arms = {}
    for name, op in [("then_branch", "Abs"), ("else_branch", "Relu")]:
        arm = Network(name)
        arms[name] = arm.graph(arm(op, x))
    condition = net("Greater", net("ReduceSum", x, keepdims=0), np.float32(0))
    return [net("Neg", net("If", condition, **arms))]


def looping(net):
    body = Network("body")
    body.inputs = [helper.make_tensor_value_info(*p) for p in [("i", 7, []), ("go", 9, [])]]
    state = body("Tanh", body.dense(body.input(2, 8), 8, 8))
    graph = body.graph(body("Identity", "go"), state, body("Neg", state))
    graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.BOOL
    _, steps = net("Loop", 3, True, net("Abs", net.input(2, 8)), body=graph, results=2)
    return [net("Abs", steps)]


def quantization(kind, bits=8):
    """0 bits means entropy coding, on which the converter fails for small tensors."""
    limits = {"min_quant_weight_size": 0 if bits else 1000, "min_quant_weight_channel": 1}
    common = {"quant_type": kind, "bit_num": bits} | limits
    return {"config": {"common_quant_param": common}}


def round_trip(tools, mindspore, source, inputs, tolerance=FLOAT, **job):
    """What the converted model gives, once that has matched the runtime."""
    model = tools.scratch / "model.ms"
    from_runtime = mindspore(model, inputs, source=source, **job)
    assert tools.lint(model) == []
    outputs = run_onnx(tools.convert(model), inputs, optimize=tolerance is FLOAT)
    assert_close(outputs, from_runtime, tolerance)
    return outputs


NCHW = {"input_format": "NCHW"}


@pytest.mark.parametrize(
    "network",
    [
        *(classifier, dynamic_classifier, segmenter, transformer, dynamic_transformer),
        *(recognizer, branching, looping),
    ],
)
def test_float_network(tools, mindspore, network):
    net = Network()
    source = net.save(tools.scratch / "source.onnx", network(net))
    outputs = round_trip(tools, mindspore, source, net.samples, settings=NCHW)
    assert_close(outputs, run_onnx(source, net.samples))


@pytest.mark.parametrize("network", [segmenter, transformer])
@pytest.mark.parametrize(
    ("job", "loss"),
    [
        pytest.param({"settings": NCHW | {"weight_fp16": True}}, 0.01, id="fp16"),
        pytest.param(quantization("WEIGHT_QUANT", 0), 0.3, id="entropy-coded"),
    ],
)
def test_small_weights(tools, mindspore, network, job, loss):
    """The runtime must be matched closely, and the original within what the weights lose."""
    net = Network()
    source = net.save(tools.scratch / "source.onnx", network(net))
    outputs = round_trip(tools, mindspore, source, net.samples, **{"settings": NCHW} | job)
    assert_close(outputs, run_onnx(source, net.samples), Tolerance(relative=loss))


@pytest.mark.parametrize("network", [classifier, segmenter, transformer])
@pytest.mark.parametrize(("bits", "loss"), [(4, 0.5), (6, 0.1), (8, 0.03), (12, 2e-3), (16, 2e-4)])
def test_fixed_width_weights(tools, mindspore, network, bits, loss):
    """This runtime cannot load what its converter writes here, so only the original is compared."""
    net = Network()
    source = net.save(tools.scratch / "source.onnx", network(net))
    model = tools.scratch / "model.ms"
    mindspore(model, None, source=source, settings=NCHW, **quantization("WEIGHT_QUANT", bits))
    assert " quant(" in tools.text(model)
    assert [finding for finding in tools.lint(model) if finding["severity"] == "error"] == []
    outputs = run_onnx(tools.convert(model), net.samples, optimize=False)
    assert_close(outputs, run_onnx(source, net.samples), Tolerance(relative=loss))


def test_dynamic_quantization(tools, mindspore):
    net = Network()
    source = net.save(tools.scratch / "source.onnx", transformer(net))
    job = quantization("DYNAMIC_QUANT")
    outputs = round_trip(tools, mindspore, source, net.samples, QUANTIZED, **job)
    assert "DynamicQuant" in tools.text(tools.scratch / "model.ms")
    assert_close(outputs, run_onnx(source, net.samples), Tolerance(relative=0.1))


def test_int8_tflite_network(tools, mindspore):
    """The wheel's converter cannot calibrate, so full quantisation has to come from the source."""
    rng = np.random.default_rng(0)
    model = lite.Model()
    graph = model.main
    steps = lite.Quant(0.05, -3)

    def layer(name, x, weight_shape, scales, shape, table):
        weight = graph.const(rng.integers(-127, 128, weight_shape, "i1"), quant=lite.Quant(scales))
        bias = rng.integers(-999, 999, weight_shape[0], "i4")
        bias = graph.const(bias, quant=lite.Quant(np.multiply(scales, steps.scale)))
        return graph.op(name, [x, weight, bias], "i1", table, shape=shape, quant=steps)

    image, strides = [1, 6, 6, 4], {"stride_h": 1, "stride_w": 1}
    x = graph.op("QUANTIZE", [graph.input(image)], "i1", shape=image, quant=steps)
    scales = [0.001, 0.002, 0.003, 0.002]
    y = layer("CONV_2D", x, (4, 3, 3, 4), scales, image, lite.options("Conv2D", **strides))
    x = graph.op("ADD", [x, y], "i1", lite.options("Add"), shape=image, quant=steps)
    x = layer("FULLY_CONNECTED", x, (9, 144), 0.001, [1, 9], lite.options("FullyConnected"))
    graph.outputs(graph.op("DEQUANTIZE", [x], shape=[1, 9]))
    source = model.save(tools.scratch / "source.tflite")
    inputs = [rng.standard_normal(image).astype("f4")]
    outputs = round_trip(tools, mindspore, source, inputs, QUANTIZED)
    assert_close(outputs, run_litert(source, inputs), QUANTIZED)


def test_tflite_network(tools, mindspore):
    rng = np.random.default_rng(0)
    model = lite.Model()
    graph = model.main

    def weights(*shape):
        return graph.const(rng.standard_normal(shape).astype("f4") / 3)

    def op(name, inputs, shape, table=None, **fields):
        return graph.op(name, inputs, "f4", table and lite.options(table, **fields), shape=shape)

    halved, image = {"stride_h": 2, "stride_w": 2}, [1, 8, 8, 4]
    relu6 = {"fused_activation_function": lite.RELU6}
    x = graph.input([1, 15, 16, 3])
    x = op("CONV_2D", [x, weights(4, 3, 3, 3), weights(4)], image, "Conv2D", **halved, **relu6)
    operands = [op("HARD_SWISH", [x], image), weights(1, 3, 3, 4), weights(4)]
    y = op(
        "DEPTHWISE_CONV_2D", operands, [1, 4, 4, 4], "DepthwiseConv2D", depth_multiplier=1, **halved
    )
    y = op(
        "TRANSPOSE_CONV",
        [graph.const(image), weights(4, 3, 3, 4), y],
        image,
        "TransposeConv",
        **halved,
    )
    x = op("ADD", [x, y], image, "Add")
    x = op(
        "RESIZE_BILINEAR",
        [x, graph.const([5, 11])],
        [1, 5, 11, 4],
        "ResizeBilinear",
        align_corners=True,
    )
    window = {"filter_height": 3, "filter_width": 3}
    x = op("AVERAGE_POOL_2D", [x], [1, 3, 6, 4], "Pool2D", **window, **halved)
    y = op("FULLY_CONNECTED", [x, weights(5, 72), weights(5)], [1, 5], "FullyConnected")
    mean = op("MEAN", [x, graph.const([1, 2])], [1, 4], "Reducer")
    graph.outputs(op("SOFTMAX", [y], [1, 5], "Softmax", beta=1), mean)
    source = model.save(tools.scratch / "source.tflite")
    inputs = [rng.standard_normal((1, 15, 16, 3)).astype("f4")]
    assert_close(round_trip(tools, mindspore, source, inputs), run_litert(source, inputs))
