"""Generated inputs. Each function writes one model of the given size."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from support import lite, mslite, pte, tengine

Generator = Callable[[Path, int], None]
RANDOM = np.random.default_rng(0)
#: The width of a layer in a long graph, and in a weight-heavy model, where it takes 16 MiB.
NARROW, WIDE = 8, 2048


def weights(*shape: int) -> NDArray[np.float32]:
    return (RANDOM.random(shape, np.float32) - 0.5) / shape[-1]


def save_onnx(path: Path, nodes: list[Any], constants: list[Any], shape: list[Any]) -> None:
    def port(name: str) -> Any:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph = helper.make_graph(nodes, "main", [port("x")], [port(nodes[-1].output[0])], constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )


def onnx_layers(path: Path, layers: int, width: int) -> None:
    """Residual layers of four nodes, with names as long as an exporter's."""
    nodes, constants, x = [], [], "x"
    for layer in range(layers):
        w, bias = (f"layers.{layer}.{name}" for name in ("weight", "bias"))
        constants += [
            numpy_helper.from_array(weights(width, width), w),
            numpy_helper.from_array(weights(width), bias),
        ]
        for step, (op, *others) in enumerate([("MatMul", w), ("Add", bias), ("Relu",), ("Add", x)]):
            name = f"/layers.{layer}/{op}_{step}"
            nodes.append(helper.make_node(op, [x, *others], [x := f"{name}_output_0"], name))
    save_onnx(path, nodes, constants, ["batch", width])


def lite_layers(path: Path, layers: int, width: int) -> None:
    model = lite.Model(circle=path.suffix == ".circle")
    graph, shape = model.main, [1, width]
    x = graph.input(shape)
    for _ in range(layers):
        y = graph.op("FULLY_CONNECTED", [x, graph.const(weights(width, width)), -1], shape=shape)
        y = graph.op("ADD", [y, graph.const(weights(width))], shape=shape)
        x = graph.op("ADD", [graph.op("RELU", [y], shape=shape), x], shape=shape)
    graph.outputs(x)
    model.save(path)


def tengine_layers(path: Path, layers: int, width: int) -> None:
    dense, eltwise, relu, add = 11, 9, 20, 2
    model = tengine.Model()
    x = model.input([1, width])
    for _ in range(layers):
        y = model.op(dense, [x, model.const(weights(width, width))], width)
        y = model.op(eltwise, [y, model.const(weights(width))], add, 0)
        x = model.op(eltwise, [model.op(relu, [y], 0.0), x], add, 0)
    model.save(path, x)


def mslite_layers(path: Path, layers: int, width: int) -> None:
    model = mslite.Model()
    graph = model.main
    x = graph.input(weights(1, width))
    for _ in range(layers):
        y = graph.op("FullConnection", x, weights(width, width))
        y = graph.op("AddFusion", y, weights(width))
        x = graph.op("AddFusion", graph.op("Activation", y, activation_type="RELU"), x)
    graph.outputs(x)
    model.save(path)


def executorch_layers(path: Path, layers: int, width: int) -> None:
    method, shape = pte.Method(), [1, width]
    x = method.input(shape)
    for _ in range(layers):
        y = method.call("mm.out", x, method.constant(weights(width, width)), method.tensor(shape))
        y = method.call("add.out", y, method.constant(weights(width)), 1, method.tensor(shape))
        y = method.call("relu.out", y, method.tensor(shape))
        x = method.call("add.out", y, x, 1, method.tensor(shape))
    path.write_bytes(pte.program(method.returning(x)))


LAYERS: dict[str, Callable[[Path, int, int], None]] = {
    "onnx": onnx_layers,
    "tflite": lite_layers,
    "circle": lite_layers,
    "ms": mslite_layers,
    "pte": executorch_layers,
    "tmfile": tengine_layers,
}


def lite_convolutions(path: Path, layers: int) -> None:
    """Every filter has to be transposed. Each takes 16 MiB."""
    model = lite.Model()
    graph, shape = model.main, [1, 8, 8, 683]
    x = graph.input(shape)
    for _ in range(layers):
        operands = [x, graph.const(weights(683, 3, 3, 683)), graph.const(weights(683))]
        x = graph.op(
            "CONV_2D", operands, table=lite.options("Conv2D", stride_h=1, stride_w=1), shape=shape
        )
    graph.outputs(x)
    model.save(path)


def lite_nibbles(path: Path, layers: int) -> None:
    """Every filter has four bits to an element, and has to be transposed. Each takes 16 MiB."""
    model = lite.Model()
    graph, width = model.main, 1932
    shape = [1, 8, 8, width]
    x = graph.input(shape)
    for _ in range(layers):
        data = RANDOM.bytes(9 * width * width // 2)
        packed = graph.tensor([width, 3, 3, width], "INT4", lite.Quant(0.01), data=data)
        table = lite.options("Conv2D", stride_h=1, stride_w=1)
        x = graph.op("CONV_2D", [x, packed, graph.const(weights(width))], table=table, shape=shape)
    graph.outputs(x)
    model.save(path)


def lite_quantized(path: Path, size: int) -> None:
    """Residual int8 convolutions, which expand more than other layers when they are lowered."""
    model = lite.Model()
    graph, shape = model.main, [1, 8, 8, NARROW]
    table = lite.options("Conv2D", stride_h=1, stride_w=1, fused_activation_function=lite.RELU)
    x = graph.input(shape, "i1", lite.Quant(0.05))
    for _ in range(size // 2):
        scales = RANDOM.uniform(0.001, 0.01, NARROW)
        steps = RANDOM.integers(-127, 128, (NARROW, 1, 1, NARROW))
        offsets = RANDOM.integers(-999, 999, NARROW)
        operands = [
            x,
            graph.const(steps, "i1", lite.Quant(scales)),
            graph.const(offsets, "i4", lite.Quant(0.05 * scales)),
        ]
        quant = lite.Quant(RANDOM.uniform(0.01, 0.1), -128)
        y = graph.op("CONV_2D", operands, "i1", table, shape=shape, quant=quant)
        x = graph.op("ADD", [x, y], "i1", shape=shape, quant=lite.Quant(0.05))
    graph.outputs(x)
    model.save(path)


def chain(path: Path, size: int) -> None:
    """The cheapest graph for onnx.checker: no weights and short names."""
    names = ["x", *(f"v{index}" for index in range(size))]
    nodes = [
        helper.make_node("Add" if i % 2 else "Relu", [names[i], *["x"] * (i % 2)], [names[i + 1]])
        for i in range(size)
    ]
    save_onnx(path, nodes, [], [1, NARROW])


def fan_out(path: Path, size: int) -> None:
    nodes = [helper.make_node("LeakyRelu", ["x"], [f"v{i}"], alpha=i / size) for i in range(size)]
    save_onnx(
        path,
        [*nodes, helper.make_node("Sum", [node.output[0] for node in nodes], ["y"])],
        [],
        [1, NARROW],
    )


def findings(path: Path, size: int) -> None:
    """Every node but the last is dead."""
    save_onnx(
        path, [helper.make_node("Relu", ["x"], [f"v{i}"]) for i in range(size + 1)], [], [1, NARROW]
    )


def transposes(path: Path, size: int) -> None:
    nodes, x = [], "x"
    for index in range(size // 2):
        permutation = [0, 2, 3, 1] if index % 2 else [0, 3, 1, 2]
        nodes += [
            helper.make_node("Transpose", [x], [f"t{index}"], perm=permutation),
            helper.make_node("Tanh", [f"t{index}"], [x := f"v{index}"]),
        ]
    save_onnx(path, nodes, [], [1, 4, 4, 4])


def nesting(path: Path, size: int) -> None:
    """Branches nested up to 25 deep, which protobuf can still write."""

    def branch(nodes: list[Any]) -> Any:
        result = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, [1])
        return helper.make_graph(nodes, result.name, [], [result])

    nodes = [helper.make_node("Abs", ["x"], ["leaf"])]
    depth = min(max(size // 4000, 1), 25)
    for level in range(depth):
        other = branch([helper.make_node("Neg", ["x"], [f"else{level}"])])
        nodes = [
            helper.make_node(
                "If", ["flag"], [f"v{level}_0"], then_branch=branch(nodes), else_branch=other
            )
        ]
        nodes += [
            helper.make_node("Tanh", [f"v{level}_{i}"], [f"v{level}_{i + 1}"])
            for i in range(size // depth)
        ]
    save_onnx(path, [helper.make_node("IsNaN", ["x"], ["flag"]), *nodes], [], [1])


SHAPES: dict[str, Generator] = {
    "fan-out": fan_out,
    "findings": findings,
    "transposes": transposes,
    "nesting": nesting,
}


class Inputs:
    """Writes each model once, into a folder that later runs reuse."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def make(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            write(partial := self.folder / f"partial-{name}")
            partial.rename(path)
        return path

    def graph(self, suffix: str, nodes: int) -> Path:
        return self.make(
            f"graph-{nodes}.{suffix}", lambda path: LAYERS[suffix](path, nodes // 4, NARROW)
        )

    def heavy(self, suffix: str, layers: int) -> Path:
        return self.make(
            f"heavy-{layers}.{suffix}", lambda path: LAYERS[suffix](path, layers, WIDE)
        )

    def shaped(self, generator: Generator, size: int, suffix: str = "onnx") -> Path:
        return self.make(
            f"{generator.__name__}-{size}.{suffix}", lambda path: generator(path, size)
        )
