"""Operators on types that ONNX Runtime has no kernel for give ONNX's reference results."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from modelgraph.check import Tolerance, assert_close, run_onnx

SHAPE = (1, 4, 2, 2)
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
SIGNED = INTEGERS[::2]
CHANNELS = np.array([0.5, 1.0, 2.0, -1.0])

# The operator, its types, its operands and its attributes.
OPERATORS = [
    ("Where", [*INTEGERS, "bool"], [np.arange(16).reshape(SHAPE) % 3 == 0, "x", "y"], {}),
    ("Pad", ["int16", "uint16"], ["x", np.array([0, 0, 1, 0, 0, 0, 0, 1])], {}),
    ("Relu", SIGNED, ["x"], {}),
    ("Max", ["int16", "uint16"], ["x", "y"], {}),
    ("ArgMax", ["int16", "uint16", "uint32"], ["x"], {"axis": 1}),
    ("Trilu", INTEGERS, ["x"], {}),
    ("DepthToSpace", INTEGERS, ["x"], {"blocksize": 2}),
    ("DepthToSpace", ["int64"], ["x"], {"blocksize": 2, "mode": "CRD"}),
    ("SpaceToDepth", ["int32", "uint64"], ["x"], {"blocksize": 2}),
    ("CumSum", ["uint32", "uint64"], ["x", np.array(1)], {}),
    ("NonZero", ["int16", "uint64"], ["x"], {}),
    ("InstanceNormalization", ["float64"], ["x", CHANNELS, CHANNELS[::-1]], {}),
    ("Gelu", ["float64"], ["x"], {"approximate": "tanh"}),
    ("PRelu", ["float64"], ["x", "y"], {}),
    ("Mean", ["float64"], ["x", "y"], {}),
    *[(name, ["float64"], ["x"], {}) for name in ["Cos", "Cosh", "Sinh", "Tan", "Elu", "Selu"]],
    *[(name, ["float64"], ["x"], {}) for name in ["HardSigmoid", "HardSwish", "LeakyRelu", "Mish"]],
    *[(name, ["float64"], ["x"], {}) for name in ["Softplus", "Softsign", "GlobalAveragePool"]],
]
CASES = [(op, dtype, *rest) for op, dtypes, *rest in OPERATORS for dtype in dtypes]


def sample(rng, dtype):
    """Integers span their whole range, where a narrower stand-in or a float would show."""
    if dtype in INTEGERS:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, SHAPE, dtype, endpoint=True)
    return rng.random(SHAPE) < 0.5 if dtype == "bool" else rng.normal(0, 2, SHAPE)


def describe(name, array):
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element, [None] * array.ndim)


@pytest.mark.parametrize("op,dtype,operands,attributes", CASES, ids=[c[0] + c[1] for c in CASES])
def test_exact(tools, op, dtype, operands, attributes):
    rng = np.random.default_rng(0)
    names = [item if isinstance(item, str) else f"k{i}" for i, item in enumerate(operands)]
    feeds = {name: sample(rng, dtype) for name in names if name in "xy"}
    constants = {n: item for n, item in zip(names, operands, strict=True) if n not in feeds}
    node = helper.make_node(op, names, ["result"], **attributes)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        [node],
        "test",
        [helper.make_tensor_value_info(name, element, SHAPE) for name in feeds],
        [helper.make_empty_tensor_value_info("result")],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    (expected,) = ReferenceEvaluator(model).run(None, feeds)
    expected = expected if op in ("ArgMax", "NonZero") else expected.astype(dtype)
    model.graph.output[0].CopyFrom(describe("result", expected))
    onnx.save(model, tools.scratch / "source.onnx")

    converted = tools.convert(tools.scratch / "source.onnx", "--optimize")
    # Attributes are f32, which bounds how well two implementations can agree.
    assert_close(run_onnx(converted, list(feeds.values())), [expected], Tolerance(1e-7, 0))
