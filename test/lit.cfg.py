"""Runs the tests that are text files with RUN lines: lit test -D bin=build/bin"""

import os
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
params = globals()["lit_config"].params

tests = Path(__file__).resolve().parent
tools = Path(params.get("bin", tests.parent / "build/bin")).resolve()

config.name = "modelgraph"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mgir", ".test"]
config.excludes = ["Inputs", "Unit", "full", "oracle", "support"]
config.test_source_root = str(tests)
config.test_exec_root = str(tools.parent / "test")
config.environment["PATH"] = os.pathsep.join(
    [str(tools), params.get("llvm", "/usr/lib/llvm-19/bin"), os.environ["PATH"]]
)
config.environment["PYTHONPATH"] = os.pathsep.join([str(tests), str(tests.parent / "python")])
config.substitutions.append(("%python", sys.executable))
config.substitutions.append(("%root", str(tests.parent)))
config.substitutions.append(("%mutate", str(tools.parent / "libexec/mg-mutate")))
