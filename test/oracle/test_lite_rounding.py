"""Operators that ONNX Runtime could compute less exactly than LiteRT."""

import numpy as np
import pytest

from modelgraph.check import run_litert, run_onnx
from support.lite import Model, options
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


@pytest.mark.parametrize("axes", [[0], [1], [0, 1]])
@pytest.mark.parametrize(("name", "reduce"), [("REDUCE_MAX", np.max), ("REDUCE_MIN", np.min)])
def test_extremes_of_large_integers(tools, name, reduce, axes):
    rng = np.random.default_rng(0)
    x = (rng.choice([-(2**31), -1, 0, 2**31 - 1], (32, 1)) << 32) + rng.integers(0, 2**32, (32, 64))
    x[0, 0], x[1, 1] = np.iinfo(np.int64).max, np.iinfo(np.int64).min
    model = Model()
    g = model.main
    g.outputs(g.op(name, [g.input(x.shape, "i8"), g.const(axes)], "i8", options("Reducer")))
    [actual] = run_onnx(tools.convert(model.save(tools.scratch / "model")), [x])
    np.testing.assert_array_equal(actual, reduce(x, tuple(axes)))
