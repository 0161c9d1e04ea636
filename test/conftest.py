"""Gives pytest the built tools, which MG_BIN names."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from modelgraph.check import run_onnx

BIN = Path(os.environ.get("MG_BIN", Path(__file__).parents[1] / "build/bin")).resolve()


@dataclass
class Tools:
    scratch: Path
    bin: Path = BIN

    def run(self, tool, *args, status=0, **options):
        """Runs a tool and checks its exit status: one, a tuple of them, or None for any."""
        command = [self.bin / tool, *map(str, args)]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=300, **options
        )
        allowed = (status,) if isinstance(status, int) else status
        assert allowed is None or done.returncode in allowed, (
            f"{tool} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
        )
        return done

    def text(self, model, *args):
        return self.run("mgopt", model, *args).stdout

    def lint(self, model, *args, notes=False):
        done = self.run("mglint", "--output-format", "json", model, *args, status=(0, 1))
        return [f for f in json.loads(done.stdout)["findings"] if notes or f["severity"] != "note"]

    def convert(self, model, *args, name="converted.onnx"):
        """The converted model, once it has passed ONNX's checker."""
        import onnx

        target = self.scratch / name
        self.run("mgconvert", model, "-o", target, *args)
        onnx.checker.check_model(target, full_check=True)
        return target

    def convert_and_run(self, model, inputs, *args):
        """The outputs in ONNX Runtime. A model that runs must also lint without an error."""
        assert [f for f in self.lint(model) if f["severity"] == "error"] == []
        return run_onnx(self.convert(model, *args), inputs)


@pytest.fixture
def tools(tmp_path):
    return Tools(tmp_path)
