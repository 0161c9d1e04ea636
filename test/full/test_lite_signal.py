"""The signal operators against TensorFlow Lite Micro, bit for bit and over several calls."""

import numpy as np
from tflite_micro import runtime

from modelgraph.check import Tolerance, assert_close, open_onnx, run_session
from support.lite_calls import call_with_state, drawn


def compare(tools, d, *, is_stateful=False, has_flag=False):
    """With `has_flag`, the last output says whether the others hold anything."""
    # Each call is quieter than the one before.
    calls = [[d.rng.permuted(x // 3**call) if x.ndim else x for x in d.feeds] for call in range(8)]
    path = d.model.save(tools.scratch / "model")
    assert [f["message"] for f in tools.lint(path) if f["severity"] == "error"] == []
    if is_stateful:
        results = call_with_state(tools.convert(path, "--expose-state"), calls)
    else:
        session = open_onnx(tools.convert(path))
        results = [run_session(session, feeds) for feeds in calls]
    micro = runtime.Interpreter.from_bytes(path.read_bytes(), arena_size=1 << 20)
    for feeds, actual in zip(calls, results, strict=True):
        for index, value in enumerate(feeds):
            micro.set_input(value, index)
        micro.invoke()
        expected = [np.asarray(micro.get_output(index)) for index in range(len(actual))]
        first = -1 if has_flag and not expected[-1] else 0
        assert_close(actual[first:], expected[first:], Tolerance(relative=1e-5))


def node(d, name, inputs, results, **custom):
    outputs = [d.graph.tensor(shape, dtype) for shape, dtype in results]
    d.graph.node(f"Signal{name}", inputs, outputs, custom=custom or None)
    d.graph.table.outputs += outputs
    return outputs


def samples(d, *shape):
    bound = 2**30 if d.kind == "i4" else 30000
    return d.input(shape, -bound, bound)


@drawn("Rfft", "i2 i4 f4", count=3)
def test_rfft(tools, d):
    length, code = 2 ** d.int(2, 9), {"f4": 0, "i4": 2, "i2": 7}[d.kind]
    x = samples(d, 2, length - d.int(0, 2))
    node(d, "Rfft", [x], [([2, length + 2], d.dtype)], T=code, fft_length=length)
    compare(tools, d)


@drawn("Irfft", count=1)
def test_irfft(tools, d):
    node(d, "Irfft", [samples(d, 2, 18)], [([2, 16], "f4")], T=0, fft_length=16)
    compare(tools, d)


@drawn("FrontEnd", "i2", count=3)
def test_front_end(tools, d):
    def table(low, high, count):
        return d.const(d.rng.integers(low, high, count), "i2")

    window = [samples(d, 120), table(0, 5000, 120)]
    [x] = node(d, "Window", window, [([120], "i2")], shift=12)
    x, bits = node(d, "FftAutoScale", [x], [([120], "i2"), ([], "i4")])
    [x] = node(d, "Rfft", [x], [([130], "i2")], T=7, fft_length=128)
    [x] = node(d, "Energy", [x], [([65], "u4")], start_index=0, end_index=65)
    starts = np.arange(11)
    bands = [d.const(values, "i2") for values in (starts * 5, starts * 8, d.ints(1, 8, 11))]
    weights = [table(0, 4096, 88), table(0, 4096, 88)]
    [x] = node(d, "FilterBank", [x, *weights, *bands], [([10], "u8")], num_channels=10)
    vector = ([10], "u4")
    [x] = node(d, "FilterBankSquareRoot", [x, bits], [vector])
    smoothing = {"smoothing": 409, "one_minus_smoothing": 15975}
    smoothing |= {"alternate_smoothing": 983, "alternate_one_minus_smoothing": 15401}
    x, noise = node(
        d,
        "FilterBankSpectralSubtraction",
        [x],
        [vector, vector],
        num_channels=10,
        clamping=d.chance(),
        min_signal_remaining=819,
        smoothing_bits=10,
        spectral_subtraction_bits=14,
        **smoothing,
    )
    gains = d.rng.integers([500, -400, -80, 0], [9000, 400, 80, 1], [32, 4])
    operands = [x, noise, d.const([900, 800, *gains.flat][:125], "i2")]
    [gained] = node(d, "PCAN", operands, [vector], snr_shift=d.pick(6, 14))
    for value in (x, gained):
        node(
            d, "FilterBankLog", [value], [([10], "i2")], input_correction_bits=3, output_scale=1600
        )
    compare(tools, d, is_stateful=True)


@drawn("Delay", "i2")
def test_delay(tools, d):
    node(d, "Delay", [samples(d, 2, 4)], [([2, 4], "i2")], delay_length=d.int(1, 9))
    compare(tools, d, is_stateful=True)


@drawn("Framer", "i2", count=4)
def test_framer(tools, d):
    size, frames = d.int(4, 10), d.int(1, 2)
    results = [([2, frames, size], "i2"), ([], "?")]
    custom = {"frame_size": size, "frame_step": 3, "prefill": d.chance()}
    node(d, "Framer", [samples(d, 2, 3 * frames)], results, **custom)
    compare(tools, d, is_stateful=True, has_flag=True)


@drawn("Stacker", "i2", count=4)
def test_stacker(tools, d):
    left, right = d.int(1, 2), d.int(0, 2)
    custom = {"stacker_left_context": left, "stacker_right_context": right}
    results = [([3 * (left + right + 1)], "i2"), ([], "?")]
    node(d, "Stacker", [samples(d, 3)], results, num_channels=3, stacker_step=d.int(1, 2), **custom)
    compare(tools, d, is_stateful=True, has_flag=True)


@drawn("OverlapAdd", "i2 f4", count=1)
def test_overlap_add(tools, d):
    code = {"f4": 0, "i2": 7}[d.kind]
    node(d, "OverlapAdd", [samples(d, 2, 3, 5)], [([2, 6], d.dtype)], T=code, frame_step=2)
    compare(tools, d, is_stateful=True)
