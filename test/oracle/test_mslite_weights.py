"""Quantised, compressed and external MindSpore Lite weights, against NumPy."""

import struct

import numpy as np
import onnx
import pytest

from modelgraph.check import assert_close, run_onnx
from support.mslite import Model, bit_packed, indexed, quant, sparse

ROWS, COLUMNS = 45, 47


def random_weight(bits, spread=None):
    high = spread or 1 << bits - 1
    values = np.random.default_rng(bits).integers(-high, high, (ROWS, COLUMNS))
    return values.astype("i1" if bits <= 8 else "i2")


def reading(weight, data=None, version="2.7.0", **fields):
    """A model that gives the decoded `weight`, through a product with the identity."""
    model = Model(version)
    graph = model.main
    x = graph.input(np.eye(weight.shape[1], dtype="f4"))
    stored = graph.const(weight, data, **fields)
    product = graph.op("MatMulFusion", x, stored, transpose_b=True, quant_type="QUANT_WEIGHT")
    graph.outputs(graph.op("Transpose", product, [1, 0]))
    return model


def check(tools, model, expected):
    path = model.save(tools.scratch / "model.ms")
    assert_close(tools.convert_and_run(path, model.inputs), [np.float32(expected)])


def largest_initializer(tools):
    tensors = onnx.load(tools.scratch / "converted.onnx").graph.initializer
    return max(len(tensor.raw_data) for tensor in tensors)


def refusal(tools, model):
    path = model.save(tools.scratch / "model.ms")
    return tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=1).stderr


@pytest.mark.parametrize("bits", [1, 3, 4, 5, 7, 9, 15])
def test_bit_packed(tools, bits):
    weight = random_weight(bits)
    model = reading(weight, bit_packed(weight, bits), quantParams=quant(0.25, -1, bits))
    check(tools, model, (weight + 1.0) / 4)
    width = 4 if bits <= 4 else 8 if bits <= 8 else 16
    assert largest_initializer(tools) == -(-weight.size * width // 8)


@pytest.mark.parametrize(("bits", "spread"), [(2, 2), (8, 3), (8, 128), (12, 40)])
@pytest.mark.parametrize("compression", ["INDEXING", "SPARSE"])
def test_palettes(tools, compression, bits, spread):
    zero_points = np.arange(ROWS) % 3 - 1
    weight = random_weight(bits, spread)
    weight[:, 5:30] = zero_points[:, None]
    data = indexed(weight, bits) if compression == "INDEXING" else sparse(weight, bits, zero_points)
    fields = {"quantParams": quant([0.5] * ROWS, zero_points, bits)}
    fields["weightQuantCompressType"] = compression
    check(tools, reading(weight, data, **fields), (weight - zero_points[:, None]) / 2)
    assert "data ends before the last element" in refusal(
        tools, reading(weight, data[:-9], **fields)
    )


def entropy_coded(weight, table_log=7):
    """Finds the states by running the decoder's table backwards."""
    values, symbols = np.unique(weight.ravel(), return_inverse=True)
    size = 1 << table_log
    frequencies = np.ones(len(values), int)
    frequencies[0] += size - len(values)
    spread = np.empty(size, int)
    spread[np.arange(size) * (size // 2 + size // 8 + 3) % size] = np.repeat(
        np.arange(len(values)), frequencies
    )
    bits, state = "", size
    for position, symbol in enumerate(symbols):
        dropped = ""
        while state >= 2 * frequencies[symbol]:
            dropped, state = str(state & 1) + dropped, state >> 1
        bits += dropped if position else ""
        state = size + np.flatnonzero(spread == symbol)[state - frequencies[symbol]]
    bits += f"{state - size:0{table_log}b}"
    chunks = [int(bits[at : at + 64].ljust(64, "0"), 2) for at in range(0, len(bits) + 1, 64)]
    padding = bytes(len(values) % 2 * 4)
    table = values.astype("f4" if weight.dtype.kind == "f" else "i4").tobytes()
    head = struct.pack("<HHI", len(values), table_log, len(chunks))
    head += frequencies.astype("u4").tobytes() + padding + table + padding
    return head + np.array(chunks, "u8").tobytes() + bytes([len(bits) % 64])


def test_entropy_coded_integers(tools):
    weight = random_weight(8, 9)
    fields = {"quantParams": quant(0.5, 2), "weightQuantCompressType": "FSE_INT"}
    data = entropy_coded(weight)
    check(tools, reading(weight, data, **fields), (weight - 2) / 2)
    assert largest_initializer(tools) == weight.size
    damaged = data[:8] + b"\xff" + data[9:]
    assert "damaged table" in refusal(tools, reading(weight, damaged, **fields))
    longer = np.tile(weight, 2)
    assert "data ends before the last element" in refusal(tools, reading(longer, data, **fields))


@pytest.mark.parametrize("compression", ["FSE", "FSE_INFER"])
def test_entropy_coded_floats(tools, compression):
    weight = np.float32(random_weight(8, 20)) / 7
    model = reading(weight, entropy_coded(weight), weightQuantCompressType=compression)
    check(tools, model, weight)


def test_clusters(tools):
    weight, centres = np.int8(random_weight(8, 2) - 126), [0.5, -3, 7, 1]
    check(tools, reading(weight, quantClusters=centres), np.take(centres, np.int32(weight) + 128))
    assert "names cluster 3" in refusal(tools, reading(weight, quantClusters=centres[:3]))


def test_corrections_keep_the_weight_in_integers(tools):
    rng = np.random.default_rng(0)
    weight = random_weight(8)
    scale, zero_point = rng.uniform(0.01, 0.02, ROWS), rng.integers(-200, 200, ROWS)
    variance, mean = rng.uniform(0.5, 2, ROWS), rng.uniform(-1, 1, ROWS)
    variance[:2] = [11, 0]
    parameters = quant(scale, zero_point, varCorr=variance, meanCorr=mean)
    variance[0] = 1
    expected = ((weight.T - zero_point) * scale * variance + mean).T
    check(tools, reading(weight, quantParams=parameters), expected)
    assert largest_initializer(tools) == weight.size


def test_half_precision_weights_stay_so(tools):
    weight = np.float16(random_weight(8)) / 3
    check(tools, reading(weight), weight)
    assert largest_initializer(tools) == weight.nbytes


@pytest.mark.parametrize(("version", "axis"), [("1.5.0", 1), ("1.6.0", 2)])
def test_channel_axis_of_a_batched_product(tools, version, axis):
    weight = random_weight(8)[:6, :3].reshape(2, 3, 3)
    scale = np.array([1, 0.1, 0.01])
    model = Model(version)
    graph = model.main
    x = graph.input(np.eye(3, dtype="f4"))
    stored = graph.const(weight, quantParams=quant(scale))
    graph.outputs(graph.op("MatMulFusion", x, stored, quant_type="QUANT_WEIGHT"))
    check(tools, model, weight * (scale[:, None] if axis == 1 else scale))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_embedding_table_is_not_dequantized_whole(tools, axis):
    weight, ids = random_weight(8), np.int32([[3, 0], [44, 3]])
    count = 1 if axis is None else weight.shape[axis]
    scale, zero_point, mean = np.arange(1, count + 1) / 100, np.arange(count) - 9, np.ones(count)
    model = Model()
    graph = model.main
    table = graph.const(weight, quantParams=quant(scale, zero_point, meanCorr=mean))
    graph.outputs(graph.op("Gather", table, graph.input(ids), axis or 0, quant_type="QUANT_WEIGHT"))
    # Parameters for a whole tensor are not corrected.
    real = (np.moveaxis(weight, axis or 0, 1) - zero_point) * scale + (axis is not None)
    check(tools, model, np.moveaxis(real, 1, axis or 0).take(ids, axis or 0))
    nodes = onnx.load(tools.scratch / "converted.onnx").graph.node
    assert [node.op_type for node in nodes if f"t{table}" in node.input] == ["Gather"]


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("per_row", [False, True])
def test_dynamic_quantization(tools, symmetric, per_row):
    x = np.random.default_rng(1).uniform(-1, 3, (4, ROWS)).astype("f4")
    weight = random_weight(8)
    model = Model()
    graph = model.main
    options = {"symmetric": symmetric, "activation_channel": per_row}
    steps = graph.op("DynamicQuant", graph.input(x), out="i1", **options)
    stored = graph.const(weight, quantParams=quant([0.01] * COLUMNS))
    graph.outputs(graph.op("MatMulFusion", steps, stored, quant_type="QUANT_DYNAMIC"))
    extreme = {"axis": 1 if per_row else None, "keepdims": True}
    scale = abs(x).max(**extreme) / 127 if symmetric else np.ptp(x, **extreme) / 255
    # ONNX Runtime's fused kernel would round the input a second time, in its own way.
    converted = tools.convert(model.save(tools.scratch / "model.ms"))
    expected = (np.round(x / scale) * scale) @ weight * np.float32(0.01)
    assert_close(run_onnx(converted, model.inputs, optimize=False), [expected])


def test_unsigned_interface(tools):
    model = Model()
    graph = model.main
    x = graph.input(np.uint8([0, 100, 200, 255]), quantParams=quant(0.1, 128))
    signed = graph.tensor("i1", quantParams=quant(0.1, 0))
    graph.op("QuantDTypeCast", x, out=signed, src_t=37, dst_t=32)
    graph.outputs(graph.op("QuantDTypeCast", signed, src_t=32, dst_t=43))
    check(tools, model, [-12.8, -2.8, 7.2, 12.7])


@pytest.mark.parametrize(
    ("location", "offset", "complaint"),
    [
        ("model.msw", 4096, None),
        ("model.msw", 4097, "too few for"),
        ("absent.msw", 4096, "not beside the model"),
        ("../model.msw", 4096, "outside the model's folder"),
    ],
)
def test_external_data(tools, location, offset, complaint):
    weight = random_weight(5)
    data = bit_packed(weight, 5)
    (tools.scratch / "model.msw").write_bytes(bytes(4096) + data)
    place = [{"location": location, "offset": offset, "length": len(data)}]
    model = reading(weight, b"", externalData=place, quantParams=quant(1.0, bits=5))
    if complaint:
        printed = refusal(tools, model)
        assert complaint in printed
        assert printed.count("error:") == 1
        assert [f["rule"] for f in tools.lint(tools.scratch / "model.ms")] == ["external-data"]
    else:
        check(tools, model, weight)
