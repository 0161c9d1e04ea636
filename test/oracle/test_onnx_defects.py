"""mglint has an error just where ONNX Runtime fails, wherever in the model the defect is."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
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


def elu():
    return parse("g (float[N,2] x) => (float[N,2] y) { y = Elu<alpha=1.0>(x) }")


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17, "local": 1]> {text}')


def calling(call, body, imports='"": 17'):
    return parse(
        f"g (float[N,2] x) => (float[N,2] y) {{ y = local.{call} }}"
        f'<domain: "local", opset_import: [{imports}]> F<a>(p, r) => (q) {{ q = {body} }}'
    )


def scanning(item):
    body = f"b ({item} i) => (float[2] o) {{ o = Neg(i) }}"
    scan = f"y = Scan<num_scan_inputs=1, body={body}>(x)"
    return parse(f"g (float[3,2] x) => (float[3,2] y) {{ {scan} }}")


def without(field, part=lambda model: model):
    model = elu()
    part(model).ClearField(field)
    return model


ELU, CAST = "Elu<alpha: float = @a>(p)", "Cast<to: int = @a>(p)"
#: What the finding says, the defective model and its twin.
STRUCTURAL = [
    ("has no ir_version", without("ir_version"), elu()),
    ("does not state its type", without("type", lambda m: m.graph.node[0].attribute[0]), elu()),
    ("has no type", without("elem_type", lambda m: m.graph.output[0].type.tensor_type), elu()),
    ("which is an integer", calling("F<a=1>(x)", ELU), calling("F<a=1.0>(x)", ELU)),
    ("refers to 'a', which is not given", calling("F(x)", CAST), calling("F(x)", ELU)),
    ("Add requires 'r'", calling("F(x)", "Add(p, r)"), calling("F(x)", "Clip(p, r)")),
    ("function does not import", calling("F(x)", ELU, '"local": 1'), calling("F(x)", ELU)),
    ("but Scan passes", scanning("float[1,2]"), scanning("float[2]")),
]


@pytest.mark.parametrize(("message", "bad", "good"), STRUCTURAL, ids=[s[0] for s in STRUCTURAL])
def test_structural_defect_and_twin(tools, message, bad, good):
    path = tools.scratch / "model.onnx"
    onnx.save(good, path)
    assert works(path, good.graph.input)
    assert tools.lint(path) == []
    onnx.save(bad, path)
    assert not works(path, bad.graph.input)
    (error,) = [finding for finding in tools.lint(path) if finding["severity"] == "error"]
    assert message in error["message"]
