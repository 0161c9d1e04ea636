"""MindSpore Lite's tail calls as If and Loop, against the same programs in Python."""

import numpy as np
import onnx
import pytest

from modelgraph.check import assert_close, run_onnx
from support.mslite import LIST, Model

X = np.float32([[0.5, -1, 2], [3, 0.25, -2]])


def check(tools, model, reference, counts):
    """The inputs are X and a count."""
    path = model.save(tools.scratch / "model.ms")
    assert tools.lint(path) == []
    converted = tools.convert(path)
    for count in counts:
        assert_close(run_onnx(converted, [X, np.int32([count])]), reference(X, count))
    return [node.op_type for node in onnx.load(converted).graph.node]


def start():
    model = Model()
    return model, model.main.input(X), model.main.input([1])


def counted_loop(model, caller, count, carried, fill_body, stays_if_true=True):
    """Loops as the converter lays them out. Returns the continuation and its parameters.

    `carried` maps tensors to their types. `fill_body` takes the body, the index and the
    parameters, and returns the subgraph in which the body ends and its next values there, followed
    by the index and the count.
    """
    types = list(carried.values())
    test, *tested = model.subgraph(*types, "i4", "i4")
    body, *values, index, limit = model.subgraph(*types, "i4", "i4")
    after, *results = model.subgraph(*types)
    caller.jump(test, *carried, [0], count)
    arms = [(body, *tested), (after, *tested[:-2])]
    condition = test.op("Less" if stays_if_true else "GreaterEqual", *tested[-2:], out="?")
    test.branch(condition, *(arms if stays_if_true else arms[::-1]))
    last, *values, index, limit = fill_body(body, *values, index, limit)
    last.jump(test, *values, last.op("AddFusion", index, [1], out="i4"), limit)
    return after, *results


def if_else(model, caller, condition, x, primitives, *kept):
    """Applies one of two primitives to `x`. `kept` are int32 values that live on."""
    join, *joined = model.subgraph("f4", *["i4"] * len(kept))
    arms = []
    for primitive in primitives:
        arm, value, *others = model.subgraph("f4", *["i4"] * len(kept))
        arm.jump(join, arm.op(primitive, value), *others)
        arms.append((arm, x, *kept))
    caller.branch(condition, *arms)
    return join, *joined


def test_outputs_follow_the_order_of_the_model(tools):
    model, x, count = start()
    condition = model.main.op("Greater", count, [0], out="?")
    join, y, count = if_else(model, model.main, condition, x, ["Sin", "Cos"], count)
    join.outputs(count, join.op("Neg", y))
    join.table["outputIndices"] = join.table["outputIndices"][::-1]
    nodes = check(tools, model, lambda x, n: [np.int32([n]), -(np.sin if n else np.cos)(x)], [0, 1])
    assert nodes.count("If") == 1


@pytest.mark.parametrize("stays_if_true", [True, False])
def test_branch_and_loop_inside_a_loop(tools, stays_if_true):
    model, x, count = start()

    def inner(body, x, outer_index, outer_limit, index, limit):
        return body, body.op("MulFusion", x, 1.5), outer_index, outer_limit, index, limit

    def outer(body, x, index, limit):
        is_odd = body.op("Equal", body.op("Mod", index, [2], out="i4"), [1], out="?")
        join, x, index, limit = if_else(model, body, is_odd, x, ["Sin", "Abs"], index, limit)
        return counted_loop(model, join, index, {x: "f4", index: "i4", limit: "i4"}, inner)

    after, y = counted_loop(model, model.main, count, {x: "f4"}, outer, stays_if_true)
    after.outputs(after.op("Neg", y))

    def reference(x, count):
        for index in range(count):
            x = (np.sin if index % 2 else np.abs)(x) * np.float32(1.5**index)
        return [-x]

    assert check(tools, model, reference, [0, 1, 4]).count("Loop") == 1


def test_branch_inside_the_condition(tools):
    model, x, count = start()
    header, hx, left = model.subgraph("f4", "i4")
    model.main.jump(header, x, count)
    is_early = header.op("Greater", left, [1], out="?")
    test, tx, left = if_else(model, header, is_early, hx, ["Square", "Neg"], left)
    after, y = model.subgraph("f4")
    fewer = test.op("SubFusion", left, [1], out="i4")
    test.branch(test.op("Greater", left, [0], out="?"), (header, tx, fewer), (after, tx))
    after.outputs(y)
    check(tools, model, lambda x, n: [x**2 ** (n - 1) if n else -x], [0, 1, 3])


def test_shape_grows_in_a_loop(tools):
    model, x, count = start()

    def double(body, x, index, limit):
        return body, body.op("Concat", x, x, axis=0), index, limit

    after, y = counted_loop(model, model.main, count, {x: "f4"}, double)
    after.outputs(y)
    check(tools, model, lambda x, n: [np.tile(x, [2**n, 1])], [0, 2])


def test_long_chain_of_branches_does_not_nest(tools):
    model, x, count = start()
    graph = model.main
    for step in range(150):
        condition = graph.op("Greater", count, [step], out="?")
        graph, x, count = if_else(model, graph, condition, x, ["Neg", "Dropout"], count)
    graph.outputs(x)
    assert check(tools, model, lambda x, n: [x * (-1) ** n], [7, 150]).count("If") == 150


@pytest.mark.parametrize("returns", [True, False])
def test_switch_layer(tools, returns):
    model, x, index = start()
    main = model.main
    join, y = model.subgraph("f4")
    callees = []
    for primitive in ["Sin", "Cos", "Abs"]:
        arm, value = model.subgraph("f4")
        if returns:
            arm.table["outputIndices"] = [arm.op(primitive, value)]
        else:
            arm.jump(join, arm.op(primitive, value))
        callees.append(main.bind(arm, x))
    chosen = main.op("SwitchLayer", index, *callees)
    if returns:
        main.jump(join, main.op("Call", chosen, is_tail_call=False))
    else:
        main.tail_call(chosen)
    join.outputs(join.op("Neg", y))
    check(tools, model, lambda x, n: [-[np.sin, np.cos, np.abs][n](x)], range(3))


@pytest.mark.parametrize("reserved", [0, 2])
@pytest.mark.parametrize("item_shape", [[3], [-1], -1, np.zeros(0, "i4")], ids=str)
def test_tensor_lists_in_a_loop(tools, reserved, item_shape):
    model, x, count = start()
    main = model.main
    rows = main.op("TensorListFromTensor", x, [3], out=LIST, element_dtype=43)
    empty = main.op("TensorListReserve", item_shape, reserved, out=LIST, element_dtype=43)

    def copy(body, rows, squares, index, limit):
        row = body.op("TensorListGetItem", rows, index, [3], element_dtype=43)
        squares = body.op("TensorListSetItem", squares, index, body.op("Square", row), out=LIST)
        return body, rows, squares, index, limit

    after, _, squares = counted_loop(model, main, count, {rows: LIST, empty: LIST}, copy)
    after.outputs(after.op("TensorListStack", squares, [3], element_dtype=43))

    def reference(x, count):
        return [np.concatenate([x[:count] ** 2, np.zeros_like(x[count:reserved])])]

    # Items that are never set have a shape only if the list states one.
    check(
        tools,
        model,
        reference,
        [1, 2] if isinstance(item_shape, list) and -1 not in item_shape else [2],
    )


def test_loop_with_two_exits_is_refused_but_not_blamed(tools):
    model, x, count = start()
    (first, a, n), (second, b, m) = model.subgraph("f4", "i4"), model.subgraph("f4", "i4")
    after, y = model.subgraph("f4")
    model.main.jump(first, x, count)
    first.branch(first.op("Less", n, [5], out="?"), (second, a, n), (after, a))
    second.branch(second.op("Less", m, [3], out="?"), (first, b, m), (after, b))
    after.outputs(y)
    path = model.save(tools.scratch / "model.ms")
    assert tools.lint(path) == []
    refusal = tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=1)
    assert "do not nest as If and Loop do" in refusal.stderr
