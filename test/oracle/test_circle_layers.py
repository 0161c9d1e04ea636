"""Circle's own layers against NumPy, since ONE publishes no interpreter for Python."""

import numpy as np

from modelgraph.check import assert_close
from support.lite import RELU, circle_options
from support.lite_calls import call_with_state, check, drawn


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def rotate(x, sines, cosines):
    first, second = np.split(x, 2, -1)
    return x * cosines + np.concatenate([-second, first], -1) * sines


@drawn("INSTANCE_NORM", count=4)
def test_instance_norm(tools, d):
    d.model.circle, shape = True, d.ints(2, 4, d.int(3, 4))
    channel, axes = (1, (2,)) if len(shape) == 3 else (3, (1, 2))
    size = [d.pick(1, shape[channel])]
    operands = [
        d.input(shape, dynamic=[0, *axes]),
        d.input(size, dynamic=[]),
        d.input(size, dynamic=[]),
    ]
    d.emit(operands, circle_options(d.name, ("Float32", 0.01), ("Int8", RELU)))
    x, *parameters = d.feeds
    gamma, beta = (p[:, None] if channel == 1 else p for p in parameters)
    normalized = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.01)
    check(tools, d, [np.maximum(normalized * gamma + beta, 0)])


@drawn("RMS_NORM")
def test_rms_norm(tools, d):
    d.model.circle, shape = True, d.shape(3, 4)
    operands = [d.input(shape), d.input([d.pick(1, shape[-1])], dynamic=[])]
    d.emit(operands, circle_options(d.name, ("Float32", 0.01)))
    x, gamma = d.feeds
    check(tools, d, [x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.01) * gamma])


@drawn("ROPE")
def test_rope_reads_the_first_row(tools, d):
    d.model.circle = True
    d.emit([d.input([2, 3, 2, 6], dynamic=[0, 2]), d.input([1, 1, 2, 6]), d.input([1, 1, 2, 6])])
    x, sines, cosines = d.feeds
    check(tools, d, [rotate(x, sines[0, 0, 0], cosines[0, 0, 0])])


@drawn("GRU")
def test_gru(tools, d):
    d.model.circle = True
    w, w_bias, r, r_bias, h = (d.values(s, -1, 1) for s in ([9, 4], [9], [9, 3], [9], [1, 3]))
    d.emit([d.input([5, 1, 4], dynamic=[0]), *map(d.graph.const, (w, w_bias, r, r_bias, h))])
    for x in d.feeds[0]:
        given, held = np.split(x @ w.T + w_bias, 3, 1), np.split(h @ r.T + r_bias, 3, 1)
        update, reset = sigmoid(given[0] + held[0]), sigmoid(given[1] + held[1])
        h = update * h + (1 - update) * np.tanh(given[2] + reset * held[2])
    check(tools, d, [h[None]])


@drawn("ATTENTION", count=1)
def test_attention_over_several_tokens(tools, d):
    d.model.circle, graph = True, d.graph
    wq, wk, wv, wo = weights = [d.values([8, 8], -1, 1) for _ in range(4)]
    x, *tables = (graph.input(shape) for shape in ([1, 1, 8], [1, 1, 4], [1, 1, 4], [1, 1, 1, 64]))
    caches = [graph.tensor([1, 64, 2, 4], variable=True) for _ in range(2)]
    operands = [x, *map(graph.const, weights), *tables, *caches, graph.input([1], "i8")]
    graph.outputs(graph.op(d.name, operands, shape=[1, 1, 8]))

    calls, expected, keys, values = [], [], [], []
    for position in range(34):
        token, cosines, sines = d.values([1, 1, 8], -1, 1), *d.values([2, 1, 1, 4], -1, 1)
        mask = np.where(np.arange(64) > position, -np.inf, 0).astype("f4").reshape(1, 1, 1, -1)
        calls.append([token, cosines, sines, mask, np.array([position])])
        query, key, value = ((token @ w.T).reshape(2, 4) for w in (wq, wk, wv))
        keys.append(rotate(key, sines[0], cosines[0]))
        values.append(value)
        shares = np.exp(np.einsum("hd,thd->ht", rotate(query, sines[0], cosines[0]), keys) / 2)
        mixed = np.einsum("ht,thd->hd", shares / shares.sum(1, keepdims=True), values)
        expected.append(mixed.reshape(1, 1, 8) @ wo.T)
    converted = tools.convert(d.model.save(tools.scratch / "model"), "--expose-state")
    assert_close([outputs[0] for outputs in call_with_state(converted, calls)], expected)
