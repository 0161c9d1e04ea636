"""Runs the commands of the guides as they are written, in a scratch repository."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from support import lite, pte
from support.repository import ROOT, git, save_dense_model

#: Other lines of a code block are output, or install something.
COMMAND = re.compile(r"(?:\$ )?((?:mg[a-z]+|lit|git|echo|cp) .*)")
#: The guides show what these print when they find something.
EXIT_WITH_1 = {"mglint net.onnx", "mgdiff old.onnx new.onnx"}


def commands_of(page):
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", (ROOT / "docs" / page).read_text())
    lines = "".join(blocks).splitlines()
    return [match[1] for match in map(COMMAND.fullmatch, lines) if match]


def add_models(tools, folder):
    model = lite.Model()
    graph = model.main
    image = graph.input([2, 3], name="image")
    outputs = [graph.tensor([2, 3], name=name) for name in ("boxes", "scores")]
    for output, operator in zip(outputs, ("TANH", "ABS"), strict=True):
        graph.node(operator, [image], [output])
    graph.outputs(*outputs)
    shutil.copy(model.save(folder / "model.tflite"), folder / "detector.tflite")
    tools.run("mgconvert", folder / "model.tflite", "-o", folder / "model.onnx")
    x = np.ones((2, 3), np.float32)
    np.savez(folder / "io.npz", image=x, boxes=np.tanh(x), scores=x)

    for name, features in ("net", 3), ("old", 3), ("new", 4):
        save_dense_model(folder / f"{name}.onnx", features)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "model.ort")
    onnxruntime.InferenceSession(folder / "model.onnx", options)
    method = pte.Method()
    (folder / "model.pte").write_bytes(pte.program(method.returning(method.input([2]))))


@pytest.mark.parametrize(
    "page",
    ["linting.md", "converting.md", "regression-tests.md", "inspecting.md", "formats/onnx.md"],
)
def test_commands(tools, page):
    folder = tools.scratch
    git(folder, "init", "-q")
    (folder / "tests").mkdir()
    shutil.copytree(ROOT / "examples", folder / "modelgraph/examples")
    add_models(tools, folder)
    path = [tools.bin, Path(sys.executable).parent, os.environ["PATH"]]
    env = {**os.environ, "PATH": os.pathsep.join(map(str, path)), "PYTHONPATH": ROOT / "python"}
    # The wheel has this script, and Graphviz is not a dependency.
    setup = f'mgcheck() {{ {shlex.quote(sys.executable)} -m modelgraph.mgcheck "$@"; }}'
    setup += "" if shutil.which("dot") else "; dot() { cat; }"

    commands = commands_of(page)
    assert commands
    for command in commands:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"{setup}\n{command}"],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == (command in EXIT_WITH_1), f"{command}\n{done.stdout}{done.stderr}"
