"""The steps of docs/installing.md that need no second build."""

import re
import subprocess

import yaml

from support import repository
from support.repository import ROOT


def test_system_hook(tools):
    hooks = repository.snapshot(tools.scratch / "hooks", [".pre-commit-hooks.yaml"])
    repository.check_hook(tools.scratch, hooks, "mglint-system", tools.bin)


def test_hooks_see_every_format():
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        names = "a.onnx b.TFLite c.circle d.MS e.pte f.ptd g.tmfile h.onnx.data i.onnx_data j.ort"
        names += " k.onnx_data_1 l.tfl weights.bin"
        assert [name for name in names.split() if not re.search(hook["files"], name)] == []
        assert not re.search(hook["files"], "onnx.py")


def test_another_project_adds_a_rule(tools):
    prefix, build = tools.scratch / "prefix", tools.scratch / "build"
    cache = (tools.bin.parent / "CMakeCache.txt").read_text()
    sanitizers = re.search(r"^MG_SANITIZE:STRING=(.*)", cache, re.MULTILINE)[1]
    for command in [
        ["--install", tools.bin.parent, "--prefix", prefix],
        [
            "-S",
            ROOT / "examples/custom-rule",
            "-B",
            build,
            "-GNinja",
            f"-DCMAKE_PREFIX_PATH={prefix}",
            "-DCMAKE_CXX_COMPILER=clang++-19",
            f"-DCMAKE_CXX_FLAGS={'-fsanitize=' + sanitizers if sanitizers else ''}",
        ],
        ["--build", build],
    ]:
        subprocess.run(["cmake", *command], check=True)

    model = ROOT / "examples/regression-tests/classifier.mgir"
    assert subprocess.run([prefix / "bin/mglint", model]).returncode == 0
    done = subprocess.run([build / "house-lint", model], capture_output=True, text=True)
    assert done.returncode == 1
    assert "input 'image' takes only a batch of 1 [fixed-batch]" in done.stderr
