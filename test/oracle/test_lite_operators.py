"""Random one-operator TFLite and Circle models, run in LiteRT and, converted, in ONNX Runtime.

MG_SEEDS sets how many models are drawn for each operator and element type.
"""

import os
import zlib

import numpy as np
import pytest

from modelgraph.check import Tolerance, assert_close, open_onnx, run_litert, run_onnx, run_session
from support.lite import VALID, Model, options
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


def test_floor_of_a_quotient_that_rounds_up(tools, tmp_path):
    model, feeds = Model(), [np.float32([1, 2, -1]), np.float32([0.1, 0.2, -0.1])]
    g = model.main
    g.outputs(g.op("FLOOR_DIV", [g.input([3]), g.input([3])]))
    path = model.save(tmp_path / "model")
    assert_close(tools.convert_and_run(path, feeds), run_litert(path, feeds))


def test_repeated_indices_add_up_on_several_threads(tools, tmp_path):
    """ONNX Runtime's own ScatterND loses some of these updates."""
    model, count = Model(), 200_000
    g = model.main
    operands = [g.input([count, 1], "i4"), g.input([count, 8]), g.const([2, 8])]
    g.outputs(g.op("SCATTER_ND", operands, "f4"))
    session = open_onnx(tools.convert(model.save(tmp_path / "model")), threads=4)
    feeds = [np.zeros((count, 1), "i4"), np.ones((count, 8), "f4")]
    for _ in range(20):
        assert run_session(session, feeds)[0].tolist() == [[count] * 8, [0] * 8]


@pytest.mark.parametrize("dynamic", [False, True])
def test_backward_slice_from_before_the_start(tools, tmp_path, dynamic):
    """ONNX's own Slice would give the first cell."""
    model, x = Model(), np.arange(4, dtype="f4")
    g = model.main
    cells, given = g.input(x.shape), g.input([1], "i4")
    g[cells].shapeSignature = [-1 if dynamic else 4]
    begins = [given, *(g.const([begin]) for begin in (-5, -4, -2))]
    bounds = [g.const([-9]), g.const([-1])]
    g.outputs(*(g.op("STRIDED_SLICE", [cells, begin, *bounds]) for begin in begins))
    path = model.save(tmp_path / "model")
    for first in -5, -4:
        expected = [x[begin:-9:-1] for begin in (first, -5, -4, -2)]
        assert_close(tools.convert_and_run(path, [x, np.array([first], "i4")]), expected)


@pytest.mark.parametrize("name", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("kernel", [1, 3])
def test_zero_padding_before_a_pool(tools, tmp_path, name, kernel):
    """ONNX Runtime would merge the two, and then lose the zeros or fail to load."""
    model, x = Model(), -np.arange(1, 33, dtype="f4").reshape(1, 4, 4, 2)
    g = model.main
    padded = g.op("PAD", [g.input(x.shape), g.const([[0, 0], [1, 1], [1, 1], [0, 0]])])
    window = {"stride_h": 1, "stride_w": 1, "filter_height": kernel, "filter_width": kernel}
    g.outputs(g.op(name, [padded], table=options("Pool2D", padding=VALID, **window)))
    path = model.save(tmp_path / "model")
    assert_close(tools.convert_and_run(path, [x]), run_litert(path, [x]))


def test_any_and_all_of_nothing(tools, tmp_path):
    model = Model()
    g = model.main
    flags = g.input([2, 1], "?")
    g[flags].shapeSignature = [2, -1]
    names = ["REDUCE_ANY", "REDUCE_ALL"]
    g.outputs(*(g.op(name, [flags, g.const([1])], dtype="?") for name in names))
    actual = tools.convert_and_run(model.save(tmp_path / "model"), [np.zeros([2, 0], bool)])
    assert_close(actual, [np.zeros(2, bool), np.ones(2, bool)])


def test_blocks_of_wide_integers_with_a_dynamic_size(tools, tmp_path):
    """ONNX Runtime has neither operator for int64, and no float holds these values."""
    model, x = Model(), np.arange(2**60, 2**60 + 192).reshape(2, 4, 6, 4)
    g = model.main
    image = g.input(x.shape, x.dtype)
    g[image].shapeSignature = [-1, -1, -1, 4]
    g.outputs(
        g.op("DEPTH_TO_SPACE", [image], table=options("DepthToSpace", block_size=2), dtype=x.dtype),
        g.op("SPACE_TO_DEPTH", [image], table=options("SpaceToDepth", block_size=2), dtype=x.dtype),
    )
    path = model.save(tmp_path / "model")
    assert_close(tools.convert_and_run(path, [x]), run_litert(path, [x]))


def test_output_without_a_fixed_rank_gets_a_warning(tools, tmp_path):
    model = Model()
    g = model.main
    x = g.input([1, 3])
    g[x].shapeSignature = [-1, 3]
    g.outputs(g.op("SQUEEZE", [x]))
    command = ["mgconvert", model.save(tmp_path / "model"), "-o", tmp_path / "out.onnx"]
    assert "has no fixed rank" in tools.run(*command).stderr
    assert tools.run(*command, "--input-shape", f"{g[x].name}=2x3").stderr == ""
