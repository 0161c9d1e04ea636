"""mglint has an error just where ONNX Runtime fails, wherever in the model the defect is."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from support import onnx_defects as defects


def is_spared_in_branches(case, errors):
    """Some rules leave a branch alone, since it may run only for the shapes that suit it."""
    return (
        "reflect" in case or "[5000]" in case or any(e["rule"] == "baked-dimension" for e in errors)
    )


def works(path, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(path, options)
        results = [session.run(None, defects.feed(inputs, size))[0] for size in (2, 3)]
    except Exception:  # Its errors have no base class of their own.
        return False
    return all(np.isfinite(result).all() for result in results)


@pytest.mark.parametrize("case", defects.CASES, ids=range(len(defects.CASES)))
def test_defect_and_twin(tools, case):
    for twin in "bad", "good":
        for place in defects.PLACES:
            path = tools.scratch / f"{twin}-{place}.onnx"
            inputs = defects.save(case, twin == "good", place, path)
        assert works(tools.scratch / f"{twin}-initializers.onnx", inputs) == (twin == "good")

    options = "--target=onnxruntime", "--ignore=untyped-interface"
    errors = [f for f in tools.lint(tools.scratch, *options) if f["severity"] == "error"]
    counts = Counter(Path(error["file"]).stem for error in errors)
    # One cause gives one finding, though both branches have it.
    assert counts.pop("bad-branch", 0) in ((0,) if is_spared_in_branches(case, errors) else (1, 2))
    assert counts == {f"bad-{place}": 1 for place in defects.PLACES if place != "branch"}, case
