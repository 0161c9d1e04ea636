"""Large constants are rearranged as NumPy rearranges them."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

# Sizes on both sides of a vector's width and of a tile's.
LAYOUTS = [
    ((131, 150), (1, 0)),
    ((6, 3, 3, 167), (0, 3, 1, 2)),
    ((1, 5, 5, 400), (3, 0, 1, 2)),
    ((300, 7, 7, 3), (0, 3, 1, 2)),
    ((17, 33, 19), (1, 0, 2)),
    ((4, 5, 6, 7, 18), (4, 2, 0, 3, 1)),
]
TYPES = [ml_dtypes.int4, np.int8, np.float16, np.float32, np.int64, np.complex128]


@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: dtype.__name__)
def test_transpose(tools, dtype):
    rng = np.random.default_rng(0)
    weights = [rng.integers(-8, 8, shape).astype(dtype) for shape, _ in LAYOUTS]
    stored = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(weights)]
    nodes = [
        helper.make_node("Transpose", [f"w{i}"], [f"y{i}"], perm=order)
        for i, (_, order) in enumerate(LAYOUTS)
    ]
    outputs = [
        helper.make_tensor_value_info(f"y{i}", tensor.data_type, [None] * len(tensor.dims))
        for i, tensor in enumerate(stored)
    ]
    graph = helper.make_graph(nodes, "weights", [], outputs, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(model, tools.scratch / "source.onnx")

    folded = onnx.load(tools.convert(tools.scratch / "source.onnx", "--optimize")).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in folded.initializer}
    results = {node.output[0]: constants[node.input[0]] for node in folded.node}
    for i, (array, (_, order)) in enumerate(zip(weights, LAYOUTS, strict=True)):
        np.testing.assert_array_equal(results[f"y{i}"], array.transpose(order))
