"""A scratch Git repository that uses a pre-commit hook of this project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).parents[2]


def git(folder, *args, **options):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args]
    options.setdefault("check", True)
    return subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )


def snapshot(target, files):
    """A repository with a commit of these files of the working tree, tagged v0."""
    for name in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target / name)
    git(target, "init", "-q")
    git(target, "add", ".")
    git(target, "commit", "-qm", "Snapshot")
    git(target, "tag", "v0")
    return target


def save_dense_model(path, features):
    """Its input has four features, so any other count is a defect."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "g (float[N,4] x) => (float[N,2] y) { y = MatMul(x, w) }"
    )
    weights = np.arange(2 * features, dtype=np.float32).reshape(features, 2)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    path.write_bytes(model.SerializeToString())


def check_hook(scratch, hooks, hook, tools=None):
    """A defective model is stopped with advice, and its repaired twin goes through."""
    user = scratch / "user's repository"
    user.mkdir()
    folders = [*([tools] if tools else []), Path(sys.executable).parent, os.environ["PATH"]]
    env = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, folders)),
        "PRE_COMMIT_HOME": str(scratch / "cache"),
    }
    (user / ".pre-commit-config.yaml").write_text(
        f"repos: [{{repo: '{hooks}', rev: v0, hooks: [{{id: {hook}}}]}}]"
    )
    (user / "package.json").write_text('{"name": "app", "graph": "none"}')
    git(user, "init", "-q")
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=user, env=env, check=True)

    def commit(features):
        save_dense_model(user / "My Model.ONNX", features)
        git(user, "add", ".")
        return git(user, "commit", "-m", "Add a model", env=env, check=False)

    stopped = commit(features=3)
    assert stopped.returncode != 0
    for part in "My Model.ONNX: error:", "[shape-mismatch]", "help: ":
        assert part in stopped.stdout
    accepted = commit(features=4)
    assert accepted.returncode == 0, accepted.stdout
    assert "Passed" in accepted.stdout
