"""Hand-built ExecuTorch programs convert to what NumPy computes."""

import json
import random

import numpy as np
import pytest

from modelgraph.check import assert_close, run_onnx
from support import pte, pte_cases
from support.pte_cases import WEIGHTS


def f(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def write(tools, data, name="model.pte"):
    (tools.scratch / name).write_bytes(data)
    return tools.scratch / name


def attention(query, key, value, mask):
    scores = np.exp(query * 0.5 @ key.swapaxes(-1, -2) + mask)
    return [scores / scores.sum(-1, keepdims=True) @ value]


def argmax_pool(x):
    windows = x.reshape(1, 2, 2, 2, 3, 2).transpose(0, 1, 3, 5, 4, 2).reshape(1, 2, 2, 2, 6)
    return [windows.max(-1), windows.argmax(-1).astype(np.int32)]


def branches(outer, inner, x):
    y = np.abs(x) if not outer.all() else np.sin(x) if inner else np.cos(x)
    return [y, x if outer.all() and inner else x * 0]


FOUR_BIT = np.float32([[0.5, 1, 1.5], [-2, 0, 8]])
CASES = [
    (pte_cases.views, [f(2, 3)], lambda x: [np.exp(np.maximum(-x, 0)).reshape(3, 2), x.ravel()]),
    (pte_cases.state, [f(6)], lambda x: [-WEIGHTS - x.reshape(2, 3)]),
    *(
        (pte_cases.branches, [np.array([True, outer]), np.array(inner), f(3)], branches)
        for outer in (False, True)
        for inner in (False, True)
    ),
    *((pte_cases.loop, [f(rows, 2)], lambda x: [-x]) for rows in (1, 4)),
    (pte_cases.computed_sizes, [f(3, 4)], lambda x: [x.reshape(6, 2), np.int64(6)]),
    (pte_cases.methods, [f(1, 2, 1, 3), np.int64(7)], lambda x, _: [x + 7 * WEIGHTS[:, None]]),
    (
        pte_cases.xnnpack,
        [f(1, 3), f(3)[None] + 1],
        lambda a, b: [((b - a) @ FOUR_BIT.T).clip(0, 6)],
    ),
    (pte_cases.xnnpack_argmax_pool, [f(1, 4, 6, 2)], argmax_pool),
    (
        pte_cases.xnnpack_attention,
        [f(1, 2, 3, 4), f(1, 2, 5, 4), f(2, 5, 4)[None], f(3, 5)],
        attention,
    ),
    (pte_cases.vulkan, [f(2, 3)], lambda x: [np.concatenate([x, x + 2 * WEIGHTS])]),
]


@pytest.mark.parametrize(("build", "inputs", "expected"), CASES, ids=[c[0].__name__ for c in CASES])
def test_converts(tools, build, inputs, expected):
    assert_close(tools.convert_and_run(write(tools, build()), inputs), expected(*inputs))


def test_vulkan_four_bit_rows(tools):
    """The high nibble comes first, and a row of odd length is padded."""
    text = b"""model executorch {
      graph @forward(%x: f32[2,3]) -> (%y) {
        %w = const u8[2,2] [154, 184, 120, 200]
        %s = const f32[2] [0.5, 2.0]
        %y = vulkan.et_vk.linear_qcs4w.default(%x, %w, %s) : f32[2,2]
      }
    }"""
    x = f(2, 3)
    assert_close(tools.convert_and_run(write(tools, text, "model.mgir"), [x]), [x @ FOUR_BIT.T])


def test_state_is_exposed(tools):
    converted = tools.convert(write(tools, pte_cases.state()), "--expose-state")
    updated = f(2, 3) + f(6).reshape(2, 3)
    assert_close(run_onnx(converted, [f(6), f(2, 3)]), [-updated, updated])


@pytest.mark.parametrize("old", [False, True])
def test_data_file_beside_the_program(tools, old):
    write(tools, pte.data_file({"w": WEIGHTS.T.copy()}), "another_shape.ptd")
    data = write(tools, pte.data_file({"unused": f(2), "w": WEIGHTS}, old=old), "weights.ptd")
    path = write(tools, pte_cases.external())
    assert_close(tools.convert_and_run(path, [f(2, 3)]), [f(2, 3) * WEIGHTS])
    assert tools.lint(data) == []


def test_data_file_outside_the_folder_must_be_named(tools):
    outside = write(tools, pte.data_file({"w": WEIGHTS}), "outside.ptd")
    (tools.scratch / "folder").mkdir()
    (tools.scratch / "folder/link.ptd").symlink_to(outside)
    path = write(tools, pte_cases.external(), "folder/model.pte")
    tools.run("mgconvert", path, "-o", tools.scratch / "refused.onnx", status=1)
    assert tools.lint(path, "--data", outside) == []


def test_faults_of_data_files_are_one_rule(tools):
    path = write(tools, pte_cases.external())
    misfit = write(tools, pte.data_file({"w": WEIGHTS.T.copy()}), "misfit.ptd")
    for options in [], ["--data", misfit]:
        assert [finding["rule"] for finding in tools.lint(path, *options)] == ["external-data"]


def test_another_programs_data_file_does_not_count(tools):
    path = write(tools, pte_cases.external())
    own = write(tools, pte.data_file({"w": WEIGHTS}), "model.ptd")
    write(tools, pte.data_file({"w": -WEIGHTS}), "other.ptd")
    summary = json.loads(tools.run("mginfo", "--output-format=json", path).stdout)
    assert summary["file_bytes"] == path.stat().st_size + own.stat().st_size


def test_data_files_that_disagree(tools):
    path = write(tools, pte_cases.external())
    assert "no .ptd file beside the program holds 'w'" in tools.lint(path)[0]["message"]
    write(tools, pte.data_file({"w": WEIGHTS}), "a.ptd")
    second = write(tools, pte.data_file({"w": -WEIGHTS}), "b.ptd")
    assert "'a.ptd' and 'b.ptd' hold different data" in tools.lint(path)[0]["message"]
    tools.run("mgconvert", path, "-o", tools.scratch / "refused.onnx", status=1)
    assert_close(run_onnx(tools.convert(path, "--data", second), [f(2, 3)]), [f(2, 3) * -WEIGHTS])
    write(tools, pte.data_file({"w": 2 * WEIGHTS}), "model.ptd")
    assert_close(tools.convert_and_run(path, [f(2, 3)]), [f(2, 3) * 2 * WEIGHTS])


@pytest.mark.parametrize("build", pte_cases.PROGRAMS, ids=lambda build: build.__name__)
def test_damage_never_crashes(tools, build):
    original, chance = build(), random.Random(0)
    paths = []
    for attempt in range(100):
        data = bytearray(original)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(8, len(data))] = chance.choice([0, 1, 2, 3, 4, 8, 127, 255])
        paths.append(write(tools, data, f"{attempt}.pte"))
    tools.run("mglint", *paths, status=(0, 1))
