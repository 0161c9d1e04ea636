"""What docs/limits.md promises: every tool answers within a cap on memory, time, disk and stack."""

import resource

import onnx
import pytest

MIB = 1 << 20
ONNX = 'model onnx opset("" = 21, "local" = 1)'


def run_everything(tools, text, *, stack=8 * MIB, seconds=30):
    """Returns what each tool printed. A tool that passes a cap dies of a signal, and so fails."""
    path = tools.scratch / "model.mgir"
    path.write_text(text)
    caps = {"CPU": seconds, "FSIZE": 300 * MIB, "STACK": stack, "DATA": 1024 * MIB}
    if b"__asan_init" in (tools.bin / "mgopt").read_bytes():
        caps = {"CPU": 10 * seconds}

    def limit():
        for name, cap in caps.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (cap, cap))

    commands = {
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


def test_too_many_opsets(tools):
    imports = [onnx.helper.make_opsetid(f"domain{index}", 1) for index in range(4097)]
    graph = onnx.helper.make_graph([], "main", [], [])
    onnx.save(onnx.helper.make_model(graph, opset_imports=imports), tools.scratch / "m.onnx")
    refusal = tools.run("mgopt", tools.scratch / "m.onnx", status=1)
    assert "more than 4096 operator sets" in refusal.stderr
