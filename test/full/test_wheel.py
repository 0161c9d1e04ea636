"""The steps of docs/installing.md that build the project again."""

import subprocess
import sys

import pytest

from support import repository
from support.repository import ROOT


@pytest.fixture
def source(tmp_path):
    files = repository.git(ROOT, "ls-files").stdout.splitlines()
    return repository.snapshot(tmp_path / "source", files)


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True)
    return folder / "bin"


def test_wheel_stops_a_defective_commit(tmp_path, source):
    subprocess.run(["make", "wheel"], cwd=ROOT, check=True)
    (wheel,) = (ROOT / "dist").glob("*manylinux*.whl")
    scripts = install(tmp_path / "env", wheel)
    for tool in "mglint", "mgconvert", "mgopt", "mginfo", "mgdiff":
        assert (scripts / tool).read_bytes().startswith(b"\x7fELF")
    done = subprocess.run(
        [scripts / "mgcheck", "a.onnx", "--data", "b.npz"], capture_output=True, text=True
    )
    assert "pip install 'modelgraph[check]'" in done.stderr
    repository.check_hook(tmp_path, source, "mglint-system", scripts)


def test_pip_installs_from_git(tmp_path, source):
    scripts = install(tmp_path / "env", f"git+file://{source}")
    assert subprocess.check_output([scripts / "mglint", "--version"], text=True).startswith(
        "mglint "
    )


def test_hook_builds_from_source(tmp_path, source):
    repository.check_hook(tmp_path, source, "mglint")
