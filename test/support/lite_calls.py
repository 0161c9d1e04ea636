"""Compares a drawn TFLite model with its conversion, over one call or several."""

import os
import zlib

import numpy as np
import pytest

from modelgraph.check import Tolerance, assert_close, open_litert, open_onnx, run_onnx, run_session
from support.lite_cases import Draw

#: MG_SEEDS scales how many models are drawn.
SCALE = int(os.environ.get("MG_SEEDS", "1"))
EXACT = Tolerance(relative=1e-4)


def drawn(names, kinds="f4", count=2):
    """Runs a test with a seeded `d` for each operator and element type."""
    cases = [
        (name, kind, seed)
        for name in names.split()
        for kind in kinds.split()
        for seed in range(count * SCALE)
    ]
    draws = [
        Draw(np.random.default_rng([zlib.crc32(f"{name}{kind}".encode()), seed]), name, kind)
        for name, kind, seed in cases
    ]
    return pytest.mark.parametrize("d", draws, ids=["-".join(map(str, case)) for case in cases])


def call_litert(path, calls):
    """The outputs of each call, with state carried from one to the next."""
    interpreter = open_litert(path, reference=False)
    interpreter.allocate_tensors()
    results = []
    for feeds in calls:
        for details, value in zip(interpreter.get_input_details(), feeds, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        results.append(
            [interpreter.get_tensor(o["index"]) for o in interpreter.get_output_details()]
        )
    return results


def call_with_state(path, calls, initial=None):
    """The same for a model converted with --expose-state. States start as zeros by default."""
    session = open_onnx(path)
    extra = session.get_inputs()[len(calls[0]) :]
    assert extra, "the model has no state"
    assert [o.name for o in session.get_outputs()[-len(extra) :]] == [
        f"{i.name}_next" for i in extra
    ]
    types = [state.type[len("tensor(") : -1].replace("float", "float32") for state in extra]
    states = initial or [np.zeros(i.shape, dtype) for i, dtype in zip(extra, types, strict=True)]
    results = []
    for feeds in calls:
        outputs = run_session(session, [*feeds, *states])
        results.append(outputs[: -len(extra)])
        states = outputs[-len(extra) :]
    return results


def check(tools, d, expected=None, tolerance=EXACT, *, static=False):
    """One call, against LiteRT unless `expected` is given. Half the models get dynamic extents."""
    path = tools.scratch / "model"
    if expected is None:
        [expected] = call_litert(d.model.save(path), [d.feeds])
    for index, array in zip(d.graph.table.outputs, expected, strict=True):
        d.graph[index].shape, d.graph[index].hasRank = list(np.shape(array)), True
    if not static and d.chance():
        for index, axes in d.dynamic_axes.items():
            shape = d.graph[index].shape
            d.graph[index].shapeSignature = [-1 if a in axes else n for a, n in enumerate(shape)]
        for index in set(d.graph.table.outputs) - set(d.graph.table.inputs):
            d.graph[index].shapeSignature = [-1] * len(d.graph[index].shape)
    faults = {"shape-mismatch", "declared-shape", "declared-type"}
    findings = tools.lint(d.model.save(path))
    assert [f["message"] for f in findings if f["severity"] == "error" or f["rule"] in faults] == []
    expected = [np.asarray(array) for array in expected]
    assert_close(run_onnx(tools.convert(path), d.feeds), expected, tolerance)


def check_stateful(tools, d, tolerance=EXACT, initial=None):
    """Three calls with exposed state, then a first call without."""
    calls = [[d.rng.permuted(feed) if feed.ndim else feed for feed in d.feeds] for _ in range(3)]
    path = d.model.save(tools.scratch / "model")
    expected = call_litert(path, calls)
    actual = call_with_state(tools.convert(path, "--expose-state"), calls, initial)
    for got, wanted in zip(actual, expected, strict=True):
        assert_close(got, wanted, tolerance)
    check(tools, d, tolerance=tolerance)
