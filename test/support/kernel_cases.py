"""Calls of every ExecuTorch kernel: the name of its out variant, then its arguments in order.

Arguments that are left off take their defaults.
"""

import math

import torch

torch.manual_seed(0)
INF = math.inf
I8, U8, I32, I64, F16, F32, F64 = (
    torch.int8,
    torch.uint8,
    torch.int32,
    torch.int64,
    torch.float16,
    torch.float32,
    torch.float64,
)


def f(*shape):
    return torch.randn(shape)


def positive(*shape):
    return torch.rand(shape) + 0.5


def i(*shape, low=-9, high=9, dtype=I64):
    return torch.randint(low, high, shape).to(dtype)


def mask(*shape):
    return torch.rand(shape) > 0.5


def t(values, dtype=None):
    return torch.tensor(values, dtype=dtype)


def each(names, *argument_lists):
    return [(name, *args) for name in names.split() for args in argument_lists]


def outs(names):
    return " ".join(f"{name}.out" for name in names.split())


SPECIAL = t([0.0, -1.5, 2.5, INF, -INF, math.nan])
DIVISORS = t([3, -3, 2, -4])
IMAGE = f(2, 4, 7, 9)
X = f(3, 4, 5)

ELEMENTWISE = [
    *each(
        outs("asinh atan cos cosh erf exp expm1 sigmoid sin sinh tan tanh"),
        [f(2, 3)],
        [i(4, low=-2, high=3, dtype=I32)],
    ),
    *each(outs("abs neg sign relu ceil floor round trunc"), [f(2, 3) * 3], [i(5)], [f(4).half()]),
    *each(outs("log log2 log10 log1p sqrt rsqrt reciprocal"), [positive(5)], [i(4, low=1)]),
    *each(outs("acos asin atanh logit"), [positive(5) - 0.5]),
    *each(outs("expm1 log1p"), [f(5) * 1e-6]),
    *each(outs("isnan isinf logical_not"), [SPECIAL], [i(4)]),
    *each("bitwise_not.out", [i(4)], [mask(4)], [i(4, low=0, dtype=U8)]),
    ("acosh.out", positive(4) + 1),
    ("round.out", t([0.5, 1.5, 2.5, -0.5])),
    ("neg.out", i(4, low=0, dtype=U8)),
    ("logit.out", f(6), 0.1),
    *each(
        outs("add mul maximum minimum"),
        [f(2, 3), i(3)],
        [mask(6), mask(6)],
        [i(4, dtype=I8), i(4, low=0, dtype=U8)],
        [f(3).half(), t(2.5, F64)],
    ),
    *each("add.out sub.out", [f(2, 1), f(3), 0.5], [i(3), i(3), 2]),
    *each("add.Scalar_out sub.Scalar_out rsub.Scalar_out", [f(3), 2, 3], [i(3), 1.5]),
    *each("mul.Scalar_out div.Scalar_out", [f(3), 2], [i(3), 1.5], [i(3), 2]),
    *each("div.out atan2.out", [f(2, 4), f(4)], [i(4), DIVISORS]),
    *each(
        "floor_divide.out fmod.Tensor_out remainder.Tensor_out",
        [f(5, 4) * 9, DIVISORS * 0.7],
        [i(5, 4), DIVISORS],
    ),
    ("floor_divide.out", t([1.0, 2.0, -1.0]), t([0.1, 0.2, -0.1])),
    *each("fmod.Scalar_out remainder.Scalar_out", [i(9), -4], [f(9) * 5, 1.5]),
    *(
        case
        for mode in ("floor", "trunc", None)
        for case in (
            ("div.out_mode", i(5, 4), DIVISORS, mode),
            ("div.out_mode", f(9) * 7, f(9), mode),
            ("div.Scalar_mode_out", i(9), -2, mode),
        )
    ),
    *each("pow.Tensor_Scalar_out", [f(4), 2], [positive(4), -0.5], [i(4), 3], [i(4, low=1), 0.5]),
    *each("pow.Scalar_out", [2, f(4)], [2, i(4, low=0)]),
    ("pow.Tensor_Tensor_out", positive(2, 3), f(3)),
    *(
        case
        for name in ("and", "or", "xor")
        for case in (
            *each(f"bitwise_{name}.Tensor_out", [i(2, 3), i(3, dtype=I32)], [mask(8), mask(8)]),
            *each(f"bitwise_{name}.Scalar_out", [i(5), 6], [mask(4), True]),
            (f"logical_{name}.out", i(8, low=0, high=2), mask(8)),
        )
    ),
    *(
        case
        for name in ("bitwise_left_shift", "bitwise_right_shift")
        for case in (
            (f"{name}.Tensor_out", i(9, dtype=I32), i(9, low=0, high=5, dtype=I32)),
            (f"{name}.Tensor_Scalar_out", i(9, low=-99, high=99), 3),
        )
    ),
    *(
        case
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
        for case in (
            *each(f"{name}.Scalar_out", [i(20, high=3), 1], [i(20, high=3), 0.5], [SPECIAL, -INF]),
            *each(f"{name}.Scalar_out", [t([255, 0, 44], U8), -1], [t([100, 44, -9], I8), 300]),
            *each(f"{name}.Tensor_out", [i(20, high=-5), i(20, high=-5)], [mask(9), mask(9)]),
        )
    ),
    *each("where.self_out", [mask(2, 3), f(3), i(2, 1)], [mask(6), mask(6), mask(6)]),
    *each("masked_fill.Scalar_out", [f(2, 3), mask(3), -INF], [i(6), mask(6), 7]),
    *each("clamp.out", [f(9), -0.5, 0.5], [SPECIAL[:5], 0], [i(9), None, 2], [i(9), 0.5, 3]),
    *each("clamp.Tensor_out", [f(2, 3), f(3), f(2, 1)], [f(4), None, f(4)]),
    *each("hardtanh.out", [f(9) * 2], [i(9), 0, 6]),
    *each("elu.out", [f(9)], [f(9), 1.6, 1.05, 0.5]),
    *each("gelu.out", [f(9)], [f(9), "tanh"]),
    *each("leaky_relu.out", [f(9)], [f(9), 0.3]),
    ("glu.out", X, 1),
    *each("_softmax.out _log_softmax.out", [X, 0, False], [X, -1, False], [f(), 0, False]),
    ("native_dropout.out", X, 0.5, False),
]

REDUCTION = [
    *each("sum.IntList_out", [X, [0, -1]], [X, [], True], [X, None], [mask(3, 4), [1]], [f(), [0]]),
    *each("mean.out", [X, [1], True], [X, None]),
    *each("mean.dtype_out prod.out max.unary_out min.unary_out", [f(2, 3)]),
    *each("prod.int_out", [X, 1], [i(2, 3, dtype=I32), 0, True]),
    *each("amax.out amin.out", [X, [0, 2]], [i(3, 4), [], True], [mask(3, 4), [1]]),
    *each("any.all_out", [mask(3)], [torch.zeros(2, 2)]),
    *each("any.dims_out", [mask(3, 2, 2), [1, 2]], [mask(3, 2), None, True], [mask(3), []]),
    *each("any.out", [mask(6, 2), 1, True], [i(6, 2, low=0, high=3, dtype=U8), -1]),
    *each("argmax.out argmin.out", [X], [X, None, True], [X, -2], [i(4, 9, high=-6), 1, True]),
    *each("max.dim_max min.dim_min", [X, 1], [i(4, 9, high=-6), -1, True], [f(), 0]),
    *each("var.correction_out var_mean.correction_out", [X], [X, [0, 2], 0, True], [X, [1], 2]),
    *each("var.out", [X, [1]], [X, [2], False, True]),
    *each("topk.values", [X, 2], [X, 3, 1, False]),
    *each("cumsum.out", [X, 1], [mask(7), 0], [i(2, 3, dtype=I32), -1]),
    *(("_cdist_forward.out", f(2, 3, 4), f(2, 5, 4), p, None) for p in (0.0, 1.0, 2.0, 3.0, INF)),
    *each("_pdist_forward.out", [f(5, 3)], [f(4, 3), 1.5]),
]

SHAPE = [
    *each(outs("alias_copy clone detach_copy lift_fresh_copy"), [X]),
    *each("dim_order_ops::_clone_dim_order.out dim_order_ops::_to_dim_order_copy.out", [X]),
    ("_to_copy.out", X),
    *each(outs("_conj_physical view_as_real_copy"), [torch.complex(f(2, 3), f(2, 3))]),
    *each("copy.out copy_", [f(2, 3), i(3)]),
    *each("view_copy.out", [X, [-1, 10]], [f(1, 1), []]),
    ("permute_copy.out", X, [-1, 0, 1]),
    ("transpose_copy.int_out", X, 0, -1),
    *each("t_copy.out", [f(2, 3)], [f(3)]),
    *each("squeeze_copy.dim_out", [f(2, 1, 3), 1], [X, 0]),
    ("squeeze_copy.dims_out", f(1, 2, 1), [0, 1, -1]),
    ("unsqueeze_copy.out", X, -1),
    ("expand_copy.out", f(3, 1), [2, -1, 4]),
    ("repeat.out", f(2, 3), [2, 1, 2]),
    ("repeat_interleave.Tensor_out", t([2, 0, 3, 1])),
    ("flip.out", X, [0, -1]),
    *each("roll.out", [X, [1, -7], [0, 2]], [X, [2], [1]]),
    *each("cat.out", [[X, f(3, 2, 5)], 1], [[f(0), f(2, 3), i(2, 3)], -1]),
    ("stack.out", [f(2, 3), f(2, 3)], -1),
    ("split_copy.Tensor_out", X, 2, 2),
    ("split_with_sizes_copy.out", X, [1, 3], 1),
    ("unbind_copy.int_out", X, 1),
    *each("slice_copy.Tensor_out", [X, 2, -4, 99, 2], [X, 1, None, -1], [X, 0, 2, 1]),
    *each("narrow_copy.out", [X, 2, 1, 3], [X, 1, -2, 2]),
    ("select_copy.int_out", X, 1, -1),
    *each("diagonal_copy.out", [X], [X, 2, 2, 0], [X, -1, 1, 2], [X, 1, 0, 2]),
    *each("unfold_copy.out", [X, 2, 2, 2], [X, 0, 2, 1]),
    *each("as_strided_copy.out", [X, [2, 3], [7, 2], 1], [X, [4], [3]]),
    *each("tril.out", [X], [i(4, 4), -1], [mask(3, 3), 1]),
    *each("pixel_shuffle.out", [f(2, 8, 2, 3), 2], [f(4, 2, 3), 2], [f(2, 1, 9, 1, 2), 3]),
    *each("pixel_unshuffle.out", [f(2, 3, 4, 6), 2], [f(1, 3, 3), 3]),
    *each("constant_pad_nd.out", [X, [1, 2, 0, 1], 0.5], [i(3, 4), [-1, 2]]),
    *each(outs("reflection_pad1d replication_pad1d"), [X, [2, 1]], [f(2, 5), [0, 3]]),
    *each(outs("reflection_pad2d replication_pad2d"), [IMAGE, [2, 1, 0, 3]]),
    *each(outs("reflection_pad3d replication_pad3d"), [IMAGE, [2, 1, 0, 3, 1, 1]]),
    *each("full.out", [[2, 3], 1.5], [[2], 2**40 + 1], [[], True]),
    *each("full_like.out fill.Scalar_out", [X, -INF], [i(3), 4]),
    ("fill.Tensor_out", X, t(2.0)),
    *each("zeros.out ones.out", [[2, 3]]),
    ("scalar_tensor.out", 2.5),
    *each("arange.out", [5], [3.5]),
    *each("arange.start_out", [7, -3, -2], [0.5, 2, 0.25], [0, 1, 0.1]),
]

INDEX = t([[0, 2], [1, 0]])
INDEXING = [
    ("embedding.out", f(9, 4), i(2, 3, low=0)),
    ("index_select.out", X, 1, t([3, 0, 3])),
    *each("gather.out", [X, 2, i(2, 3, 7, low=0, high=5)], [f(4), 0, t(2)]),
    ("scatter.src_out", f(3, 4), 1, INDEX, f(3, 3)),
    ("scatter.value_out", f(3, 4), 0, INDEX, 7),
    ("scatter_add.out", f(3, 4), -1, t([[1, 1, 1], [0, 3, 0]]), f(2, 4)),
    *each("slice_scatter.out", [X, f(3, 4, 2), 2, 1, None, 2], [X, f(3, 2, 5), 1, -3, -1]),
    ("select_scatter.out", X, f(3, 5), 1, -2),
    *each(
        "index.Tensor_out",
        [X, [None, INDEX]],
        [X, [None, t([[1], [-1]]), t([0, 2, 4])]],
        [IMAGE, [None, t([1, 2]), None, t([0, 3], I32)]],
        [X, [mask(3, 4)]],
        [X, [t([0, 2]), None, t([True, False, False, True, False])]],
    ),
    *each(
        "index_put.out",
        [X, [None, t([3, 0])], f(3, 2, 5)],
        [X, [None, t([[1], [-1]]), t([0, 2, 4])], f(2, 3)],
        [IMAGE, [None, t([1, 2]), None, t([0, 3])], f(2, 1, 7)],
        [X, [mask(3, 4)], t(9.0)],
        [X, [t([1, 1, 0])], f(5), True],
        [X, [t([False] * 3)], f(5), True],
        [X, [None, t([[1, -3], [-1, 3]]), t([-5, 0])], f(3, 1, 2), True],
    ),
    ("index_put_", X, [None, t([3, 0])], f(3, 2, 5)),
    *each("nonzero.out", [mask(3, 4)], [f(5).relu()]),
    *each("masked_select.out", [X, mask(4, 5)], [f(4), mask(3, 1)]),
    ("masked_scatter.out", f(3, 4), mask(4), f(20)),
]

POOLED = torch.ops.aten.max_pool2d_with_indices(IMAGE, [3, 3], [2, 2])
NETWORK = [
    *each("mm.out", [f(2, 3), f(3, 4)], [i(2, 3), i(3, 4)]),
    ("bmm.out", X, f(3, 5, 2)),
    *each("addmm.out", [f(4), f(2, 3), f(3, 4)], [f(2, 1), f(2, 3), f(3, 4), 0.5, 2]),
    ("addmm.out", f(1), f(2, 3), f(3, 4), 0),
    *each(
        "convolution.out",
        [IMAGE, f(6, 2, 3, 2), f(6), [2, 1], [1, 2], [1, 2], False, [0, 0], 2],
        [IMAGE, f(4, 3, 3, 2), f(6), [2, 3], [1, 0], [1, 2], True, [1, 2], 2],
        [IMAGE, f(2, 4, 3, 3), None, [2], [1], [1], False, [0], 1],
        [X, f(4, 2, 3), None, [2], [1], [1], True, [1], 1],
    ),
    *(
        ("convolution_backward.out", gradient, IMAGE, weight, [6], *window, [True] * 3)
        for gradient, weight, *window in (
            (f(2, 6, 5, 8), f(6, 4, 3, 2), [1, 1], [0, 0], [1, 1], False, [0, 0], 1),
            (f(2, 6, 4, 3), f(6, 2, 3, 2), [2, 3], [1, 0], [1, 2], False, [0, 0], 2),
        )
    ),
    *each(
        "avg_pool2d.out",
        [IMAGE, [2, 2]],
        [IMAGE[0], [3], [2], [1], False, False],
        [IMAGE, [2, 4], [2, 3], [1, 1], True, True],
        [IMAGE, [2, 4], [2, 3], [0, 1], True, False, 5],
    ),
    *each(
        "max_pool2d_with_indices.out",
        [IMAGE, [2, 2]],
        [IMAGE[0], [2, 3], [2, 2], [1, 1], [1, 2], True],
        [IMAGE, [2, 2], [2, 2], [0, 0], [1, 1], True],
    ),
    (
        "max_pool2d_with_indices_backward.grad_input",
        *(f(2, 4, 3, 4), IMAGE, [3, 3], [2, 2], [0, 0], [1, 1], False, POOLED[1]),
    ),
    *each("_adaptive_avg_pool2d.out", [IMAGE, [1, 1]], [IMAGE, [7, 3]], [IMAGE[0], [3, 11]]),
    *each(
        "upsample_nearest2d.vec_out",
        [IMAGE, None, [2.0, 3.0]],
        [IMAGE, None, [1.5, 0.7]],
        [f(1, 1, 6, 26), [14, 22], None],
    ),
    *(
        ("upsample_bilinear2d.vec_out", IMAGE, size, corners, factors)
        for corners in (False, True)
        for size, factors in (
            ([10, 4], None),
            (None, [2.0, 2.0]),
            (None, [1.5, 0.7]),
            ([1, 1], None),
        )
    ),
    *each("_upsample_bilinear2d_aa.out", [IMAGE, [3, 4], False], [IMAGE, [12, 5], False]),
    *(
        ("grid_sampler_2d.out", IMAGE, f(2, 3, 4, 2) * 0.8, mode, padding, corners)
        for mode in range(3)
        for padding in range(3)
        for corners in (False, True)
    ),
    ("_native_batch_norm_legit_no_training.out", X, f(4), None, f(4), positive(4), 0.1, 1e-3),
    ("_native_batch_norm_legit.out", X, f(4), f(4), f(4), positive(4), False, 0.1, 1e-3),
    ("_native_batch_norm_legit.no_stats_out", IMAGE, f(4), f(4), True, 0.1, 1e-3),
    ("native_group_norm.out", IMAGE, f(4), f(4), 2, 4, 63, 2, 1e-3),
    *each("native_layer_norm.out", [X, [4, 5], f(4, 5), None, 1e-3], [X, [5], None, None, 0.1]),
]

Q = "quantized_decomposed::"
BYTES = i(4, 8, low=-128, high=128, dtype=I8)
PACKED = i(4, 8, low=0, high=256, dtype=U8)
ROWS = i(5, low=0, high=4)
SCALES = positive(4).double() / 50
TOKENS = [SCALES[:, None], i(4, 1), -128, 127, I8]
QUANTIZED = [
    *each(f"{Q}quantize_per_tensor.out", [X, 0.01, 3, -127, 127, I8], [X, 0.02, 99, 0, 255, U8]),
    (f"{Q}quantize_per_tensor.Tensor_out", X, t([0.02], F64), t([3]), -128, 127, I8),
    (f"{Q}quantize_per_channel.out", X, SCALES, i(4), 1, -8, 7, I8),
    (f"{Q}quantize_per_token.out", f(4, 6), *TOKENS),
    *each(
        f"{Q}dequantize_per_tensor.out",
        [BYTES, 0.01, 3, -128, 127, I8],
        [i(5, dtype=I32), 0.5, 0, -99, 99, I32],
    ),
    (f"{Q}dequantize_per_tensor.Tensor_out", BYTES, t([0.02], F64), t([3]), -128, 127, I8),
    (f"{Q}dequantize_per_channel.out", BYTES, SCALES, i(4), 0, -128, 127, I8),
    (f"{Q}dequantize_per_channel.out", BYTES, SCALES, None, 0, -128, 127, I8),
    (f"{Q}dequantize_per_token.out", BYTES, *TOKENS, F32),
    (f"{Q}choose_qparams.Tensor_out", X, -128, 127, 1e-7, I8),
    (f"{Q}choose_qparams_per_token_asymmetric.out", X, I8),
    (f"{Q}add.out", PACKED, 0.1, 9, 0, 255, PACKED.flip(0), 0.3, 99, 0, 255, 0.47, 60, 0, 255),
    *(
        (f"{Q}embedding_{name}.{overload}", weight, scales, zeros, low, -low - 1, ROWS, *extra)
        for name, weight, low in (("byte", BYTES, -128), ("4bit", PACKED, -8), ("2bit", PACKED, -2))
        for overload, extra in (("out", []), ("dtype_out", [F32]))
        for scales, zeros in ((positive(4), None), (positive(4, 2), i(4, 2, dtype=F32)))
    ),
    (f"{Q}mixed_mm.out", f(3, 4), BYTES, positive(4), None),
    *each(
        f"{Q}mixed_linear.out",
        [f(3, 8), BYTES, positive(4), None],
        [f(3, 8), BYTES, positive(4, 2), None],
    ),
]

VOLUME = f(2, 2, 4, 6, 5)
NONSTANDARD = [
    *each("erfinv.out", [torch.linspace(-1, 1, 41)], [1 - 0.5 ** torch.arange(25)], [i(6, low=-1)]),
    *each("cummax.out cummin.out", [X, 1], [i(3, 9, high=-5), -1], [SPECIAL.roll(2), 0], [f(), 0]),
    *each("cumprod.out", [X, -1], [i(2, 4, dtype=I32), 0]),
    *each("sort.values", [X], [X, 0, True]),
    *each("sort.values_stable", [i(3, 20), True, 1, True], [mask(9), True]),
    *each("linear.out", [X, f(2, 5), f(2)], [f(5), f(2, 5)]),
    *each(
        "avg_pool3d.out",
        [VOLUME[0], [2]],
        [VOLUME, [2, 3, 2], [2, 2, 3], [1, 1, 0], True, False],
        [VOLUME, [2, 3, 2], [2, 2, 3], [1, 1, 0], True, True, 5],
    ),
    ("max_pool3d_with_indices.out", VOLUME, [2, 3, 2], [2], [1, 0, 1], [1, 1, 2], True),
    *each("_adaptive_avg_pool3d.out", [VOLUME, [2, 3, 1]], [VOLUME[0], [3, 4, 7]]),
]

CASES = ELEMENTWISE + REDUCTION + SHAPE + INDEXING + NETWORK + QUANTIZED + NONSTANDARD
