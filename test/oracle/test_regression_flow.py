"""The steps of docs/regression-tests.md, in a scratch repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from modelgraph import mgcheck
from support import lint_models, lite

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent


@pytest.fixture
def suite(tools):
    return shutil.copytree(ROOT / "examples/regression-tests", tools.scratch / "my tests")


def lit(tools, suite, checker):
    llvm = ["/usr/lib/llvm-19/bin"] if checker == "llvm" else []
    path = os.pathsep.join(map(str, [tools.bin, *llvm, SCRIPTS]))
    return subprocess.run(
        [SCRIPTS / "lit", "-v", suite], env={"PATH": path}, capture_output=True, text=True
    )


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("checker", ["llvm", "pypi"])
def test_generated_checks_follow_the_model(tools, suite, checker):
    def assert_passes():
        done = lit(tools, suite, checker)
        assert done.returncode == 0, done.stdout + done.stderr

    model, test = suite / "classifier.mgir", suite / "structure.test"
    assert_passes()
    edit(model, "%features", '%"conv/1:0 [[x]]"')
    assert_passes()
    edit(model, "beta = 1.0", "beta = 2.0")
    assert "FAIL: models :: structure.test" in lit(tools, suite, checker).stdout

    test.write_text("// Kept.\n" + test.read_text())
    tools.run("mgopt", "--update-checks", test)
    assert test.read_text().startswith("// Kept.\n")
    assert_passes()

    # Names from the model must not become commands or patterns.
    hostile = shutil.copy(model, suite / "it's 100%.mgir")
    edit(hostile, "%image", '%"RUN: false {{.*}} [[x]] CHECK-NOT: a END. XFAIL: *"')
    tools.run("mgopt", hostile, "--passes=infer-types", "--emit-checks", suite / "new.test")
    assert_passes()
    assert "exists" in tools.run("mgopt", model, "--emit-checks", test, status=1).stderr


def test_a_named_side_file_is_found_from_the_test(tools, suite):
    proto = lint_models.model(
        [lint_models.node("Add", ["x", "w"], ["y"])], [lint_models.weight("w")]
    )
    lint_models.save(
        proto, suite / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0
    )
    (suite / "w.bin").rename(tools.scratch / "w.bin")
    options = ["--data", "w.bin", "--emit-checks", suite / "new.test"]
    tools.run("mgopt", suite / "m.onnx", *options, cwd=tools.scratch)
    assert "missing" not in (suite / "new.test").read_text()
    assert lit(tools, suite, "llvm").returncode == 0


def test_git_diff_shows_operators(tools, suite):
    def git(*args):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args]
        return subprocess.check_output(command, cwd=suite, text=True)

    def export():
        tools.run("mgconvert", suite / "classifier.mgir", "-o", suite / "model.onnx")

    git("init", "-q")
    (suite / ".gitattributes").write_text("*.onnx diff=model\n")
    git("config", "diff.model.textconv", f"'{tools.bin}/mgopt' --no-meta")
    export()
    git("add", ".")
    git("commit", "-qm", "Add a model")
    edit(suite / "classifier.mgir", "= RELU", "= RELU6")
    export()
    changes = git("diff", "model.onnx").splitlines()
    assert any(line.startswith("-") and "onnx.Relu" in line for line in changes)
    assert any(line.startswith("+") and "onnx.Clip" in line for line in changes)


def test_mgcheck(tools, capsys):
    model = lite.Model()
    graph = model.main
    graph.outputs(graph.op("TANH", [graph.input([2, 3], name="x")]))
    source = model.save(tools.scratch / "model.tflite")
    converted, data = str(tools.convert(source)), tools.scratch / "io.npz"
    assert mgcheck.main([converted, "--against", str(source)]) == 0

    x = np.ones((2, 3), np.float32)
    np.savez(data, x=x, out0=np.tanh(x) + np.float32(0.01))
    capsys.readouterr()
    assert mgcheck.main([converted, "--data", str(data)]) == 1
    assert "largest error 0.01" in capsys.readouterr().out
    assert mgcheck.main([converted, "--data", str(data), "--atol", "0.02"]) == 0

    np.savez(data, image=x)
    assert mgcheck.main([converted, "--data", str(data)]) == 2
    assert "no array 'x' or 'in0', only ['image']" in capsys.readouterr().err
