"""Shape inference against the onnx package's test data and against ONNX Runtime."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.shapes import (
    assert_shapes_hold,
    inferred_types,
    onnx_types,
    runtime_shapes,
    without_declared_types,
)

BACKEND = Path(onnx.__file__).parent / "backend/test/data"
ELEMENTS = {"f32": 1, "u8": 2, "i8": 3, "u16": 4, "i16": 5, "i32": 6, "i64": 7, "string": 8}
ELEMENTS |= {"bool": 9, "f16": 10, "f64": 11, "u32": 12, "u64": 13, "bf16": 16}


def stored_tensors(case, kind, values):
    return {
        value.name: onnx.load_tensor(file)
        for index, value in enumerate(values)
        if value.type.HasField("tensor_type")
        and (file := case / f"test_data_set_0/{kind}_{index}.pb").exists()
    }


def check_backend_case(tools, case):
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    outputs = stored_tensors(case, "output", graph.output)
    weights = {tensor.name for tensor in graph.initializer}
    inputs = stored_tensors(case, "input", [v for v in graph.input if v.name not in weights])
    # Operands such as axes and sizes are inputs here, and constants in real models.
    for name, tensor in inputs.items():
        if len(tensor.dims) <= 1:
            tensor.name = name
            graph.initializer.append(tensor)
            graph.input.remove(next(value for value in graph.input if value.name == name))
    model.ir_version = max(model.ir_version, 4)
    onnx.save(without_declared_types(model), tools.scratch / "model.onnx")
    given, ours = inferred_types(tools, tools.scratch / "model.onnx")

    shapes = {name: tuple(tensor.dims) for name, tensor in (inputs | outputs).items()}
    assert_shapes_hold(given | ours, shapes)
    theirs = onnx_types(model)
    for name, tensor in outputs.items():
        if name not in ours:
            continue
        assert ours[name] and ours[name].element != "?", f"{name} has no element type"
        assert ELEMENTS.get(ours[name].element, tensor.data_type) == tensor.data_type
        if name in theirs and theirs[name].dims == list(tensor.dims):
            assert ours[name].dims == list(tensor.dims), f"{name}: onnx infers more"


def test_backend_models(tools):
    cases = sorted(model.parent for model in BACKEND.glob("*/*/model.onnx"))
    assert len(cases) > 1000
    failures = []
    for case in cases:
        try:
            check_backend_case(tools, case)
        except AssertionError as error:
            failures.append(f"{case.name}: {str(error)[:300]}")
    assert not failures, "\n".join(failures)


# Each generator returns an operator, the shape of its data, its constant operands and attributes.


def some_shape(rng, rank=None, least=1):
    return [rng.randint(least, 7) for _ in range(rank or rng.randint(1, 3))]


def window(rng, kernel):
    attrs = {"strides": [rng.randint(1, 3) for _ in kernel]}
    if rng.random() < 0.3:
        return attrs | {"auto_pad": rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}
    pads = [rng.randrange(size) for size in kernel * 2]
    return attrs | {"pads": pads, "dilations": [rng.randint(1, 2) for _ in kernel]}


def pool(rng):
    kernel = [rng.randint(1, 4) for _ in range(rng.randint(1, 2))]
    attrs = window(rng, kernel) | {"kernel_shape": kernel, "ceil_mode": rng.randint(0, 1)}
    return rng.choice(["MaxPool", "AveragePool"]), some_shape(rng, len(kernel) + 2), [], attrs


def conv(rng):
    kernel = [rng.randint(1, 4) for _ in range(rng.randint(1, 2))]
    name, attrs = rng.choice(["Conv", "ConvTranspose"]), window(rng, kernel)
    if name == "ConvTranspose":
        attrs["output_padding"] = [rng.randrange(stride) for stride in attrs["strides"]]
    attrs["group"] = rng.randint(1, 2)
    weight = np.ones([2, 2 // attrs["group"], *kernel], np.float32)
    return name, [1, 2, *some_shape(rng, len(kernel))], [weight], attrs


def slicing(rng):
    def bound():
        return rng.choice([rng.randint(-9, 9)] * 4 + [0, -1, 2**63 - 1, -(2**63), 2**31 - 1])

    step = rng.choice([1, 1, 2, 3, -1, -1, -2])
    return "Slice", some_shape(rng, least=0), [[bound()], [bound()], [-1], [step]], {}


def reshape(rng):
    target = [rng.choice([0, -1, 1, 2, 3, 4]) for _ in range(rng.randint(1, 3))]
    return "Reshape", some_shape(rng), [target], {}


def resize(rng):
    shape = [1, 1, *some_shape(rng, 2)]
    if rng.random() < 0.5:
        scales = [1, 1, *(rng.choice([0.5, 0.6, 1.5, 1.7, 2, 7 / 3]) for _ in range(2))]
        return "Resize", shape, [None, np.array(scales, np.float32)], {}
    policy = rng.choice(["stretch", "not_larger", "not_smaller"])
    attrs = {"axes": [2, 3], "keep_aspect_ratio_policy": policy}
    return "Resize", shape, [None, None, some_shape(rng, 2)], attrs


def along_axes(rng):
    name = rng.choice(["Squeeze", "Unsqueeze", "ReduceSum", "Expand", "Tile", "Gather"])
    return name, some_shape(rng), [[rng.randint(-2, 3) for _ in range(rng.randint(1, 2))]], {}


def one_node_model(name, dims, constants, attrs):
    names = ["" if value is None else f"c{index}" for index, value in enumerate(constants)]
    graph = helper.make_graph(
        [helper.make_node(name, ["x", *names], ["y"], **attrs)],
        "main",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dims)],
        [onnx.ValueInfoProto(name="y")],
        [
            numpy_helper.from_array(np.array(v), n)
            for n, v in zip(names, constants, strict=True)
            if n
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def window_overhangs(extents, attrs):
    axes = zip(extents, attrs["kernel_shape"], attrs.get("dilations", [1, 1]), strict=False)
    return any(extent < (size - 1) * dilation + 1 for extent, size, dilation in axes)


@pytest.mark.parametrize("generate", [pool, conv, slicing, reshape, resize, along_axes])
def test_random_nodes(tools, generate):
    """What ONNX Runtime runs gets its shape and no error, with static and with named extents."""
    rng = random.Random(0)
    path = tools.scratch / "model.onnx"
    compared = 0
    for _ in range(60):
        name, shape, constants, attrs = case = generate(rng)
        symbols = [f"n{axis}" for axis in range(len(shape))]
        try:
            dynamic = one_node_model(name, symbols, constants, attrs)
            shapes = runtime_shapes(dynamic, {"x": np.ones(shape, np.float32)})
        except Exception:  # ONNX Runtime's errors have no common base.
            continue
        overhangs = "Pool" in name and window_overhangs(shape[2:], attrs)
        if overhangs and 0 in shapes["y"]:
            continue  # A window that leaves nothing is an error.
        compared += 1
        for dims in [shape] if overhangs else [shape, symbols]:
            onnx.save(one_node_model(name, dims, constants, attrs), path)
            print(case, dims, shapes)
            given, results = inferred_types(tools, path)
            assert results["y"].is_exact or (name == "Resize" and dims == symbols)
            assert_shapes_hold(given | results, shapes)
    assert compared >= 10


def floats(*shape):
    return np.ones(shape, np.float32)


def ints(*shape):
    return np.ones(shape, np.int32)


U8 = np.ones((2, 3, 5, 4), np.uint8)
STEP = [np.float32(0.5), np.uint8(0)]
TOKENS = floats(2, 3, 16)
CACHE = floats(2, 2, 5, 8)
LINEAR = {"coefficients": [1.0] * 4, "intercepts": [0.0]}
SUPPORT = {"support_vectors": [1.0] * 16, "vectors_per_class": [1] * 4, "rho": [0.0] * 6}
SUPPORT |= {"coefficients": [1.0] * 12, "kernel_params": [1.0, 0.0, 1.0]}

# The operator, its operands, its attributes and its number of results.
OTHER_DOMAINS = {
    "com.microsoft": [
        ("Attention", [TOKENS, floats(16, 48), floats(48)], {"num_heads": 2}, 1),
        (
            "Attention",
            [TOKENS, floats(16, 48), floats(48), None, floats(2, 2, 2, 5, 8)],
            {"num_heads": 2},
            2,
        ),
        ("MultiHeadAttention", [TOKENS, floats(2, 7, 16), floats(2, 7, 8)], {"num_heads": 2}, 1),
        ("MultiHeadAttention", [TOKENS] * 3 + [None] * 3 + [CACHE] * 2, {"num_heads": 2}, 3),
        (
            "GroupQueryAttention",
            [floats(2, 3, 64), None, None, CACHE, CACHE, 2 * ints(2), np.int32(3)],
            {"num_heads": 4, "kv_num_heads": 2},
            3,
        ),
        ("SkipLayerNormalization", [TOKENS, TOKENS, floats(16), floats(16)], {}, 1),
        (
            "EmbedLayerNormalization",
            [ints(2, 3), None, floats(9, 4), floats(9, 4), None, floats(4), floats(4)],
            {},
            3,
        ),
        ("BiasGelu", [TOKENS, floats(16)], {}, 1),
        ("FusedMatMul", [floats(3, 2, 4), floats(2, 5, 4)], {"transBatchA": 1, "transB": 1}, 1),
        (
            "MatMulNBits",
            [TOKENS, np.ones((5, 1, 8), np.uint8), floats(5)],
            {"K": 16, "N": 5, "bits": 4, "block_size": 16},
            1,
        ),
        ("QLinearAdd", [U8[0, 0], *STEP, U8[:, :, :1], *STEP, *STEP], {}, 1),
        ("QLinearConcat", [*STEP, U8, *STEP, U8, *STEP], {"axis": 1}, 1),
        ("QLinearGlobalAveragePool", [U8, *STEP, *STEP], {"channels_last": 1}, 1),
        ("NhwcMaxPool", [U8], {"kernel_shape": [2, 3]}, 1),
        ("QGemm", [U8[0, 0], *STEP, U8[0, 0], *STEP], {"transB": 1}, 1),
        ("CDist", [floats(3, 4), floats(5, 4)], {}, 1),
        ("UnfoldTensor", [TOKENS], {"size": 4, "step": 3}, 1),
        ("Unique", [floats(5)], {}, 3),
    ],
    "ai.onnx.ml": [
        ("LinearClassifier", [floats(3, 4)], LINEAR | {"classlabels_ints": [0, 1]}, 2),
        ("LinearRegressor", [floats(4)], LINEAR, 1),
        ("SVMClassifier", [floats(3, 4)], SUPPORT | {"classlabels_ints": [0, 1, 2, 3]}, 2),
        ("ArrayFeatureExtractor", [floats(4), np.ones((2, 1), np.int64)], {}, 1),
        ("OneHotEncoder", [floats(3, 2)], {"cats_int64s": [1, 2, 3, 4]}, 1),
        ("FeatureVectorizer", [floats(3, 2), floats(3, 4)], {"inputdimensions": [2, 4]}, 1),
    ],
}


@pytest.mark.parametrize("domain", OTHER_DOMAINS)
def test_other_domains(tools, domain):
    for name, operands, attrs, count in OTHER_DOMAINS[domain]:
        names = ["" if value is None else f"x{index}" for index, value in enumerate(operands)]
        feeds = {n: np.asarray(value) for n, value in zip(names, operands, strict=True) if n}
        outputs = [f"y{index}" for index in range(count)]
        inputs = [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for n, v in feeds.items()
        ]
        node = helper.make_node(name, names, outputs, domain=domain, **attrs)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, 1)]
        graph = helper.make_graph([node], name, inputs, [])
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        onnx.save(model, tools.scratch / "model.onnx")
        _, results = inferred_types(tools, tools.scratch / "model.onnx")
        print(name, results)
        assert all(result.is_shaped and result.element != "?" for result in results.values())
        assert_shapes_hold(results, runtime_shapes(model, feeds))
