"""Reaches MindSpore Lite through the Python that MG_MINDSPORE_PYTHON names."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

WORKER = Path(__file__).with_name("worker.py")


@pytest.fixture
def mindspore(tmp_path):
    """Converts `source`, if given, into `model`, and runs that on `inputs`, if given."""
    python = os.environ.get("MG_MINDSPORE_PYTHON")
    if not python:
        pytest.skip("MG_MINDSPORE_PYTHON does not name a Python with mindspore-lite")

    def run(model, inputs, **job):
        job["model"] = model
        if inputs is not None:
            job |= {"inputs": tmp_path / "in.npz", "outputs": tmp_path / "out.npz"}
            np.savez(job["inputs"], *inputs)
        (tmp_path / "job.json").write_text(json.dumps(job, default=str))
        command = [python, WORKER, tmp_path / "job.json"]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=300
        )
        errors = [line.split("] ", 2)[-1] for line in done.stderr.splitlines() if "[ERROR]" in line]
        if done.returncode != 0:
            pytest.fail(f"MindSpore Lite failed: {errors[:3] or done.stderr[-300:]}")
        return inputs and list(np.load(job["outputs"]).values())

    return run
