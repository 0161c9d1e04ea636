"""What docs/limits.md promises: every tool answers within a cap on memory, time, disk and stack."""

import io
import os
import resource
import zipfile

import numpy as np
import onnx
import pytest

from support import lint_models, lite, mslite, pte, pte_cases, tengine

MIB = 1 << 20
ONNX = 'model onnx opset("" = 21, "local" = 1)'


def run_everything(tools, text, **caps):
    path = tools.scratch / "model.mgir"
    path.write_text(text)
    return run_capped(tools, path, **caps)


def run_capped(tools, path, *, stack=8 * MIB, seconds=30, commands=None):
    """Returns what each tool printed. A tool that passes a cap dies of a signal, and so fails."""
    caps = {"CPU": seconds, "FSIZE": 300 * MIB, "STACK": stack, "DATA": 1024 * MIB}
    if b"__asan_init" in (tools.bin / "mgopt").read_bytes():
        caps = {"CPU": 10 * seconds}

    def limit():
        for name, cap in caps.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (cap, cap))

    commands = commands or {
        "mglint": ["--target=onnxruntime"],
        "mgopt": [],
        "mginfo": [],
        "mgdiff": [path],
        "mgconvert": ["--optimize", "--dequantize", "-o", tools.scratch / "out.onnx"],
    }
    results = {
        tool: tools.run(tool, path, *options, status=(0, 1, 2), preexec_fn=limit)
        for tool, options in commands.items()
    }
    return {tool: done.stdout + done.stderr for tool, done in results.items()}


def model(header, *lines, inputs="%x: f32[1]", graphs=()):
    return "\n".join([f"{header} {{ graph @main({inputs}) -> (%y) {{", *lines, "}", *graphs, "}"])


def weights(count, declaration, operator):
    lines = [f"%w{i} = {declaration.format(i + 1)}" for i in range(count)]
    return [*lines, f"%y = {operator}({', '.join(f'%w{i}' for i in range(count))})"]


def calls(depth, width, leaf=""):
    """Functions that each call the next `width` times."""

    def call(level):
        return f"local.F{level}(%v) meta {{callee = @F{level}}}"

    def function(level):
        body = call(level + 1) if level < depth else "onnx.Neg(%v)"
        lines = " ".join(f"%r{i} = {body}" for i in range(width))
        lines += leaf if level == depth else ""
        return f'function @F{level}(%v) -> (%r0) meta {{domain = "local"}} {{ {lines} }}'

    return model(
        ONNX, f"%y = {call(0)}", inputs="%v: f32[1]", graphs=map(function, range(depth + 1))
    )


def native_calls(depth, leaf=""):
    """Loops whose body runs two more."""
    loop = "circle.WHILE(%{}) {{cond_subgraph_index = @test, body_subgraph_index = @b{}}}"
    bodies = [
        f"body @b{i}(%x: f32[1]) -> (%y) {{ %a = {loop.format('x', i + 1)} "
        f"%y = {loop.format('a', i + 1)} }}"
        for i in range(depth)
    ]
    bodies += [f"body @b{depth}(%x: f32[1]) -> (%x) {{ {leaf} }}"]
    bodies += ["body @test(%x: f32[1]) -> (%y) { %y = circle.LESS(%x, %x) }"]
    return model("model circle", f"%y = {loop.format('x', 0)}", graphs=bodies)


def branches(depth):
    def choice(level):
        return f"%y = onnx.If(%x) captures(%x) {{then_branch = @t{level}, else_branch = @e{level}}}"

    def body(name, line):
        return f"body @{name}() captures(%x) -> (%y) {{ {line} }}"

    leaf = "%y = onnx.Not(%x)"
    bodies = [body(f"t{i}", choice(i + 1) if i + 1 < depth else leaf) for i in range(depth)]
    bodies += [body(f"e{i}", leaf) for i in range(depth)]
    return model(ONNX, choice(0), inputs="%x: bool[]", graphs=bodies)


UNPACKING = "past the limit for a file of this size"
REFUSED = {
    "rank": (model(ONNX, inputs=f"%y: f32[{','.join('1' * 65)}]"), "more than 64 dimensions"),
    "nested-types": (model(ONNX, inputs="%y: " + "seq<" * 100_000), "more than 100 deep"),
    "nested-lists": (model(ONNX, "%y = a.B() {c = " + "[" * 100_000), "more than 100 deep"),
    "nested-branches": (branches(5000), "more than 100 deep"),
    "nested-loops": (native_calls(120), "more than 100 deep"),
    "inlining": (native_calls(40), "many times larger"),
    "inlining-wide-nodes": (
        native_calls(40, f"%sum = circle.ADD_N({','.join(['%x'] * 1000)})"),
        "many times larger",
    ),
    "splat": (model(ONNX, "%y = const f32[1000000000] splat(1.0)"), UNPACKING),
    "one-tensor": (model(ONNX, "%y = const f32[2000000000] splat(1.0)"), "limit of 4294967296"),
    "narrow-splat": (model(ONNX, "%y = const u4[500000000] splat(1)"), UNPACKING),
    "many-splats": (
        model(ONNX, *weights(40, "const f64[20000000] splat({}.0)", "onnx.Sum")),
        UNPACKING,
    ),
    "overflowing-count": (
        model(ONNX, "%y = const f32[4294967296,4294967296] splat(1.0)"),
        "no data can have the type",
    ),
    "state": (
        model("model circle", "%s = state : f32[1000000000]", "%y = circle.ADD(%x, %s)"),
        UNPACKING,
    ),
    "scales": (
        model(
            "model circle",
            "%w = const i8[1000000000] quant(scale = f32[1000000000] splat(1.0)) splat(1)",
            "%y = circle.DEQUANTIZE(%w)",
        ),
        UNPACKING,
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tools, name):
    text, message = REFUSED[name]
    assert message in run_everything(tools, text)["mgconvert"]
    assert [path.name for path in tools.scratch.iterdir()] == ["model.mgir"]


HUGE = "%shape = const i64[2] [100000, 100000]"
STAY_SMALL = {
    "fill": model(ONNX, HUGE, "%y = onnx.ConstantOfShape(%shape)"),
    "expand": model(ONNX, HUGE, "%w = const f32[1] [1.0]", "%y = onnx.Expand(%w, %shape)"),
    "tile": model(ONNX, HUGE, "%w = const f32[1,1] [1.0]", "%y = onnx.Tile(%w, %shape)"),
    "range": model(
        ONNX, "%a = const i64[] [1]", "%b = const i64[] [9000000000]", "%y = onnx.Range(%a, %b, %a)"
    ),
    "doubling": model(
        ONNX,
        "%v0 = const i64[1] [1]",
        *(f"%v{i + 1} = onnx.Concat(%v{i}, %v{i}) {{axis = 0}}" for i in range(40)),
        "%y = onnx.Neg(%v40)",
    ),
    "sparse": model(ONNX, "%y = const f32[100000,100000] sparse(f32[1] [2.0], i64[1] [3])"),
    "calls": calls(40, 2),
    "calls-with-contents": calls(
        40,
        2,
        " %a0 = const i64[128] splat(1)"
        + "".join(f" %a{i + 1} = onnx.Neg(%a{i})" for i in range(60)),
    ),
}


@pytest.mark.parametrize("name", STAY_SMALL)
def test_converted_without_expanding(tools, name):
    printed = run_everything(tools, STAY_SMALL[name])
    assert printed["mgconvert"] == printed["mgdiff"] == ""
    assert (tools.scratch / "out.onnx").stat().st_size < 10_000


@pytest.mark.parametrize("data", ["splat({}.0)", "sparse(f32[1] [{}.0], i64[1] [3])"])
def test_a_limit_hides_no_difference(tools, data):
    paths = [tools.scratch / f"{value}.mgir" for value in (1, 2)]
    for path in paths:
        path.write_text(model(ONNX, f"%y = const f32[1000000000] {data.format(path.stem)}"))
    assert "too large to compare" in tools.run("mgdiff", *paths, status=1).stdout


def chain(header, first, step, length):
    lines = (f"%v{i + 1} = {step.format(f'%v{i}')}" for i in range(length))
    return model(header, first, *lines, f"%y = {step.format(f'%v{length}')}", inputs="%x: f32[N]")


CHAINS = {
    "onnx": lambda: chain(ONNX, "%v0 = onnx.Abs(%x)", "onnx.Tanh({})", 200_000),
    "native": lambda: chain("model circle", "%v0 = circle.ABS(%x)", "circle.TANH({})", 200_000),
    "constants": lambda: chain(ONNX, "%v0 = const f32[2000] splat(1.0)", "onnx.Neg({})", 20_000),
    "identities": lambda: chain(ONNX, "%v0 = const f32[1] [nan]", "onnx.Identity({})", 20_000),
    "extents": lambda: chain(ONNX, "%v0 = onnx.Shape(%x)", "onnx.Mul({0}, {0})", 20_000),
    "functions": lambda: calls(20_000, 1),
}


@pytest.mark.parametrize("name", CHAINS)
def test_long_chains_need_no_stack(tools, name):
    stack = MIB if name == "functions" else MIB // 4
    printed = run_everything(tools, CHAINS[name](), stack=stack, seconds=120)
    assert printed["mgconvert"] == printed["mgdiff"] == ""


def test_many_results_are_compared_in_linear_time(tools):
    count = 300_000
    parts = ", ".join(f"%p{i}" for i in range(count))
    path = tools.scratch / "model.mgir"
    path.write_text(
        model(
            ONNX,
            f"{parts} = onnx.Split(%x) {{num_outputs = {count}}}",
            f"%y = onnx.Sum({parts})",
            inputs=f"%x: f32[{count}]",
        )
    )
    assert run_capped(tools, path, seconds=10, commands={"mgdiff": [path]}) == {"mgdiff": ""}


def test_long_integer_tensors_are_not_followed(tools):
    def shape_after(count):
        text = model(
            ONNX,
            f"%a = const i64[{count}] splat(3)",
            "%b = onnx.Neg(%a)",
            "%c = onnx.Neg(%b)",
            "%first = const i64[1] [0]",
            "%shape = onnx.Gather(%c, %first)",
            "%y = onnx.ConstantOfShape(%shape)",
        )
        run_everything(tools, text)
        printed = tools.text(tools.scratch / "model.mgir", "--passes=infer-types")
        return printed.split("ConstantOfShape(%shape) : ")[1].split()[0]

    assert shape_after(128) == "f32[3]" != shape_after(129)


def onnx_bytes(nodes=(), **fields):
    return lint_models.model(list(nodes), **fields).SerializeToString()


def many_opsets():
    proto = lint_models.with_dead()
    proto.opset_import.extend(onnx.helper.make_opsetid(f"d{index}", 1) for index in range(4096))
    return proto.SerializeToString()


def many_graphs():
    graphs = [onnx.helper.make_graph([], "body", [], [])] * 65
    return onnx_bytes([lint_models.node("Choose", [], ["y"], bodies=graphs)])


def nested_onnx_graphs():
    graph = b""
    for _ in range(200):
        graph = pte_cases.message((1, pte_cases.message((5, pte_cases.message((6, graph))))))
    return pte_cases.message((1, 8), (7, graph))


def lite_sum(*, shape=(1,), name="x", operands=1, repeats=1):
    built = lite.Model()
    graph = built.main
    graph.outputs(graph.op("ADD_N", [graph.input(shape, name=name)] * operands))
    operator = graph.table.operators[0]
    pack, packed = operator.Pack, []
    operator.Pack = lambda builder: (packed or packed.append(pack(builder)) or packed)[0]
    graph.table.operators *= repeats
    return built.to_bytes()


def mslite_sum(*, shape=(1,), name="x", operands=1):
    built = mslite.Model()
    graph = built.main
    graph.outputs(graph.op("AddN", *[graph.parameter(dims=shape, name=name)] * operands))
    return built.to_bytes()


def tengine_sum(*, shape=(1,), name="x", operands=1, repeats=1):
    built = tengine.Model()
    result = built.op(3, [built.input(shape, name=name)] * operands)
    built.tensors += [built.tensors[0]] * (repeats - 1)
    return built.to_bytes(result)


def pte_sum(*, shape=(1,), name="x", operands=1):
    method = pte.Method()
    weight = method.constant(np.zeros(1, np.float32), key=name)
    method.input(shape)
    return pte.program(method.returning(*[weight] * operands))


LONG_NAME = {"name": "x" * 100_000, "operands": 20_000}
SHARING = "describes far more data than it holds"
REFUSED_FILES = {
    "opsets.onnx": (many_opsets, "more than 4096 operator sets"),
    "graphs.onnx": (many_graphs, "more than 64 graphs"),
    "nesting.onnx": (nested_onnx_graphs, "more than 100 deep"),
    "rank.onnx": (lambda: onnx_bytes(inputs=[lint_models.tensor("x", [1] * 65)]), "limit of 64"),
    "rank.tflite": (lambda: lite_sum(shape=[1] * 65), "limit of 64"),
    "rank.ms": (lambda: mslite_sum(shape=[1] * 65), "limit of 64"),
    "rank.pte": (lambda: pte_sum(shape=[1] * 65), "limit of 64"),
    "rank.tmfile": (lambda: tengine_sum(shape=[1] * 65), "limit of 64"),
    "shared.tflite": (lambda: lite_sum(operands=20_000, repeats=20_000), SHARING),
    "shared.tmfile": (lambda: tengine_sum(name="x" * 100_000, repeats=20_000), "overlap"),
    "name.tflite": (lambda: lite_sum(**LONG_NAME), SHARING),
    "name.ms": (lambda: mslite_sum(**LONG_NAME), SHARING),
    "name.pte": (lambda: pte_sum(**LONG_NAME), SHARING),
    "name.tmfile": (lambda: tengine_sum(**LONG_NAME), "overlap"),
}


@pytest.mark.parametrize("name", REFUSED_FILES)
def test_unreadable(tools, name):
    build, message = REFUSED_FILES[name]
    path = tools.scratch / name
    path.write_bytes(build())
    for printed in run_capped(tools, path, seconds=5).values():
        assert message in printed


def with_hole(path, start, size):
    """A file that is mostly zeros, and takes no room."""
    path.write_bytes(start)
    os.truncate(path, len(start) + size)
    return path


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [
        (b'{"operator_codes": [', 500 * MIB, "more than 500 MiB"),
        (b"<ir_version: 8,", 2048 * MIB, "more than 2 GiB"),
    ],
)
def test_text_that_is_too_large(tools, start, size, message):
    path = with_hole(tools.scratch / "model.json", start, size)
    for printed in run_capped(tools, path, seconds=5).values():
        assert message in printed


def test_packed_weights_that_expand_too_far(tools):
    sparse = lite.Model()
    graph = sparse.main
    graph.outputs(graph.op("ABS", [weight := graph.const([0.0, 1.0])]))
    lite.sparsify(graph, weight)
    graph[weight].shape = [10**9]

    packed = mslite.Model()
    fields = {"weightQuantCompressType": "INDEXING", "quantParams": mslite.quant(1.0)}
    weight = packed.main.tensor("i1", [50_000, 50_000], data=b"\1\0", **fields)
    packed.main.outputs(packed.main.op("Abs", weight))

    for built, name in (sparse, "model.tflite"), (packed, "model.ms"):
        printed = run_capped(tools, built.save(tools.scratch / name), seconds=5)
        assert "would expand to" in printed["mgconvert"]


def test_output_that_is_too_large(tools):
    """Strings cannot go to a side file."""
    size, start = 2048 * MIB, b""
    tensor = onnx.TensorProto(name="y", dims=[1], data_type=onnx.TensorProto.STRING)
    whole = lint_models.model([], outputs=[lint_models.tensor("y", [1], tensor.data_type)])
    graph = whole.graph.SerializeToString()
    whole.ClearField("graph")
    # Each level ends with the next: string_data in an initializer, in a graph, in a model.
    for tag, before in (
        (0x32, tensor.SerializeToString()),
        (0x2A, graph),
        (0x3A, whole.SerializeToString()),
    ):
        start = before + bytes([tag]) + pte_cases.varint(len(start) + size) + start
    path = with_hole(tools.scratch / "model.onnx", start, size)
    plain = {"mgconvert": ["-o", tools.scratch / "out.onnx"]}
    assert "limit of 2 GiB" in run_capped(tools, path, seconds=5, commands=plain)["mgconvert"]
    assert not (tools.scratch / "out.onnx").exists()


def test_deep_flexbuffer_options_stay_bytes(tools):
    def printed(depth):
        built, options = lite.Model(), 1
        for _ in range(depth):
            options = {"a": options}
        built.main.outputs(built.main.op("Own", [built.main.input([1])], custom=options))
        return run_capped(tools, built.save(tools.scratch / "m.tflite"), seconds=5)["mgopt"]

    assert "{a = 1}" in printed(48)
    assert "custom_options = " in printed(49)


def test_attachments_are_bounded(tools):
    file = io.BytesIO(lite_sum())
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        for index in range(1025):
            archive.writestr(f"file{index}", "a" * (MIB if index < 8 else 1))
    path = tools.scratch / "model.tflite"
    path.write_bytes(file.getvalue())
    printed = run_capped(tools, path, seconds=5)["mgopt"]
    assert printed.count("attachment:") == 4
    assert "file1023 = 1" in printed
    assert "file1024" not in printed


def test_deep_index_of_a_core_ml_payload(tools):
    """The brackets in its strings must not hide how deep it is."""
    path = tools.scratch / "model.pte"
    index = b"[" + b'["]",' * 200_000
    path.write_bytes(pte_cases.delegated("CoreMLBackend", index[::-1], [[2]], [([2],)]))
    assert "does not end in an index" in run_capped(tools, path, seconds=5)["mgopt"]
