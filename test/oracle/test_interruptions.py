"""No mishap damages a file or leaves half of one. test/Convert/failures.test has more of them."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from support.lint_models import model, node, save, tensor, weight, with_dead

SIZE = 1 << 20


@pytest.fixture
def source(tools):
    """A model that is larger than a pipe's buffer, with one finding that can be fixed."""
    nodes = [node("Neg", ["x"], ["dead"]), node("Add", ["x", "w"], ["y"])]
    proto = model(nodes, [weight("w", [SIZE])], [tensor("x", [SIZE])], [tensor("y", [SIZE])])
    return save(proto, tools.scratch / "model.onnx")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def start(tools, tool, *args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([tools.bin / tool, *args], **pipes)


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


def test_a_fix_that_fills_the_disk(tools, source):
    before = contents(tools.scratch)
    done = tools.run("mglint", "--fix", source, status=1, preexec_fn=full_disk)
    assert "the fixes were not saved" in done.stdout
    assert contents(tools.scratch) == before


def test_a_baseline_or_test_that_fills_the_disk(tools):
    path = save(with_dead("a"), tools.scratch / "model.onnx")
    tools.run("mglint", "--write-baseline", path, cwd=tools.scratch)
    tools.run("mgopt", path, "--emit-checks", tools.scratch / "model.test")
    save(with_dead("b"), path)
    before = contents(tools.scratch)
    for command in (
        ["mglint", "--write-baseline", path],
        ["mgopt", "--update-checks", "model.test"],
    ):
        done = tools.run(*command, status=(1, 2), preexec_fn=full_disk, cwd=tools.scratch)
        assert "File too large" in done.stderr
    assert contents(tools.scratch) == before


@pytest.mark.parametrize("tool", ["mglint", "mgopt", "mginfo", "mgconvert"])
def test_standard_output_is_full(tools, source, tool):
    command = [tools.bin / tool, source, *(["-o", "-"] if tool == "mgconvert" else [])]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_a_closed_pipe_ends_the_tool_quietly(tools, source):
    for command in (["mgopt", "--full-weights", source], ["mgconvert", source, "-o", "-"]):
        with start(tools, *command) as process:
            process.stdout.read(1)
            process.stdout.close()
            assert process.stderr.read() == b""
        assert process.returncode == -signal.SIGPIPE


def is_writing(process, folder):
    with suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            if link.readlink().parent == folder and link.stat().st_size > 0:
                return True
    return False


@pytest.mark.parametrize("options", [[], ["--external-data"]])
def test_killed_while_writing(tools, options):
    lines = [f"%w{i} = const u8[1000000] splat({i})" for i in range(200)]
    outputs = ", ".join(f"%w{i}" for i in range(200))
    path = tools.scratch / "model.mgir"
    path.write_text(
        f'model onnx opset("" = 21) {{ graph @main() -> ({outputs}) {{ {" ".join(lines)} }} }}'
    )
    folder = tools.scratch / "out"
    folder.mkdir()
    for name in ("model.onnx", "model.onnx.data"):
        (folder / name).write_text("old")
    before = contents(folder)
    with start(tools, "mgconvert", path, "-o", folder / "model.onnx", *options) as process:
        while process.poll() is None and not is_writing(process, folder):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert before.items() <= contents(folder).items()


@pytest.mark.parametrize("mishap", ["signal=KILL", "error=EIO"])
@pytest.mark.parametrize("is_first", [False, True], ids=["replacing", "first"])
def test_stopped_at_each_step_of_publishing_a_pair(tools, mishap, is_first):
    """The older model fits the new data, so a mixed pair would load and compute garbage."""
    ports = [tensor("x", [256])], [tensor("y", [256])]
    old, new = (
        save(
            model([node(op, ["x", "w"], ["y"])], [weight("w", [256], seed)], *ports),
            tools.scratch / f"{op}.onnx",
        )
        for seed, op in enumerate(["Add", "Mul"])
    )
    folder = tools.scratch / "100% out"
    output = folder / "model.onnx"
    options = ["--external-data", "-o", output]

    def holds(source):
        done = tools.run("mgdiff", source, output, status=(0, 1, 2))
        return done.returncode == 0 and done.stderr == ""

    seen = set()
    for call in "/^link", "/^rename", "/^unlink":
        for step in count(1):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            if not is_first:
                tools.run("mgconvert", old, *options)
            strace = ["strace", "-o", "trace", "-e", f"inject={call}:{mishap}:when={step}"]
            command = [*strace, tools.bin / "mgconvert", new, *options]
            done = subprocess.run(command, cwd=tools.scratch, capture_output=True)
            state = "new" if holds(new) else "old" if holds(old) else sorted(contents(folder))
            assert state in ("old", "new") or (is_first and not output.exists())
            assert state == "new" or done.returncode != 0
            trace = (tools.scratch / "trace").read_text()
            if "INJECTED" not in trace and "SIGKILL" not in trace:
                break
            seen.add(state == "new")
        assert done.returncode == 0, done.stderr
        assert sorted(contents(folder)) == ["model.onnx", "model.onnx.data"]
        assert b"model.onnx.data" in output.read_bytes()
    assert seen == ({False} if is_first else {False, True})


@pytest.mark.parametrize(
    "command", [["mgopt", "--full-weights"], ["mgconvert", "-o", "-"]], ids=["mgopt", "mgconvert"]
)
def test_the_input_shrinks(tools, source, command):
    with start(tools, *command, source) as process:
        process.stdout.read(1)  # The tool now waits for the pipe.
        os.truncate(source, 0)
        _, errors = process.communicate()
    assert process.returncode == 1
    assert b"became shorter while it was being read" in errors


def test_an_unwritable_folder(tools, source):
    # Unlike a folder's permissions, this holds for root too.
    assert "cannot write" in tools.run("mgconvert", source, "-o", "/proc/x.onnx", status=1).stderr


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_output_is_a_link_to_the_input(tools, source, link):
    link(source, tools.scratch / "other.onnx")
    before = contents(tools.scratch)
    done = tools.run("mgconvert", source, "-o", tools.scratch / "other.onnx", status=1)
    assert "the model is read from" in done.stderr
    assert contents(tools.scratch) == before
