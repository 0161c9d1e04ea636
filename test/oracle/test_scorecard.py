"""Holds the scores on the model corpus, where one lies beside the repository."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCORECARD = Path(__file__).parents[3] / "shared/tools/scorecard.py"
SUITES = ["circle", "tflite", "onnx", "mslite", "executorch", "tengine", "onnx-backend", "defects"]


@pytest.mark.skipif(not SCORECARD.exists(), reason="there is no corpus")
@pytest.mark.parametrize("suite", SUITES)
def test_scores_hold(tools, suite):
    report = tools.scratch / "scores.json"
    command = [sys.executable, SCORECARD, "--bin", tools.bin, suite, "--min", "0", "--json", report]
    done = subprocess.run([*command, "--verbose"], capture_output=True, text=True)
    # At any pass rate, a crash or a wrong model fails the scorecard itself.
    assert done.returncode == 0, done.stdout + done.stderr
    for row, cases in json.loads(report.read_text()).items():
        failures = {name: failure for name, failure in cases.items() if failure}
        assert not failures, row
