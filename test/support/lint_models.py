"""Small ONNX models for the tests of mglint."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node


def tensor(name, shape=(4,), element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def weight(name, shape=(4,), seed=0):
    values = np.random.default_rng(seed).standard_normal(shape).astype(np.float32)
    return numpy_helper.from_array(values, name)


def model(nodes, weights=(), inputs=None, outputs=None, functions=(), **fields):
    graph = helper.make_graph(
        nodes, "main", inputs or [tensor("x")], outputs or [tensor("y")], weights
    )
    opsets = [helper.make_opsetid("", 17)]
    opsets += [helper.make_opsetid("local", 1)] if functions else []
    return helper.make_model(
        graph, opset_imports=opsets, functions=functions, **{"ir_version": 8, **fields}
    )


def with_dead(*names):
    """A working model with one warning for each name."""
    return model([*(node("Neg", ["x"], [name]) for name in names), node("Relu", ["x"], ["y"])])


def broken():
    return model([node("Add", ["x", "lost"], ["y"])])


def save(proto, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, path, format="protobuf", **options)
    return path
