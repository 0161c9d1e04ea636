"""Every encoding of ONNX, written by its own tools, converts to the message that it came from."""

import base64
import json
import random
import re
import struct

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import json_format, text_format
from onnx import helper, numpy_helper

from modelgraph.check import run_onnx
from support import onnx_messages as messages
from support.onnx_messages import canonical

INPUTS = [np.linspace(-1, 1, 32, dtype=np.float32).reshape(2, 16), np.array(True)]


def as_javascript(model):
    def revive(entries):
        if "raw_data" in entries:
            entries["raw_data"] = {
                "type": "Buffer",
                "data": list(base64.b64decode(entries["raw_data"])),
            }
        if "i" in entries:
            low, high = struct.unpack("<ii", struct.pack("<q", int(entries["i"])))
            entries["i"] = {"low": low, "high": high, "unsigned": False}
        return entries

    text = json_format.MessageToJson(
        model, preserving_proto_field_name=True, use_integers_for_enums=True
    )
    return json.dumps(json.loads(text, object_hook=revive), ensure_ascii=False)


ENCODINGS = {
    "binary": lambda model: model.SerializeToString(),
    "length-prefixed": lambda model: (
        struct.pack("<I", model.ByteSize()) + model.SerializeToString()
    ),
    "pbtxt": lambda model: text_format.MessageToString(model).encode(),
    "pbtxt-pointy-utf16": lambda model: text_format.MessageToString(
        model, pointy_brackets=True, use_short_repeated_primitives=True
    ).encode("utf-16"),
    "json-sorted-bom": lambda model: json_format.MessageToJson(model, sort_keys=True).encode(
        "utf-8-sig"
    ),
    "json-snake": lambda model: json_format.MessageToJson(
        model, preserving_proto_field_name=True
    ).encode(),
    "json-javascript": lambda model: as_javascript(model).encode(),
}


def store(tools, content, name="model"):
    path = tools.scratch / name
    path.write_bytes(content)
    return path


def rewrite(tools, path, *args):
    tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", *args)
    return onnx.load(tools.scratch / "out.onnx")


def rewrite_as_text(tools, path):
    return rewrite(tools, store(tools, tools.text(path, "--full-weights").encode(), "model.mgir"))


def as_ort(tools, model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tools.scratch / "model.ort")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return tools.scratch / "model.ort"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_nothing_is_lost(tools, encoding):
    model = messages.everything()
    path = store(tools, ENCODINGS[encoding](model))
    assert canonical(rewrite(tools, path)) == canonical(model)
    assert canonical(rewrite_as_text(tools, path)) == canonical(model)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("count", [0, 3, 18003])
def test_every_element_type(tools, count, raw):
    model = messages.every_element_type(count, raw)
    path = store(tools, model.SerializeToString())
    assert canonical(rewrite(tools, path)) == canonical(model)
    assert canonical(rewrite_as_text(tools, path)) == canonical(model)


def test_unknown_fields_stay_and_pieces_merge(tools):
    model = messages.network()
    unknown = b"\xfa\x07\x03new"
    model.graph.node[0].MergeFromString(unknown)
    more = onnx.ModelProto(graph={"doc_string": "a second piece"}).SerializeToString()
    content = model.SerializeToString() + more + unknown
    written = rewrite(tools, store(tools, content))
    assert canonical(written) == canonical(onnx.ModelProto.FromString(content))
    assert written.SerializeToString().count(unknown) == 2


SYNTAX = """
<ir_version: 10, opset_import: ["" : 21, "a.b" : 1], producer_name: "p\\"", model_version: 3,
 metadata_props: ["k" : "two
lines"]>
"a graph" (float[N,?,2] x, float[] any, int64 n = {-3}, seq(map(int64, float)) s,
           optional(sparse_tensor(double[2])) o) => (float[N,?,2] y)
  <float16[2] h = {15360, 0}, string[2] t = {"a", ""}, uint64 u = {18446744073709551615}, bool b>
{
  # A comment.
  [label] a, , "b c" = a.b.F:fast <gain = 2.0, count = 2> (x, , any)
  b = a.b.G (h, t, u, "") <none: ints = [], reals = [1e-3, -inf], kind = float[1], text = "x",
                           whole: float = 3, table = int8[2] named {1, -1}>
  y = If (b) <then_branch = yes () => (float[] p) { p = Neg (a) },
              else_branch = no () => (q) { q = Abs ("b c") }>
}
<domain: "a.b", overload: "fast", opset_import: ["" : 21]>
F <count, gain: float = 0.5> (float[] v, w, z) => (r, r2, r3) <float k>
{
  k = Constant <value_float: float = @gain> ()
  r = Mul (v, k)
  r2 = Neg (v)
  r3 = Abs (v)
}
"""


def test_text_syntax_matches_onnx_parser(tools):
    for text in (SYNTAX, onnx.printer.to_text(messages.network())):
        written = rewrite(tools, store(tools, text.encode()))
        # Given `a: float = 2`, onnx.parser sets the integer field too, which runtimes refuse.
        expected = onnx.parser.parse_model(re.sub(r"(: float = \d+)([,>])", r"\1.0\2", text))
        assert canonical(written) == canonical(expected)


def test_ort(tools):
    source = store(tools, messages.network().SerializeToString())
    actual = tools.convert_and_run(as_ort(tools, messages.network()), INPUTS)
    np.testing.assert_allclose(actual, run_onnx(source, INPUTS), rtol=1e-6)


@pytest.mark.parametrize("encoding", ["binary", "pbtxt", "json-snake"])
def test_bare_messages(tools, encoding):
    encode = ENCODINGS[encoding]
    model = messages.network()
    expected = run_onnx(store(tools, model.SerializeToString()), INPUTS)
    graph = store(tools, encode(model.graph), "graph")
    np.testing.assert_array_equal(tools.convert_and_run(graph, INPUTS), expected)
    assert any("opset 21 is assumed" in f["message"] for f in tools.lint(graph, notes=True))
    assert rewrite(tools, graph, "--opset=15").opset_import[0].version == 15

    for array in (np.arange(6).reshape(2, 3), np.float32(2)):
        tensor = store(tools, encode(numpy_helper.from_array(np.array(array))), "tensor")
        np.testing.assert_array_equal(tools.convert_and_run(tensor, [])[0], array)


def test_assumed_opset_fits_the_nodes(tools):
    text = "g (float[2,3] x) => (float[1,3] y) { y = ReduceSum <axes = [0]> (x) }"
    path = store(tools, onnx.parser.parse_graph(text).SerializeToString())
    assert onnx.load(tools.convert(path)).opset_import[0].version == 12


@pytest.mark.parametrize("name", ["model.onnx", "model.pb"])
@pytest.mark.parametrize("size", [20, 60, 1000, -1])
def test_truncated_file(tools, name, size):
    path = store(tools, messages.network().SerializeToString()[:size], name)
    assert "is truncated" in tools.run("mgopt", path, status=1).stderr


@pytest.mark.parametrize(
    "content",
    [
        b"\x0a\x1a\x0a\x01x\x12\x05Const\x22\x0e/device:CPU:10",
        b"\x08\x01\x12\x06\x0a\x04\x22\x02ok",
        b"\x08\x01\x12\x04\x12\x02\x08\x01\x22\x04\0\0\0\0",
        b'node { name: "x" op: "Placeholder" attr { key: "dtype" } }',
        b'name: "net" layer { name: "conv" type: "Convolution" }',
        b'name: "m" output [ { name: "y" data_type: TYPE_FP32 dims: [1] } ]',
        b'{"name": "app", "node": ">=18", "graph": {}}',
        b'{"ir_version": 8, "opset": 17}',
        b"async (x) => (x + 1)",
        b"<svg></svg>",
    ],
)
def test_foreign_files_are_not_claimed(tools, content):
    assert "this is not an ONNX" in tools.run("mgopt", store(tools, content), status=1).stderr


@pytest.mark.parametrize("encoding", ["binary", "pbtxt", "json-javascript", "syntax", "ort"])
def test_damage_never_crashes(tools, encoding):
    if encoding == "ort":
        content = as_ort(tools, messages.network()).read_bytes()
    elif encoding == "syntax":
        content = SYNTAX.encode()
    else:
        content = ENCODINGS[encoding](messages.everything())
    generator = random.Random(0)
    for _ in range(40):
        damaged = bytearray(content)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(damaged))] = generator.choice(content)
        path = store(tools, damaged, "model.onnx")
        tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=(0, 1))


def test_nesting_is_bounded(tools):
    def field(number, payload):
        length = onnx.ModelProto(ir_version=len(payload)).SerializeToString()[1:]
        return bytes([number << 3 | 2]) + length + payload

    graph = helper.make_graph([], "inner", [], []).SerializeToString()
    for _ in range(1000):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    depth = 100_000
    for content in (
        b"\x08\x08" + field(7, graph),
        b"ir_version: 8 graph {" + b"node { attribute { g {" * depth,
        b'{"irVersion": 8, "graph": ' + b'{"node": [{"attribute": [{"g": ' * depth,
        b"<ir_version: 8> g (" + b"seq(" * depth,
        b"<ir_version: 8> " + b"g () => () { = If <a = " * depth,
    ):
        message = tools.run("mgopt", store(tools, content, "model.onnx"), status=1).stderr
        assert "deep" in message


@pytest.mark.parametrize("part", [lambda graph: graph, lambda graph: graph.initializer[0]])
def test_a_bare_message_may_follow_its_length(tools, part):
    data = part(messages.network().graph).SerializeToString()
    bare, prefixed = tools.scratch / "bare.pb", tools.scratch / "prefixed.pb"
    bare.write_bytes(data)
    prefixed.write_bytes(struct.pack("<I", len(data)) + data)
    assert tools.text(prefixed) == tools.text(bare)


def test_a_constant_that_the_printer_left_out_is_absent(tools):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]>'
        "g () => (float16[1] y) { y = Constant<value = float16[1] {15360}>() }"
    )
    path = tools.scratch / "model.onnxtxt"
    path.write_text(onnx.printer.to_text(model))
    assert [finding["rule"] for finding in tools.lint(path)] == ["invalid-payload"]
