"""Recurrent layers against LiteRT, with their state carried over several calls."""

import numpy as np

from modelgraph.check import Tolerance
from support.lite import NONE, RELU, RELU6, TANH, Quant, options
from support.lite_calls import EXACT, call_litert, check, check_stateful, drawn

#: Hybrid and integer kernels round where the conversion does not.
ROUNDED = Tolerance(relative=4e-2, absolute=2e-3, steps=3)


class Layer:
    """Draws the operands of one direction."""

    def __init__(self, d, batch, *, hybrid=None):
        self.d, self.batch, self.hybrid = d, batch, hybrid
        self.units = d.int(3, 6)

    def floats(self, *shape):
        return self.d.const(self.d.rng.uniform(-0.6, 0.6, shape), "f4")

    def weights(self, *shape):
        if not self.hybrid:
            return self.floats(*shape)
        steps = self.d.rng.integers(-127, 128, shape).astype("i1").view(self.hybrid)
        return self.d.graph.const(steps, None, Quant(0.004))

    def state(self, width):
        return self.d.graph.tensor([self.batch, width], variable=True)

    def gates(self, make, coupled):
        return [None if coupled else make(), make(), make(), make()]

    def lstm(self, features, coupled, projects):
        d, units, peeps = self.d, self.units, self.d.chance()
        width = 3 if projects else units
        peepholes = self.gates(lambda: self.weights(units) if peeps else None, coupled)[:3]
        parameters = [
            *self.gates(lambda: self.weights(units, features), coupled),
            *self.gates(lambda: self.weights(units, width), coupled),
            *peepholes,
            *self.gates(lambda: self.floats(units), coupled),
            self.weights(width, units) if projects else None,
            self.floats(width) if projects and d.chance() else None,
        ]
        return parameters, [self.state(width), self.state(units)]

    def rnn(self, features):
        units = self.units
        matrices = [self.weights(units, features), self.weights(units, units)]
        return [*matrices, self.floats(units), self.state(units)]


def sequence(d, batch, features, time_major, steps=None):
    steps = steps or d.int(1, 5)
    shape = [steps, batch, features] if time_major else [batch, steps, features]
    return d.input(shape, -1, 1, dynamic=[0, 1])


def activation(d):
    return d.pick(TANH, TANH, RELU, RELU6, TANH if "LSTM" in d.name else NONE)


def clips(d):
    return {"cell_clip": d.pick(0, 0.3, 10), "proj_clip": d.pick(0, 0.2)}


@drawn("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", count=10)
def test_lstm(tools, d):
    batch, features, coupled = d.int(1, 3), d.int(2, 5), d.chance()
    layer = Layer(d, batch, hybrid=d.pick(None, None, None, "i1", "u1"))
    fields = clips(d) | {"fused_activation_function": activation(d)}
    if d.name == "LSTM":
        x, table = d.input([batch, features], -1, 1, dynamic=[0]), options("LSTM", **fields)
    else:
        table = options("UnidirectionalSequenceLSTM", time_major=d.chance(), **fields)
        x = sequence(d, batch, features, table.timeMajor)
    parameters, states = layer.lstm(features, coupled, d.chance())
    is_normalized = d.chance() and not layer.hybrid
    norms = layer.gates(lambda: layer.floats(layer.units), coupled) if is_normalized else []
    d.emit([x, *parameters, *states, *norms], table)
    check_stateful(tools, d, ROUNDED if layer.hybrid else EXACT)


@drawn("UNIDIRECTIONAL_SEQUENCE_LSTM", count=1)
def test_diagonal_recurrence(tools, d):
    layer = Layer(d, 2)
    x = sequence(d, 2, 3, True)
    inputs = layer.gates(lambda: layer.floats(layer.units, 3), False)
    diagonals, biases = (layer.gates(lambda: layer.floats(layer.units), False) for _ in range(2))
    states = [layer.state(layer.units), layer.state(layer.units)]
    table = options(
        "UnidirectionalSequenceLSTM",
        time_major=True,
        fused_activation_function=TANH,
        diagonal_recurrent_tensors=True,
    )
    d.emit([x, *inputs, *diagonals, None, None, None, *biases, None, None, *states], table)
    check_stateful(tools, d)


@drawn("UNIDIRECTIONAL_SEQUENCE_LSTM", "q8", count=8)
def test_integer_lstm(tools, d):
    graph, layer, features = d.graph, Layer(d, d.int(1, 2), hybrid="i1"), d.int(2, 5)
    # Normalising over a few units would amplify a single step of rounding.
    layer.units = 16
    units, coupled, projects, normalizes = layer.units, d.chance(), d.chance(), d.chance()
    width = 3 if projects else units
    d.quant, output, hidden = Quant(1 / 127, 3), Quant(1 / 128, -1), Quant(1 / 127, 2)

    def steps(dtype, bound, scale, count=units):
        return graph.const(d.rng.integers(-bound, bound, count), dtype, Quant(scale))

    def bias():
        return steps("i4", 9000, 2**-14 / 1024 if normalizes else 0.004 / 127)

    table = options("UnidirectionalSequenceLSTM", fused_activation_function=TANH, **clips(d))
    operands = [
        sequence(d, layer.batch, features, False),
        *layer.gates(lambda: layer.weights(units, features), coupled),
        *layer.gates(lambda: layer.weights(units, width), coupled),
        *layer.gates(lambda: None if projects else steps("i2", 20000, 2**-15), coupled)[:3],
        *layer.gates(bias, coupled),
        layer.weights(width, units) if projects else None,
        steps("i4", 3000, 0.004 / 127, width) if projects else None,
        graph.tensor([layer.batch, width], "i1", output, variable=True),
        graph.tensor([layer.batch, units], "i2", Quant(d.pick(2**-11, 2**-15)), variable=True),
        *layer.gates(lambda: steps("i2", 20000, 2**-14) if normalizes else None, coupled),
    ]
    d.emit(operands, table, quant=output)
    sums = [graph.tensor([0], "i2", Quant(2**-12)) for _ in range(4)]
    last = graph.tensor([0], "i1", hidden if projects else output)
    graph.table.operators[0].intermediates = [*sums, last]
    initial = [np.full([layer.batch, width], -1, "i1"), np.zeros([layer.batch, units], "i2")]
    check_stateful(tools, d, ROUNDED, initial)


@drawn("LSTM", count=1)
def test_basic_lstm(tools, d):
    layer = Layer(d, 2)
    units = layer.units
    operands = [d.input([2, 3], dynamic=[]), layer.state(units), layer.floats(4 * units, 3 + units)]
    table = options("LSTM", kernel_type=1, fused_activation_function=TANH)
    d.emit([*operands, layer.floats(4 * units), layer.state(units)], table, count=4)
    d.graph.outputs(*d.graph.table.outputs[:2])
    check_stateful(tools, d)


@drawn("BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN", count=8)
def test_bidirectional(tools, d):
    batch, features, steps, merges = d.int(1, 3), d.int(2, 4), d.int(1, 4), d.chance()
    is_lstm, auxiliary = d.name.endswith("LSTM"), d.pick(None, "weighted", "backward")
    # LiteRT's batch-major kernels mishandle these.
    time_major = d.chance() or auxiliary == "backward" or (is_lstm and (merges or bool(auxiliary)))
    x = sequence(d, batch, features, time_major, steps)
    aux = sequence(d, batch, features, time_major, steps) if auxiliary else None
    layers = [Layer(d, batch), Layer(d, batch)]
    fields = {"time_major": time_major, "merge_outputs": merges}
    fields["fused_activation_function"] = activation(d)

    def aux_weights(layer):
        return layer.floats(layer.units, features) if auxiliary == "weighted" else None

    if is_lstm:
        coupled, projects, layers[1].units = d.chance(), d.chance(), layers[0].units
        (fw, fw_states), (bw, bw_states) = (
            layer.lstm(features, coupled, projects) for layer in layers
        )
        extra = [
            w for layer in layers for w in layer.gates(lambda n=layer: aux_weights(n), coupled)
        ]
        operands = [x, *fw, *bw, *fw_states, *bw_states, aux, *extra]
        table = options("BidirectionalSequenceLSTM", **fields, **clips(d))
    else:
        operands = [x, *layers[0].rnn(features), *layers[1].rnn(features), aux]
        operands += map(aux_weights, layers)
        table = options("BidirectionalSequenceRNN", **fields)
    d.emit(operands, table, count=1 if merges else 2)
    check_stateful(tools, d)


@drawn("RNN UNIDIRECTIONAL_SEQUENCE_RNN", count=5)
def test_rnn(tools, d):
    layer, features = Layer(d, d.int(1, 3), hybrid=d.pick(None, None, "i1")), d.int(2, 5)
    if d.name == "RNN":
        x, table = d.input([layer.batch, features], -1, 1, dynamic=[0]), options("RNN")
    else:
        table = options("SequenceRNN", time_major=d.chance())
        x = sequence(d, layer.batch, features, table.timeMajor)
    table.fusedActivationFunction = activation(d)
    d.emit([x, *layer.rnn(features)], table)
    check_stateful(tools, d, ROUNDED if layer.hybrid else EXACT)


@drawn("SVDF", count=5)
def test_svdf(tools, d):
    layer = Layer(d, d.int(1, 3), hybrid=d.pick(None, None, "i1"))
    rank, features, memory = d.int(1, 3), d.int(2, 5), d.int(1, 4)
    filters = rank * layer.units
    operands = [
        d.input([layer.batch, features], -1, 1, dynamic=[0]),
        layer.weights(filters, features),
        layer.weights(filters, memory),
        layer.floats(layer.units) if d.chance() else None,
        layer.state(filters * memory),
    ]
    d.emit(operands, options("SVDF", rank=rank, fused_activation_function=activation(d)))
    check_stateful(tools, d, ROUNDED if layer.hybrid else EXACT)


@drawn("UNIDIRECTIONAL_SEQUENCE_RNN", count=1)
def test_state_with_a_dynamic_batch(tools, d):
    batch = 3
    x = sequence(d, batch, 3, False)
    operands = Layer(d, batch).rnn(3)
    d.emit([x, *operands], options("SequenceRNN", fused_activation_function=TANH))
    [expected] = call_litert(d.model.save(tools.scratch / "static"), [d.feeds])
    for index in (x, operands[-1]):
        d.graph[index].shapeSignature = [-1, *d.graph[index].shape[1:]]
        d.graph[index].shape[0] = 1
    check(tools, d, expected, static=True)
