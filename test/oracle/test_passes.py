"""The conversion passes change no result, as ONNX Runtime computes it."""

import os

import onnx
import pytest

from modelgraph.check import assert_close, run_onnx
from support.random_onnx import random_model

SEEDS = range(int(os.environ.get("MG_SEEDS", "120")))
OPSETS = range(13, 27)


def count_transposes(graph):
    bodies = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    own = sum(node.op_type == "Transpose" for node in graph.node)
    return own + sum(map(count_transposes, bodies))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(tools, seed):
    model, inputs = random_model(seed)
    source = tools.scratch / "source.onnx"
    onnx.save(model, source)
    expected = run_onnx(source, inputs, optimize=False)

    optimized = tools.convert(source, "--optimize", name="optimized.onnx")
    assert_close(run_onnx(optimized, inputs, optimize=False), expected)
    graph = onnx.load(optimized).graph
    assert [value.name for value in graph.output] == [value.name for value in model.graph.output]
    assert count_transposes(graph) <= count_transposes(model.graph)

    # Down or up, and back again.
    opset = OPSETS[seed % len(OPSETS)]
    moved = tools.convert(source, "--opset", opset, name="moved.onnx")
    assert onnx.load(moved).opset_import[0].version == opset
    assert_close(run_onnx(moved, inputs, optimize=False), expected)
    back = tools.convert(moved, "--optimize", "--opset", OPSETS[-1 - seed % 7])
    assert_close(run_onnx(back, inputs, optimize=False), expected)
