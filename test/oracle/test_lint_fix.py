"""mglint --fix leaves a clean model that computes the same bits in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from modelgraph.check import run_onnx
from support.lint_models import broken, model, node, save, tensor, weight, with_dead

ROW = {"inputs": [tensor("x", [1, 32])], "outputs": [tensor("y", [1, 32])]}


def function(name, nodes):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, opsets)


def branch(name, nodes, weights=()):
    return helper.make_graph(nodes, name, [], [tensor(name, [1, 32])], weights)


def untidy():
    """Every fixable finding, with some that only another fix uncovers."""
    then = branch(
        "then",
        [node("Abs", ["only_for_probe"], ["probe"]), node("Tanh", ["b"], ["then"])],
        [weight("inner_unused")],
    )
    otherwise = branch("else", [node("Neg", ["b"], ["else"])])
    dead_if = {
        "then_branch": branch("t", [node("Neg", ["x"], ["t"])]),
        "else_branch": branch("e", [node("Abs", ["x"], ["e"])]),
    }
    nodes = [
        node("MatMul", ["a", "copy"], ["b"], doc_string='File "/home/ada/net.py", line 3'),
        node("MatMul", ["x", "w"], ["a"]),
        node("Constant", [], ["third"], value=weight("", (32, 32))),
        node("Neg", ["x"], ["only_for_probe"]),
        node("If", ["flag"], ["c"], then_branch=then, else_branch=otherwise),
        node("If", ["flag"], ["dead_choice"], **dead_if),
        node("Mul", ["x", "aux_gain"], ["aux"]),
        node("OnlyDead", ["aux"], ["aux_out"], domain="local"),
        node("MatMul", ["c", "third"], ["d"]),
        node("Live", ["d"], ["y"], domain="local"),
    ]
    weights = [
        weight("w", (32, 32)),
        weight("copy", (32, 32)),
        weight("aux_gain", (32,)),
        weight("unused"),
        numpy_helper.from_array(np.array(True), "flag"),
    ]
    functions = [
        function("OnlyDead", [node("Neg", ["a"], ["b"])]),
        function("Live", [node("Shape", ["a"], ["extent"]), node("Sin", ["a"], ["b"])]),
    ]
    proto = model(nodes, weights, functions=functions, **ROW)
    helper.set_model_props(proto, {"source": "from /Users/ada/runs/7/best.pt", "licence": "MIT"})
    return proto


def outputs(path):
    return run_onnx(path, [np.linspace(-1, 1, 32, dtype=np.float32)[None]])


@pytest.mark.parametrize("external", [False, True])
def test_fixes_keep_the_results(tools, tmp_path, external):
    path = save(untidy(), tmp_path / "m.onnx", save_as_external_data=external, location="w.bin")
    path.chmod(0o640)
    before = outputs(path)
    assert {f["rule"] for f in tools.lint(path)} == {
        "dead-value",
        "duplicate-weights",
        "local-path",
        "unsorted-nodes",
        "unused-constant",
    }
    files = sorted(tmp_path.iterdir())

    assert "fixed" in tools.run("mglint", "--fix", path).stdout
    onnx.checker.check_model(path, full_check=True)
    np.testing.assert_array_equal(outputs(path), before)
    assert tools.lint(path, notes=True) == []
    assert sorted(tmp_path.iterdir()) == files
    assert path.stat().st_mode & 0o777 == 0o640
    assert b"ada" not in path.read_bytes()
    fixed = onnx.load(path, load_external_data=False)
    assert [w.name for w in fixed.graph.initializer] == ["w", "flag"]
    assert (fixed.graph.initializer[0].data_location == TensorProto.EXTERNAL) == external
    assert [f.name for f in fixed.functions] == ["Live"]
    assert [p.value for p in fixed.metadata_props] == ["from best.pt", "MIT"]


def test_diff_changes_nothing(tools, tmp_path):
    path = save(with_dead("probe"), tmp_path / "m.onnx")
    before = path.read_bytes()
    lines = tools.run("mglint", "--diff", path, status=1).stdout.splitlines()
    assert [line for line in lines[2:] if line[0] in "+-"] == ["-    %probe = onnx.Neg(%x)"]
    assert path.read_bytes() == before
    tools.run("mglint", "--fix", path)
    assert tools.run("mglint", "--diff", path).stdout == ""


def test_exempt_findings_are_left_alone(tools, tmp_path):
    path = save(with_dead("probe", "debug"), tmp_path / "m.onnx")
    (tmp_path / ".mglint.yaml").write_text("exempt: {values: debug}")
    tools.run("mglint", "--fix", path)
    assert [n.output[0] for n in onnx.load(path).graph.node] == ["debug", "y"]


def test_a_broken_model_is_never_rewritten(tools, tmp_path):
    proto = broken()
    proto.graph.initializer.append(weight("unused"))
    path = save(proto, tmp_path / "m.onnx")
    before = path.read_bytes()
    tools.run("mglint", "--fix", "--select", "unused-constant", path, status=1)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["m.json", "m.textproto", "m.onnxtxt"])
@pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")
def test_a_text_encoding_is_never_rewritten(tools, tmp_path, name):
    path = tmp_path / name
    onnx.save(with_dead("probe"), path)
    before = path.read_bytes()
    assert "[dead-value]" in tools.run("mglint", "--fix", path, status=1).stdout
    assert path.read_bytes() == before


def test_weights_that_differ_in_one_element_are_not_duplicates(tools, tmp_path):
    values = numpy_helper.to_array(weight("", (32, 32)))
    other = values.copy()
    other[5, 7] += 1  # Between the places that are sampled.
    named = {"a": values, "b": other, "c": other}
    nodes = [node("MatMul", [x, w], [y]) for x, w, y in ("xap", "pbq", "qcy")]
    proto = model(nodes, [numpy_helper.from_array(v, name) for name, v in named.items()], **ROW)
    (finding,) = tools.lint(save(proto, tmp_path / "m.onnx"))
    assert finding["message"] == "'c' repeats the 4.0 KiB of 'b'"


def test_the_threaded_scan_reaches_the_last_element(tools, tmp_path):
    values = np.ones(3_000_001, np.float32)
    values[-1] = np.nan
    proto = model(
        [node("Mul", ["x", "w"], ["y"])],
        [numpy_helper.from_array(values, "w")],
        [tensor("x", [1])],
        [tensor("y", values.shape)],
    )
    (finding,) = tools.lint(save(proto, tmp_path / "m.onnx"))
    assert finding["notes"][0] == "the first is at [3000000]"
