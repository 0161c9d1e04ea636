"""Operators that ONNX Runtime could compute less exactly than LiteRT."""

import numpy as np

from modelgraph.check import run_litert, run_onnx
from support.lite import options
from support.lite_calls import drawn


def step_errors(tools, d):
    path = d.model.save(tools.scratch / "model")
    [expected] = run_litert(path, d.feeds)
    [actual] = run_onnx(tools.convert(path), d.feeds)
    return actual.astype(int) - expected


@drawn("RESIZE_BILINEAR", "q8 qu8", count=1)
def test_interpolation_rounds(tools, d):
    x = d.input([1, 9, 9, 8], low=1)
    d.emit([x, d.const([20, 23])], options("ResizeBilinear", half_pixel_centers=True))
    assert abs(step_errors(tools, d).mean()) < 0.1


@drawn("FULLY_CONNECTED", "q8", count=4)
def test_dense_layer_keeps_its_weights(tools, d):
    x = d.input([2, 9, 64])
    table = options("FullyConnected", keep_num_dims=True)
    d.emit([x, *d.weights([32, 64], 0)], table, quant=d.grid(8))
    assert np.count_nonzero(step_errors(tools, d)) < 10


@drawn("MAXIMUM MINIMUM", "i8", count=1)
def test_large_integers_keep_their_order(tools, d):
    d.emit([d.feed(d.rng.integers(-(2**32), 2**32, 64)) for _ in range(2)])
    assert not step_errors(tools, d).any()
