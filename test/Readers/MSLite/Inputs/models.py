"""Writes the models of this folder's tests into the folder that is named."""

import sys
from pathlib import Path

import numpy as np

from support.mslite import STRING, Id, Model, bit_packed, quant

FOLDER = Path(sys.argv[1])


def start(version="2.7.0"):
    model = Model(version)
    return model, model.main, model.main.input(np.zeros((2, 4), "f4"), name="x")


def relu(version="2.7.0"):
    model, graph, x = start(version)
    graph.outputs(graph.op("Activation", x, activation_type="RELU"))
    return model


def contents():
    model, graph, x = start()
    graph.input(np.zeros((1, 3, 2, 2), "f4"), [-1, 3, 2, 2], name="image", format="NCHW")
    graph.input(1.0, name="scalar")
    weight = np.int8([[1, -2, 3], [0, 7, -8], [1, 1, 1], [2, 2, 2]])
    parameters = quant([0.5, 0.25, 2.0], bits=4)
    packed = graph.const(weight, bit_packed(weight, 4), name="w", quantParams=parameters)
    y = graph.op("MatMulFusion", x, packed, quant_type="QUANT_WEIGHT")
    y = graph.op("Custom", y, type="Blur", attr=[{"name": "provider", "data": b"Acme"}])
    y = graph.op("Custom", y, np.uint8([1, 2]), type="ThirdPartyModel")
    words = graph.op("CustomNormalize", graph.strings(["a", "", "é"]), out=STRING)
    graph.outputs(words, y)
    model.root["fmkType"] = 4
    model.save(FOLDER / "contents.ms")


def early_release():
    model, graph, x = start("1.3.0")
    y = graph.op("Transpose", x, graph.const([1, 0], name="order", quantParams=[{}]))
    graph.outputs(graph.op("SwitchLayer", y))
    del model.root["subGraph"]
    model.save(FOLDER / "early.ms")


def training():
    for name in ("forward", "backward"):
        model, graph, x = start()
        weight = graph.const(np.ones((2, 4), "f4"), name="w")
        y = graph.op("MulFusion", x, weight)
        gradient = graph.op("AbsGrad", y, x)
        graph.op("ApplyMomentum", weight, np.zeros((2, 4), "f4"), 0.1, gradient, 0.9)
        graph.outputs(y if name == "forward" else gradient)
        model.save(FOLDER / f"{name}.ms")


def optimizer():
    model, graph, x = start()
    zeros = np.zeros((512, 512), "f4")
    gradient = graph.input(zeros)
    weight = graph.const(zeros + 1)
    moments = [graph.const(zeros, name=name) for name in "mv"]
    graph.op("Adam", weight, *moments, 0.9, 0.99, 0.1, 0.9, 0.99, 1e-8, gradient)
    graph.outputs(graph.op("Neg", x))
    model.save(FOLDER / "adam.ms")


def custom():
    for kind in ("Blur", "NNIE"):
        model, graph, x = start()
        y = graph.op("MatMulFusion", x, np.ones((4, 3), "f4"))
        graph.outputs(graph.op("Custom", y, type=kind))
        model.save(FOLDER / f"{kind}.ms")


def damaged():
    whole = relu().to_bytes()
    (FOLDER / "truncated.ms").write_bytes(whole[:-40])
    (FOLDER / "msl1.ms").write_bytes(whole.replace(b"MSL2", b"MSL1"))
    (FOLDER / "msl0.ms").write_bytes(whole.replace(b"MSL2", bytes(4)))

    model, graph, x = start()
    graph.outputs(graph.op("Neg", Id(9)))
    model.save(FOLDER / "bad_tensor.ms")

    model, graph, x = start()
    graph.outputs(graph.op("Call", graph.op("PartialFusion", x, sub_graph_index=3)))
    model.save(FOLDER / "bad_subgraph.ms")

    model, graph, x = start()
    graph.outputs(graph.op("AddFusion", x, graph.tensor(dims=[4], name="lost")))
    model.save(FOLDER / "undefined.ms")

    model = relu()
    model.root["nodes"][0]["primitive"] = {"value_type": 222}
    model.save(FOLDER / "future.ms")

    model = relu()
    model.root["obfuscate"] = True
    model.save(FOLDER / "obfuscated.ms")

    model = relu()
    fields = {"data": b"\1\0", "quantParams": quant(1.0), "weightQuantCompressType": "INDEXING"}
    model.main.tensor("i1", [50_000, 50_000], nodeType=0, name="bomb", **fields)
    model.save(FOLDER / "bomb.ms")

    model = relu()
    model.main.const([1.0], name="spare")
    model.main.op("Neg", model.root["inputIndex"][0])
    model.save(FOLDER / "untidy.ms")


contents()
early_release()
training()
optimizer()
custom()
damaged()
