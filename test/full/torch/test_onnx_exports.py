"""Real ONNX exports lint clean, and their inferred shapes are those that ONNX Runtime produces.

Run with -s for the share of values that have a shape, beside that of the onnx package.
"""

import sys

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

from support.shapes import (
    assert_shapes_hold,
    inferred_types,
    onnx_types,
    runtime_shapes,
    without_declared_types,
)
from support.torch_exports import network


def tokens(batch, length):
    return np.arange(1, batch * length + 1, dtype=np.int64).reshape(batch, length)


PUBLISHED = {
    "Xenova/all-MiniLM-L6-v2": (
        "onnx/model.onnx",
        lambda n: {
            "input_ids": tokens(n, 2 * n + 3),
            "attention_mask": np.ones((n, 2 * n + 3), np.int64),
            "token_type_ids": np.zeros((n, 2 * n + 3), np.int64),
        },
    ),
    "onnx-community/Kokoro-82M-v1.0-ONNX": (
        "onnx/model.onnx",
        lambda n: {
            "input_ids": tokens(1, n + 2),
            "style": np.zeros((1, 256), np.float32),
            "speed": np.array([4], np.float32),
        },
    ),
    "rhasspy/piper-voices": (
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        lambda n: {
            "input": tokens(1, 4 * n - 1),
            "input_lengths": np.array([4 * n - 1], np.int64),
            "scales": np.array([0.6, 1, 0.8], np.float32),
        },
    ),
}


def check(tools, label, path, feeds, warnings=()):
    assert {(f["severity"], f["rule"]) for f in tools.lint(path)} <= {
        ("warning", rule) for rule in warnings
    }
    model = without_declared_types(onnx.load(path))
    onnx.save(model, tools.scratch / "bare.onnx")
    given, ours = inferred_types(tools, tools.scratch / "bare.onnx")
    for factor in (1, 3):
        shapes = runtime_shapes(model, feeds(factor))
        assert_shapes_hold(given | ours, shapes)

    def share(types, quality):
        names = [name for name in ours if name in shapes]
        return np.mean([getattr(types.get(name), quality, False) for name in names])

    print(
        f"\n{label}: {len(ours)} values, {share(ours, 'is_shaped'):.1%} shaped, "
        f"{share(ours, 'is_exact'):.1%} by the inputs' extents alone; "
        f"onnx {share(onnx_types(model), 'is_shaped'):.1%}"
    )
    assert share(ours, "is_shaped") >= 0.99


@pytest.mark.parametrize("repository", PUBLISHED)
def test_published(tools, repository):
    file, feeds = PUBLISHED[repository]
    check(tools, repository, hf_hub_download(repository, file), feeds)


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
@pytest.mark.parametrize("name", ["resnet", "gpt2", "whisper"])
def test_exported(tools, name, exporter):
    path = tools.scratch / "exported.onnx"
    example = network(name)
    example.export(path, dynamo=exporter == "dynamo")
    # The newer exporter stores stack traces, and with them the paths of this machine.
    leaks = sys.prefix.encode() in path.read_bytes()
    check(tools, f"{name} ({exporter})", path, example.feeds, ["local-path"] if leaks else [])
