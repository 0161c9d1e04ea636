"""Copy this folder into a repository, and run its tests with: lit -v FOLDER"""

import os
import shutil
from pathlib import Path

import lit.formats

config = globals()["config"]

config.name = "models"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parent / ".lit")
config.environment.update(os.environ)

# PyPI's filecheck stands in for LLVM's.
if not shutil.which("FileCheck"):
    config.substitutions.append((r"\| FileCheck\b", "| filecheck"))
