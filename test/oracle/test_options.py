"""The options that change a model's interface change nothing else."""

import numpy as np
import onnx
import pytest

from modelgraph.check import Tolerance, assert_close, run_onnx
from support.random_onnx import random_model

# A quantised layer that saturates, between operators that move stored values.
QUANTIZED = """
<ir_version: 10, opset_import: ["" : 21]>
net (int8[2,3] x) => (int8[16] y)
<float in = {0.05}, int8 point = {7}, float out = {0.01}, int8 least = {-128},
 int8[3,4] w = {9,-3,4,1,7,2,-8,5,3,-6,2,4}, float[4] scales = {0.1,0.2,0.05,0.1},
 int64[4] pads = {1,0,1,0}, int64[1] flat = {-1}> {
    padded = Pad(x, pads)
    a = DequantizeLinear(padded, in, point)
    b = DequantizeLinear(w, scales)
    product = MatMul(a, b)
    stored = QuantizeLinear(product, out, least)
    y = Reshape(stored, flat)
}"""


def test_dequantize(tools):
    source = tools.scratch / "source.onnx"
    onnx.save(onnx.parser.parse_model(QUANTIZED), source)
    x = np.array([[90, -20, 11], [-128, 30, 127]], np.int8)
    (stored,) = run_onnx(source, [x], optimize=False)
    assert {-128, 127} < set(stored)

    converted = tools.convert(source, "--dequantize")
    assert not [n for n in onnx.load(converted).graph.node if "uantize" in n.op_type]
    actual = run_onnx(converted, [(x.astype(np.float32) - 7) * 0.05])
    half_a_step = Tolerance(relative=0, absolute=0.00501)
    assert_close(actual, [(stored.astype(np.float32) + 128) * 0.01], half_a_step)


@pytest.mark.parametrize("seed", range(12))
def test_channels_first(tools, seed):
    model, inputs = random_model(seed)
    source = tools.scratch / "source.onnx"
    onnx.save(model, source)
    results = run_onnx(source, inputs, optimize=False)
    images = [
        v.name for v, result in zip(model.graph.output, results, strict=True) if result.ndim > 2
    ]

    converted = tools.convert(source, "--channels-first", ",".join(sorted({"x", *images})))
    actual = run_onnx(converted, [np.moveaxis(inputs[0], -1, 1)], optimize=False)
    assert_close(actual, [np.moveaxis(r, -1, 1) if r.ndim > 2 else r for r in results])


def test_halves_of_a_cut_compose(tools):
    source = tools.scratch / "source.onnx"
    onnx.save(onnx.parser.parse_model(QUANTIZED), source)
    head = tools.convert(source, "--outputs", "product", name="head.onnx")
    tail = tools.convert(source, "--inputs", "product", name="tail.onnx")
    inputs = [np.arange(6, dtype=np.int8).reshape(2, 3) * 5]
    middle = run_onnx(head, inputs, optimize=False)
    assert_close(run_onnx(tail, middle), run_onnx(source, inputs, optimize=False))


def test_input_shape(tools):
    source = tools.scratch / "source.onnx"
    onnx.save(onnx.parser.parse_model(QUANTIZED), source)
    converted = tools.convert(source, "--input-shape", "x=5x3")
    assert onnx.load(converted).graph.output[0].type.tensor_type.shape.dim[0].dim_value == 28
    assert run_onnx(converted, [np.zeros((5, 3), np.int8)])[0].shape == (28,)
