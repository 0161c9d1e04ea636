"""Random one-operator TFLite and Circle models, run in LiteRT and, converted, in ONNX Runtime.

MG_SEEDS sets how many models are drawn for each operator and element type.
"""

import os
import zlib

import numpy as np
import pytest

from modelgraph.check import Tolerance, assert_close, run_litert, run_onnx
from support.lite import Model, options
from support.lite_cases import CASES, Draw

SEEDS = range(int(os.environ.get("MG_SEEDS", "1")))
PARAMETERS = [
    pytest.param(name, kind, seed, id=f"{name}-{kind}-{seed}")
    for name, (_, kinds) in CASES.items()
    for kind in kinds
    for seed in SEEDS
]


@pytest.mark.parametrize(("name", "kind", "seed"), PARAMETERS)
def test_operator(tools, tmp_path, name, kind, seed):
    rng = np.random.default_rng([zlib.crc32(f"{name}{kind}".encode()), seed])
    draw = Draw(rng, name, kind)
    CASES[name][0](draw)
    model, graph = draw.model, draw.graph
    path = model.save(tmp_path / "model")
    expected = run_litert(path, draw.feeds, reference=draw.reference)

    # With LiteRT's shapes declared, any other inferred shape is a finding.
    for index, array in zip(graph.table.outputs, expected, strict=True):
        graph[index].shape, graph[index].hasRank = list(array.shape), True
    model.circle = draw.chance()
    model.save(path)
    assert [finding["message"] for finding in tools.lint(path)] == []

    if draw.chance():
        for index, axes in draw.dynamic_axes.items():
            shape = graph[index].shape
            graph[index].shapeSignature = [-1 if a in axes else n for a, n in enumerate(shape)]
        for index in graph.table.outputs:
            graph[index].shapeSignature = [-1] * len(graph[index].shape)
        model.save(path)
    actual = run_onnx(tools.convert(path), draw.feeds)
    assert_close(actual, expected, Tolerance(relative=1e-4, steps=draw.steps))


@pytest.mark.parametrize("aligns", [False, True])
@pytest.mark.parametrize("centers", [False, True])
def test_nearest_cell_at_boundaries(tools, tmp_path, aligns, centers):
    """At these sizes, dividing by the ratio and multiplying by its reciprocal round apart."""
    model = Model()
    g = model.main
    table = options("ResizeNearestNeighbor", align_corners=aligns, half_pixel_centers=centers)
    feeds, results = [], []
    for before, after in [(14, 2), (26, 8), (14, 23), (2, 41), (2, 82), (5, 15), (3, 1)]:
        feeds.append(np.arange(before, dtype="f4").reshape(1, before, 1, 1))
        operands = [g.input(feeds[-1].shape), g.const([after, 1])]
        results.append(g.op("RESIZE_NEAREST_NEIGHBOR", operands, table=table))
    g.outputs(*results)
    path = model.save(tmp_path / "model")
    assert_close(tools.convert_and_run(path, feeds), run_litert(path, feeds))
