"""Look-up, placement, detection, sampling and spectral operators against LiteRT."""

import numpy as np
import pytest

from modelgraph.check import Tolerance, run_onnx
from support.lite import Model, Quant, options, type_code
from support.lite_calls import check, drawn


@drawn("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MIN", "f4 i4")
def test_unsorted_segments(tools, d):
    d.name = d.name.replace("MIN", d.pick("MIN", "MAX"))
    shape, count = d.shape(1, 3), d.int(1, 5)
    ids = d.rng.integers(-1, count, shape[: d.int(1, len(shape))])
    d.emit([d.input(shape, -2, 2), d.either(ids), d.either(d.pick(count, [count]))])
    check(tools, d)


@drawn("SEGMENT_SUM", "f4 i4")
def test_segment_sum(tools, d):
    shape = d.shape(1, 3)
    ids = np.cumsum([0, *d.ints(0, 1, shape[0] - 1)])
    d.emit([d.input(shape), d.either(ids)])
    check(tools, d)


@drawn("SPARSE_TO_DENSE", "f4 i8 i1")
def test_sparse_to_dense(tools, d):
    shape = d.shape(1, 3)
    cells = np.sort(d.rng.permutation(np.prod(shape))[: d.int(1, 3)])
    indices = np.stack(np.unravel_index(cells, shape), 1) if len(shape) > 1 else cells
    operands = [d.either(indices), d.const(shape), d.input(d.pick([], [len(cells)])), d.input([])]
    d.emit(operands, options("SparseToDense"))
    check(tools, d)


@drawn("EMBEDDING_LOOKUP", "f4 i1 u1", count=3)
def test_embedding_lookup(tools, d):
    shape = [5, *d.shape(1, 2)]
    scales = d.rng.uniform(0.01, 0.1, d.pick(1, 5) if d.kind == "i1" else 1)
    quant = None if d.kind == "f4" else Quant(scales)
    table = d.graph.const(d.values(shape, -120, 250 if d.kind == "u1" else 120), None, quant)
    d.emit([d.feed(np.array(d.ints(0, 4, 3), "i4"), dynamic=[0]), table], dtype="f4")
    check(tools, d)


@drawn("EMBEDDING_LOOKUP_SPARSE", count=5)
def test_embedding_lookup_sparse(tools, d):
    dense = d.ints(2, 3, d.int(2, 3))
    cells = np.sort(d.rng.permutation(np.prod(dense))[:4])
    operands = [
        d.either(d.ints(0, 4, 4)),
        d.either(np.stack(np.unravel_index(cells, dense), 1)),
        d.either(dense),
        d.input([4], 0.5, 2),
        d.input([5, *d.shape(1, 2)]),
    ]
    d.emit(operands, options("EmbeddingLookupSparse", combiner=d.int(0, 2)))
    check(tools, d)


@drawn("HASHTABLE_LOOKUP", count=4)
def test_hashtable_lookup(tools, d):
    keys = np.arange(d.pick(4, 100)) * 2 - 3
    values = d.values([len(keys), 2]) if d.chance() else np.array([f"v{key}" for key in keys])
    results = [d.graph.tensor(None, values.dtype), d.graph.tensor(None, "u1")]
    queries = d.feed(np.array(d.ints(-4, 5, 6), "i4"), dynamic=[0])
    d.graph.node(d.name, [queries, d.const(keys), d.graph.const(values)], results)
    d.graph.outputs(*results)
    check(tools, d)


@drawn("UNIQUE", "f4 i1 u1 i2 i4 i8", count=1)
def test_unique(tools, d):
    index_type = d.pick("i4", "i8")
    x = d.feed(d.rng.integers(0, 5, 9).astype(d.dtype), dynamic=[0])
    results = [d.graph.tensor(None, d.dtype), d.graph.tensor(None, index_type)]
    d.graph.node(d.name, [x], results, options("Unique", idx_out_type=type_code(index_type)))
    d.graph.outputs(*results)
    check(tools, d)


@drawn("BUCKETIZE", "f4 f8 i4 i8", count=1)
def test_bucketize(tools, d):
    x = d.feed(d.rng.integers(-3, 4, d.shape()).astype(d.dtype))
    d.emit([x], options("Bucketize", boundaries=[-1.5, 0, 0, 2]), dtype="i4")
    check(tools, d)


@drawn("MATRIX_DIAG MATRIX_SET_DIAG", "f4 i1 i8")
def test_diagonals(tools, d):
    shape = d.shape(2, 4)
    diagonal = d.input([*shape[:-2], min(shape[-2:])])
    d.emit([diagonal] if d.name == "MATRIX_DIAG" else [d.input(shape), diagonal])
    check(tools, d)


@drawn("REVERSE_SEQUENCE", "f4 u1 i8")
def test_reverse_sequence(tools, d):
    shape = d.shape(2, 4)
    sequence, batch = map(int, d.rng.permutation(len(shape))[:2])
    lengths = d.either(d.ints(1, shape[sequence], shape[batch]), d.pick("i4", "i8"))
    d.emit([d.input(shape), lengths], options("ReverseSequence", seq_dim=sequence, batch_dim=batch))
    check(tools, d)


@drawn("DYNAMIC_UPDATE_SLICE", "f4 i1 ?")
def test_dynamic_update_slice(tools, d):
    shape = d.shape()
    update = [d.pick(extent, d.int(1, extent)) for extent in shape]
    d.emit([d.input(shape), d.input(update), d.either(d.ints(-1, 4, len(shape)))])
    check(tools, d)


@drawn("DILATE", "f4 i2")
def test_dilate(tools, d):
    shape = d.shape(1, 3)
    d.emit([d.input(shape), d.either(d.ints(1, 3, len(shape))), d.input([])])
    check(tools, d)


@pytest.mark.parametrize("source", ["u1", "i2", "f2", "i4", "f4", "i8"])
@pytest.mark.parametrize("target", ["i1", "f2", "u4", "f4", "i8"])
def test_bitcast(tools, source, target):
    rng = np.random.default_rng(0)
    floats = np.dtype(next((kind for kind in (source, target) if kind[0] == "f"), "f4"))
    limits = np.finfo(floats)
    edges = [0, -0.0, 1, np.inf, -np.inf, limits.max, limits.tiny, limits.smallest_subnormal]
    powers = (2.0 ** np.arange(-14, 10)).astype(floats)
    samples = np.concatenate([edges, powers, np.nextafter(powers, 0), rng.normal(size=200)])
    data = samples.astype(floats).tobytes()
    widest = max(np.dtype(source).itemsize, np.dtype(target).itemsize)

    def view(kind):
        pieces = widest // np.dtype(kind).itemsize
        return np.frombuffer(data, kind).reshape([-1, pieces] if pieces > 1 else [-1])

    x, expected, model = view(source), view(target), Model()
    result = model.main.op(
        "BITCAST", [model.main.input(x.shape, source)], target, shape=expected.shape
    )
    model.main.outputs(result)
    [actual] = tools.convert_and_run(model.save(tools.scratch / "model"), [x])
    # Only a NaN may change its bits.
    assert actual.dtype == expected.dtype
    assert np.array_equal(actual, expected, equal_nan=True)
    assert np.array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))


@drawn("RFFT2D", count=5)
def test_spectrum(tools, d):
    graph, lengths = d.graph, [d.pick(1, 2, 4), d.pick(4, 8)]
    spectrum = graph.op(d.name, [d.input(d.shape(2, 3)), d.const(lengths)], "c8")
    flat = graph.op("RESHAPE", [spectrum, d.const([-1])], "c8")
    product = graph.op("MUL", [flat, graph.const(np.complex64([1 + 2j]))], "c8")
    parts = [("REAL", spectrum), ("IMAG", product), ("COMPLEX_ABS", flat), ("CAST", product)]
    graph.outputs(*[graph.op(name, [value]) for name, value in parts])
    check(tools, d)


def boxes(d, count):
    corners = d.rng.uniform(0, 1, [count, 2])
    return np.concatenate([corners, corners + d.rng.uniform(0.3, 0.8, [count, 2])], 1).astype("f4")


@drawn("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", count=6)
def test_suppression(tools, d):
    operands = [
        d.feed(boxes(d, 14), dynamic=[0]),
        d.input([14], 0, 1),
        d.const(d.int(1, 16)),
        d.either(d.pick(0.0, 0.2, 0.5, 1.0), "f4"),
        d.either(d.pick(0.0, 0.3, 2.0), "f4"),
    ]
    kinds = ["i4", "i4"]
    if d.name.endswith("V5"):
        operands.append(d.either(d.pick(0.0, 0.1, 0.5), "f4"))
        kinds.insert(1, "f4")
    d.graph.outputs(*[d.graph.tensor(None, kind) for kind in kinds])
    d.graph.node(d.name, operands, d.graph.table.outputs)
    check(tools, d)


@drawn("TFLite_Detection_PostProcess", "f4 qu8", count=4)
def test_detection(tools, d):
    count, classes, is_regular = 30, d.int(2, 4), d.chance()
    custom = {
        "max_detections": d.int(2, 4),
        "max_classes_per_detection": 1 if is_regular else d.int(1, 2),
        "detections_per_class": d.int(2, 3),
        "use_regular_nms": is_regular,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": d.pick(0.3, 0.6),
        "num_classes": classes,
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    # Scores are distinct and the detections many, since LiteRT leaves ties and spare rows open.
    ranks = d.rng.permutation(count * (classes + d.int(0, 1))).reshape(1, count, -1)
    quant = Quant(1 / ranks.size) if d.quant else None
    scores = d.feed(ranks.astype("u1") if quant else (ranks / ranks.size).astype("f4"), quant)
    encodings = d.input([1, count, d.pick(4, 6)], dynamic=[])
    anchors = d.rng.uniform([0, 0, 0.1, 0.1], [1, 1, 0.4, 0.4], [count, 4])
    anchors = d.graph.const(anchors * ranks.size if quant else anchors, d.dtype, quant)
    d.graph.outputs(*[d.graph.tensor() for _ in range(4)])
    d.graph.node(d.name, [encodings, scores, anchors], d.graph.table.outputs, custom=custom)
    check(tools, d)


@drawn("AudioSpectrogram")
def test_audio_features(tools, d):
    graph, audio = d.graph, d.input([200, d.int(1, 2)], -1, 1, dynamic=[])
    custom = {"window_size": d.pick(50, 64), "stride": 30, "magnitude_squared": d.chance()}
    spectrogram = graph.op(d.name, [audio], custom=custom)
    custom = {"upper_frequency_limit": 4000, "lower_frequency_limit": 20}
    custom |= {"filterbank_channel_count": 8, "dct_coefficient_count": 5}
    graph.outputs(spectrogram, graph.op("Mfcc", [spectrogram, d.const([16000])], custom=custom))
    check(tools, d, tolerance=Tolerance())


@drawn("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL")
def test_random(tools, d):
    d.graph.outputs(
        d.graph.op(d.name, [d.either([50, 80])], "f4", options("Random", seed=3), shape=[-1, -1])
    )
    [values] = tools.convert_and_run(d.model.save(tools.scratch / "model"), d.feeds)
    mean, deviation = (0.5, 12**-0.5) if d.name == "RANDOM_UNIFORM" else (0, 1)
    assert values.shape == (50, 80)
    assert np.allclose([values.mean(), values.std()], [mean, deviation], atol=0.06)


@drawn("MULTINOMIAL", count=4)
def test_multinomial(tools, d):
    shares, kind = np.array([[0.1, 0.6, 0.3]], "f4"), d.pick("i4", "i8")
    operands = [d.feed(np.log(shares) + 5), d.either(4000)]
    d.graph.outputs(d.graph.op(d.name, operands, kind, options("Random", seed=3), shape=[1, -1]))
    [samples] = run_onnx(tools.convert(d.model.save(tools.scratch / "model")), d.feeds)
    assert samples.dtype == kind
    assert np.allclose(np.bincount(samples[0]) / 4000, shares, atol=0.04)
