"""Models of every format, damaged at random, and whole. `make fuzz` searches for longer."""

import os
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from conftest import BIN

from support import lite
from support.seeds import write_seeds


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    return write_seeds(BIN, tmp_path_factory.mktemp("seeds"), step=4)


def test_no_mutation_crashes_or_hangs(tools, seeds):
    runs = 3000
    done = tools.run("../libexec/mg-mutate", f"--runs={runs}", *seeds, cwd=tools.scratch)
    # Mutations that no reader accepts would test little.
    readable = int(done.stdout.split(": ")[1].split()[0])
    assert runs / 3 < readable < runs


def test_findings_do_not_depend_on_threads(tools, seeds):
    models = [path for path in seeds if path.suffix != ".yaml"]
    reports = {
        tools.run("mglint", "--output-format=json", f"--jobs={jobs}", *models, status=1).stdout
        for jobs in (1, 2, 7)
    }
    assert len(reports) == 1


def test_large_weights_do_not_depend_on_threads(tools):
    """Only large weights are split among threads, whose number follows the usable cores."""
    built = lite.Model()
    graph = built.main
    weights = np.random.default_rng(0).standard_normal((256, 3, 3, 1024), np.float32)
    weights[[7, 250], 1, 1, 5] = np.nan
    operands = [
        graph.input([1, 3, 3, 1024]),
        graph.const(weights),
        graph.const(weights[:, 0, 0, 0]),
    ]
    strides = lite.options("Conv2D", strideW=1, strideH=1)
    graph.outputs(graph.op("CONV_2D", operands, table=strides))
    path = built.save(tools.scratch / "model.tflite")

    def results(cores):
        options = {"preexec_fn": lambda: os.sched_setaffinity(0, cores)}
        tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", **options)
        findings = tools.run("mglint", path, status=1, **options).stdout
        return findings, (tools.scratch / "out.onnx").read_bytes()

    cores = os.sched_getaffinity(0)
    assert results(cores) == results([min(cores)])


def test_output_does_not_depend_on_addresses(tools, seeds):
    def run(tool, *args, env):
        done = subprocess.run([tools.bin / tool, *args], capture_output=True, env=env)
        assert done.returncode in (0, 1)
        return done.stdout, done.stderr

    # The allocator then takes every block from another place, in falling order.
    scattered = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_PERTURB_": "165"}
    models = [path for path in seeds if path.suffix != ".yaml"][::8]
    for model, other in pairwise(models):
        for command in (
            ["mgconvert", "--optimize", model, "-o", "-"],
            ["mgopt", "--passes=convert", "--optimize", model],
            ["mgdiff", model, other],
            ["mginfo", "--output-format=json", model],
            ["mginfo", "--dot", model],
        ):
            first, second = (run(*command, env=env) for env in ({}, scattered))
            assert first == second, command
