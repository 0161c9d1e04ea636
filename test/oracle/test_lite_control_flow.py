"""Branches, loops, variables and tables against LiteRT."""

import numpy as np
import onnx
import pytest

from modelgraph.check import assert_close, run_onnx
from support.lite import options, type_code
from support.lite_calls import call_litert, check, check_stateful, drawn
from support.lite_cases import Draw


def handle(graph, name):
    return graph.op("VAR_HANDLE", [], "RESOURCE", options("VarHandle", shared_name=name), shape=[])


def read(graph, resource):
    return graph.op("READ_VARIABLE", [resource], shape=[3])


def accumulate(graph, resource, value):
    total = graph.op("ADD", [read(graph, resource), value], shape=[3])
    graph.node("ASSIGN_VARIABLE", [resource, total], [])


def initialize(d, **values):
    init = d.model.subgraph("init")
    for name, value in values.items():
        init.node("ASSIGN_VARIABLE", [handle(init, name), init.const(value, "f4")], [])
    d.graph.node("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=init.index))


def count_down(d, count, carried, step):
    """A loop that runs `count` times. `carried` holds (tensor, shape, type)."""
    condition, body = d.model.subgraph("condition"), d.model.subgraph("body")
    signature = [([], "i4"), *[entry[1:] for entry in carried]]
    counter, *_ = [condition.input(*entry) for entry in signature]
    condition.outputs(condition.op("GREATER", [counter, condition.const(0)], "?", shape=[]))
    counter, *values = [body.input(*entry) for entry in signature]
    body.outputs(body.op("SUB", [counter, body.const(1)], "i4", shape=[]), *step(body, *values))
    results = [d.graph.tensor(*entry) for entry in signature]
    table = options("While", cond_subgraph_index=condition.index, body_subgraph_index=body.index)
    d.graph.node("WHILE", [count, *[entry[0] for entry in carried]], results, table)
    return results[1:]


def branch(graph, condition, argument, then, otherwise):
    branches = [graph.model.subgraph(name) for name in ("then", "else")]
    for subgraph, fill in zip(branches, (then, otherwise), strict=True):
        subgraph.outputs(fill(subgraph, subgraph.input([3])))
    table = options(
        "If", then_subgraph_index=branches[0].index, else_subgraph_index=branches[1].index
    )
    return graph.op("IF", [condition, argument], "f4", table, shape=[-1])


def doubled(graph, x):
    return graph.op("CONCATENATION", [x, x], "f4", options("Concatenation"), shape=[-1])


@drawn("IF", count=6)
def test_branches_of_different_shapes(tools, d):
    x, condition = d.input([3], dynamic=[]), d.either(d.pick([True], False, True), "?")
    chosen = branch(d.graph, condition, x, doubled, lambda graph, x: graph.op("NEG", [x]))
    d.graph.outputs(chosen, d.graph.op("SHAPE", [chosen], "i4", options("Shape", out_type=2)))
    check(tools, d)


@drawn("WHILE", count=4)
def test_shape_that_changes_late(tools, d):
    """The file says that the values keep their shapes, but one grows and the other follows."""
    x = d.input([3], dynamic=[])

    def step(body, first, _):
        return [doubled(body, first), body.op("NEG", [first], shape=[3])]

    count = d.int(0, 3)
    _, late = count_down(d, d.feed(np.int32(count)), [(x, [3], "f4")] * 2, step)
    d.graph.outputs(
        late, d.graph.op("SHAPE", [late], "i4", options("Shape", out_type=2), shape=[1])
    )
    expected = -np.tile(d.feeds[0], 2 ** (count - 1)) if count else d.feeds[0]
    actual = run_onnx(tools.convert(d.model.save(tools.scratch / "model")), d.feeds)
    assert_close(actual, [expected, np.array(expected.shape, "i4")])


def set_item(graph, items, index, item):
    """How TensorFlow's converter writes to a list of rows of 3."""

    def bounds(first, rest):
        vector = graph.op("RESHAPE", [first, graph.const([1])], "i4", shape=[1])
        parts = [vector, graph.const([rest])]
        return graph.op("CONCATENATION", parts, "i4", options("Concatenation"), shape=[2])

    after = graph.op("ADD", [index, graph.const(1)], "i4", shape=[])
    parts = [
        graph.op("SLICE", [items, graph.const([0, 0]), bounds(index, -1)], shape=[-1, 3]),
        graph.op("RESHAPE", [item, graph.const([1, 3])], shape=[1, 3]),
        graph.op("SLICE", [items, bounds(after, 0), graph.const([-1, -1])], shape=[-1, 3]),
    ]
    return graph.op("CONCATENATION", parts, "f4", options("Concatenation"), shape=[-1, 3]), after


@pytest.mark.parametrize(("start", "end"), [(0, -1), (0, 0), (0, 2), (0, 4), (1, 3)])
@pytest.mark.parametrize("bound_is_input", [False, True])
@pytest.mark.parametrize("reads_list", [False, True])
def test_loop_that_fills_a_list(tools, start, end, bound_is_input, reads_list):
    d = Draw(np.random.default_rng(0), "WHILE", "f4")
    signature = [([], "i4"), ([], "i4"), ([4, 3], "f4"), ([4, 3], "f4"), ([3], "f4")]
    condition, body = d.model.subgraph("condition"), d.model.subgraph("body")
    index, bound, *_ = [condition.input(*entry) for entry in signature]
    condition.outputs(condition.op("LESS", [index, bound], "?", shape=[]))
    index, bound, rows, items, total = [body.input(*entry) for entry in signature]
    row = body.op("GATHER", [items if reads_list else rows, index], shape=[3])
    total = body.op("ADD", [total, row], shape=[3])
    items, index = set_item(body, items, index, total)
    body.outputs(index, bound, rows, items, total)

    bound = d.feed(np.int32(end)) if bound_is_input else d.const(end)
    tensors = [d.input(shape, dynamic=[]) for shape, _ in signature[2:]]
    results = [d.graph.tensor(*entry) for entry in signature]
    table = options("While", cond_subgraph_index=condition.index, body_subgraph_index=body.index)
    d.graph.node("WHILE", [d.const(start), bound, *tensors], results, table)
    d.graph.outputs(results[3])
    check(tools, d)

    graph = onnx.load(tools.convert(tools.scratch / "model")).graph
    [loop] = [node for node in graph.node if node.op_type == "Loop"]
    operators = {node.op_type for node in loop.attribute[0].g.node}
    assert "Less" not in operators
    assert ("Concat" in operators) == (reads_list or start != 0)


@drawn("WHILE", count=4)
def test_variables_in_nested_control_flow(tools, d):
    initialize(d, total=[1, 2, 3], gain=[2, 3, 4])
    x, flag = d.input([3], dynamic=[]), d.feed(np.bool_(d.chance()))

    def add_scaled(graph, x):
        scaled = graph.op("MUL", [x, read(graph, handle(graph, "gain"))], shape=[3])
        accumulate(graph, handle(graph, "total"), scaled)
        return scaled

    def step(body, x, flag, resource):
        accumulate(body, resource, x)
        y = branch(body, flag, x, add_scaled, lambda graph, x: graph.op("NEG", [x], shape=[3]))
        return [y, body.op("LOGICAL_NOT", [flag], "?", shape=[]), resource]

    carried = [(x, [3], "f4"), (flag, [], "?"), (handle(d.graph, "total"), [], "RESOURCE")]
    y, _, resource = count_down(d, d.feed(np.int32(d.int(0, 3))), carried, step)
    d.graph.outputs(y, read(d.graph, resource))
    # The gain is never written again, so it is no state.
    check_stateful(tools, d, initial=[np.array([1, 2, 3], "f4")])


@drawn("HASHTABLE_FIND")
def test_table(tools, d):
    words, numbers = np.array(["one", "two", "", "two", "é"]), np.array([7, -1, 7, 2**40, 0])
    queries, default = np.array([["two", "x"], ["", "é"]]), np.array([-5])
    if d.chance():
        words, numbers, queries, default = numbers, words, np.array([7, 3, 2**40]), np.array(["?"])
    kinds = {"key_dtype": type_code(words.dtype), "value_dtype": type_code(numbers.dtype)}

    def table(graph):
        return graph.op("HASHTABLE", [], "RESOURCE", options("Hashtable", **kinds), shape=[1])

    init = d.model.subgraph("init")
    init.node("HASHTABLE_IMPORT", [table(init), init.const(words), init.const(numbers)], [])
    d.graph.node("CALL_ONCE", [], [], options("CallOnce", init_subgraph_index=init.index))
    resource = table(d.graph)
    found = d.graph.op(d.name, [resource, d.feed(queries), d.graph.const(default)], numbers.dtype)
    d.graph.outputs(found, d.graph.op("HASHTABLE_SIZE", [resource], "i8"))
    [expected] = call_litert(d.model.save(tools.scratch / "model"), [d.feeds])
    check(tools, d, expected)


@drawn("STABLEHLO_CASE", count=6)
def test_case(tools, d):
    branches = [d.model.subgraph(name) for name in ("NEG", "ABS", "SQUARE")]
    for graph in branches:
        graph.outputs(graph.op(graph.table.name, [graph.input([3])], shape=[3]))
    index, x = d.int(-1, 3), d.values([3])
    table = options("StablehloCase", branch_subgraph_indices=[graph.index for graph in branches])
    d.emit([d.feed(np.int32(index)), d.feed(x)], table)
    check(tools, d, [{0: -x, 1: abs(x)}.get(index, x * x)])


@drawn("STABLEHLO_COMPOSITE", count=1)
def test_composite(tools, d):
    body = d.model.subgraph("decomposition")
    body.outputs(body.op("SQUARE", [body.input([3])], shape=[3]))
    table = options("StableHLOComposite", name="square", decomposition_subgraph_index=body.index)
    d.emit([d.graph.op(d.name, [d.input([3], dynamic=[])], "f4", table, shape=[3])], table)
    check(tools, d, [d.feeds[0] ** 4])


@drawn("Vendor", count=1)
def test_passed_through_attributes(tools, d):
    custom = {"on": True, "sizes": [1, 2], "mixed": [1, "a"], "inner": {"rate": 0.5}, "tags": ["a"]}
    d.graph.outputs(d.graph.op(d.name, [d.input([3])], shape=[3], custom=custom))
    path = tools.convert(d.model.save(tools.scratch / "model"), "--keep-custom-ops=com.example")
    [node] = onnx.load(path).graph.node
    assert (node.domain, node.op_type) == ("com.example", "Vendor")
    assert {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute} == {
        "on": 1,
        "sizes": [1, 2],
        "mixed.0": 1,
        "mixed.1": b"a",
        "inner.rate": 0.5,
        "tags": [b"a"],
    }
