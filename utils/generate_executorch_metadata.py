#!/usr/bin/env python3
"""Writes the generated files of metadata/executorch from the installed executorch package.

The kernel libraries' YAML files and the Vulkan partitioner name the operators, PyTorch's registry
gives their signatures, and coremltools gives the layers of a Core ML neural network.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.metadata
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

words = str.split

# The decoder in lib/IR/Dialects/ExecuTorch for each operator, without its overload.
DECODERS = {
    "Unary": (
        "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor hardsigmoid"
        " hardswish log log10 log1p log2 neg reciprocal relu relu6 round rsqrt sigmoid sign sin"
        " sinh sqrt tan tanh trunc"
    ),
    "Predicate": "isinf isnan logical_not sym_not",
    "BitwiseNot": "bitwise_not",
    "Logit": "logit",
    "InverseErf": "erfinv",
    "Arithmetic": (
        "add sub rsub mul div truediv floor_divide floordiv fmod remainder mod pow atan2 minimum"
        " maximum sym_min sym_max bitwise_and bitwise_or bitwise_xor bitwise_left_shift"
        " bitwise_right_shift"
    ),
    "Comparison": "eq ne lt le gt ge",
    "Logical": "logical_and logical_or logical_xor",
    "Where": "where sym_ite",
    "MaskedFill": "masked_fill",
    "Clamp": "clamp hardtanh",
    "Elu": "elu",
    "Gelu": "gelu",
    "Glu": "glu",
    "Hardshrink": "hardshrink",
    "LeakyRelu": "leaky_relu",
    "Softmax": "_softmax _log_softmax",
    "Dropout": "native_dropout",
    "Reduction": "sum mean prod amax amin any",
    "Extremum": "max min",
    "ArgExtremum": "argmax argmin",
    "Variance": "var var_mean",
    "TopK": "topk sort",
    "CumulativeSum": "cumsum",
    "CumulativeProduct": "cumprod",
    "CumulativeExtremum": "cummax cummin",
    "Distances": "_cdist_forward",
    "PairDistances": "_pdist_forward",
    "Copy": (
        "alias_copy clone detach_copy lift_fresh_copy _to_copy _to_dim_order_copy"
        " _clone_dim_order _h2d_copy _d2h_copy prepack sym_float sym_int"
    ),
    "CopyInto": "copy copy_",
    "Conjugate": "_conj_physical",
    "ViewAsReal": "view_as_real_copy",
    "View": "view_copy et_view",
    "Permute": "permute permute_copy",
    "Transpose": "transpose_copy t_copy",
    "Squeeze": "squeeze_copy",
    "Unsqueeze": "unsqueeze_copy",
    "Expand": "expand_copy",
    "Repeat": "repeat",
    "RepeatInterleave": "repeat_interleave",
    "Flip": "flip",
    "Roll": "roll",
    "Concatenate": "cat stack",
    "Split": "split_copy split_with_sizes_copy unbind_copy",
    "Slice": "slice slice_copy",
    "Narrow": "narrow_copy",
    "Select": "select select_copy select_as_symint",
    "Diagonal": "diagonal_copy",
    "Unfold": "unfold_copy",
    "AsStrided": "as_strided_copy",
    "LowerTriangle": "tril",
    "PixelShuffle": "pixel_shuffle pixel_unshuffle",
    "Pad": (
        "constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d"
        " replication_pad2d replication_pad3d"
    ),
    "Full": (
        "full full_like fill zeros zeros_like ones ones_like empty _empty_dim_order scalar_tensor"
    ),
    "Arange": "arange",
    "Random": "rand randn",
    "Size": "sym_size sym_numel",
    "Item": "_local_scalar_dense",
    "CopyIndex": "et_copy_index",
    "Embedding": "embedding",
    "IndexSelect": "index_select",
    "Gather": "gather",
    "Scatter": "scatter scatter_add",
    "SliceScatter": "slice_scatter select_scatter",
    "Index": "index",
    "IndexPut": "index_put index_put_",
    "Nonzero": "nonzero",
    "MaskedSelect": "masked_select",
    "MaskedScatter": "masked_scatter",
    "MatrixProduct": "mm bmm addmm",
    "Linear": "linear",
    "Attention": "sdpa",
    "RotaryEmbedding": "apply_rotary_emb apply_rotary_emb_hf",
    "InterleavedRotaryEmbedding": "apply_rotary_emb_interleaved",
    "Convolution": "convolution conv_with_clamp",
    "ConvolutionBackward": "convolution_backward",
    "AveragePool": "avg_pool2d avg_pool3d",
    "AdaptiveAveragePool": "_adaptive_avg_pool2d _adaptive_avg_pool3d",
    "MaxPool": "max_pool2d max_pool2d_with_indices max_pool3d_with_indices",
    "MaxPoolBackward": "max_pool2d_with_indices_backward",
    "Upsample": "upsample_nearest2d upsample_bilinear2d _upsample_bilinear2d_aa",
    "GridSample": "grid_sampler_2d",
    "BatchNorm": "_native_batch_norm_legit _native_batch_norm_legit_no_training",
    "GroupNorm": "native_group_norm",
    "LayerNorm": "native_layer_norm",
    "RmsNorm": "rms_norm",
    "Quantize": "quantize_per_tensor quantize_per_channel quantize_per_token",
    "Dequantize": "dequantize_per_tensor dequantize_per_channel dequantize_per_token",
    "ChooseParameters": "choose_qparams choose_qparams_per_token_asymmetric",
    "QuantizedEmbedding": "embedding_byte embedding_2bit embedding_4bit embedding_q4gsw",
    "MixedProduct": "mixed_mm mixed_linear _weight_int8pack_mm",
    "FourBitLinear": "linear_q4gsw linear_dq8ca_q4gsw",
    "FourBitRowLinear": "linear_qcs4w",
    "EightBitLinear": "q8ta_linear q8ta_linear_gemv linear_q8ta_q8csw",
    "EightBitConvolution": "q8ta_conv2d q8ta_conv2d_dw q8ta_conv2d_pw",
    "EightBitElementwise": "q8ta_add q8ta_relu",
    "ChooseRowParameters": "choose_qparams_affine",
}
DECODER_OF = {name: decoder for decoder, names in DECODERS.items() for name in names.split()}
DECODER_OF["quantized_decomposed::add"] = "QuantizedAdd"

# Arguments that have no bearing on results, or that the type of the result repeats.
IGNORED = words("""
    dtype target_dtype input_dtype scale_dtype zero_point_dtype out_dtype output_dtype layout
    device pin_memory memory_format non_blocking dim_order implicit half_to_float momentum
    padding_idx scale_grad_by_freq sparse sparse_grad compute_mode bias_sizes N C HxW stable
    output_size@repeat_interleave weight_quant_min weight_quant_max a_quant_min a_quant_max
    b_quant_min b_quant_max eps@choose_qparams eps@choose_qparams_affine
""")

# The runtime registers these in C++, with no signature.
PRIMITIVES = [
    "aten::sym_size.int(Tensor self, int dim) -> SymInt",
    "aten::sym_numel(Tensor self) -> SymInt",
    "aten::_local_scalar_dense(Tensor self) -> Scalar",
    "executorch_prim::et_copy_index.tensor(Tensor self, Tensor item, SymInt index) -> Tensor",
    "executorch_prim::et_view.default(Tensor self, SymInt[] size) -> Tensor",
    "executorch_prim::sym_ite.Scalar(Scalar condition, Scalar self, Scalar other) -> Scalar",
    *(
        f"executorch_prim::{name}.int(Scalar self, Scalar other) -> Scalar"
        for name in ("floordiv", "mod")
    ),
    *(
        f"executorch_prim::{name}.Scalar(Scalar self, Scalar other) -> Scalar"
        for name in words("add sub mul floordiv truediv mod sym_max sym_min eq gt lt ge le")
    ),
    *(
        f"executorch_prim::{name}.Scalar(Scalar self) -> Scalar"
        for name in words("neg ceil round trunc sym_float sym_int sym_not")
    ),
]

# Operators that an export leaves in a program, although the three libraries lack them.
NONSTANDARD = words("""
    _adaptive_avg_pool3d.out avg_pool3d.out cummax.out cummin.out cumprod.out erfinv.out linear.out
    max_pool3d_with_indices.out sort.values sort.values_stable
""")

# Operators that the Vulkan runtime has, but that the partitioner does not list.
VULKAN_EXTRAS = words("""
    aten._to_copy.default aten._weight_int8pack_mm.default aten.hardshrink.default
    aten.hardsigmoid.default aten.max_pool2d.default aten.ones.default aten.permute.default
    aten.relu6.default aten.repeat_interleave.self_int aten.select.int aten.slice.Tensor
    aten.t_copy.default aten.tan.default aten.var.dim aten.zeros.default
""")

KINDS = {"int": "int", "float": "double", "bool": "bool", "str": "string", "number": "any"}
LIST_KINDS = {"int": "ints", "bool": "ints", "float": "doubles"}

# These packages have no type information.
torch: Any = importlib.import_module("torch")


def parse(signature: str) -> Any:
    # The parser reserves the overload name "default".
    return torch._C.parse_schema(signature.replace(".default(", "("))


def look_up(space: str, name: str) -> Any:
    base, _, overload = name.partition(".")
    return getattr(getattr(getattr(torch.ops, space), base), overload or "default")._schema


def describe_attribute(
    argument: Any, position: int, *, is_symbolic: bool, is_ignored: bool
) -> tuple[str, bool]:
    """The attribute's YAML, and whether a program may compute the argument at run time."""
    spelling = str(argument.real_type).removeprefix("Optional[").rstrip("]")
    item = spelling.removeprefix("List[")
    kind = (KINDS if item == spelling else LIST_KINDS).get(item, "any")
    is_computable = is_symbolic or item == "number" or argument.name == "size"
    fields = [f"kind: {kind}", f"wire: {position}"]
    if argument.default_value is not None and kind != "any":
        default = argument.default_value
        is_short = kind == "ints" and isinstance(default, int)
        fields.append(f"default: {json.dumps([default] if is_short else default)}")
    elif not (
        is_computable
        or is_ignored
        or argument.has_default_value()
        or "Optional" in str(argument.real_type)
    ):
        fields.append("required: true")
    return f"{{{', '.join(fields)}}}", is_computable


def row(name: str, schema: Any) -> Iterator[str]:
    base = schema.name.rpartition(":")[2]
    tensors, numbers, lists, attributes, ignored, outs = [], [], [], [], [], []
    for position, argument in enumerate(schema.arguments):
        spelling = str(argument.real_type)
        if argument.is_out:
            outs.append(argument)
        elif "Tensor" not in spelling:
            is_ignored = argument.name in IGNORED or f"{argument.name}@{base}" in IGNORED
            # Only the printed signature tells SymInt from int.
            is_symbolic = bool(re.search(rf"SymInt\S* {argument.name}\b", str(schema)))
            text, is_computable = describe_attribute(
                argument, position, is_symbolic=is_symbolic, is_ignored=is_ignored
            )
            attributes.append(f"      {argument.name}: {text}")
            ignored += [argument.name] * is_ignored
            numbers += [f'"{argument.name}?"'] * is_computable
        elif "List" in spelling:
            lists.append(f'"{argument.name}*"')
        else:
            tensors.append(f'"{argument.name}?"' if "Optional" in spelling else argument.name)
    results = [
        '"results*"'
        if "List" in str(result.real_type)
        else f'"result{index}?"'
        if index
        else "result"
        for index, result in enumerate(outs or schema.returns)
    ]
    if base == "convolution_backward":
        results[0] = '"result?"'

    yield f"  - name: {name}"
    yield f"    operands: [{', '.join(tensors + numbers + lists)}]"
    yield f"    results: [{', '.join(results)}]"
    if attributes:
        yield from ("    attributes:", *attributes)
    if ignored:
        yield f"    ignore: [{', '.join(ignored)}]"
    if base in ("rand", "randn", "native_dropout"):
        yield "    traits: [random]"
    elif name in NONSTANDARD:
        yield "    traits: [nonstandard]"
    elif any(a.alias_info and a.alias_info.is_write and not a.is_out for a in schema.arguments):
        yield "    traits: [effects]"
    if decoder := DECODER_OF.get(schema.name) or DECODER_OF.get(base):
        yield f"    decode: decode{decoder}"
    else:
        yield "    unsupported: this Vulkan operator has no decoder; export for XNNPACK instead"


def kernels(package: Path) -> Iterator[tuple[str, str, Any]]:
    for library in ("portable/functions.yaml", "quantized/quantized.yaml"):
        for entry in yaml.safe_load((package / "kernels" / library).read_text()):
            space, _, name = entry.get("op", entry.get("func")).partition("(")[0].rpartition("::")
            yield (
                space or "aten",
                name,
                parse(entry["func"]) if "func" in entry else look_up("aten", name),
            )
    for name in NONSTANDARD:
        yield "aten", name, look_up("aten", name)
    for signature in PRIMITIVES:
        space, _, name = signature.partition("(")[0].partition("::")
        yield space, name, parse(signature)


def vulkan_operators() -> dict[str, Any]:
    registry = importlib.import_module("executorch.backends.vulkan.op_registry")
    found = {
        op.__name__: op._schema for op in registry.vulkan_supported_ops if hasattr(op, "_schema")
    }
    custom = [
        name.replace("::", ".")
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("et_vk::")
    ]
    for name in VULKAN_EXTRAS + [f"{name}.default" for name in custom if name.count(".") == 1]:
        found[name] = look_up(*name.split(".", 1))
    # Operators that the exporter adds itself may lack their namespace.
    for name in (
        "et_vk.conv_with_clamp.default",
        "et_vk.select_as_symint.default",
        "et_vk.prepack.default",
    ):
        found[name.partition(".")[2]] = found[name]
    found["sym_size.int"] = parse(PRIMITIVES[0])
    for name in ("add", "sub", "mul", "floordiv"):
        found[name] = parse(f"vulkan::{name}(Scalar self, Scalar other) -> Scalar")
    return found


def coreml_layers() -> Iterator[str]:
    messages = importlib.import_module("coremltools.proto.NeuralNetwork_pb2")
    ports = 'operands: ["inputs*"], results: ["outputs*"]'
    for field in messages.NeuralNetworkLayer.DESCRIPTOR.oneofs_by_name["layer"].fields:
        yield f"  - {{name: {field.name}, code: {field.number}, {ports}}}"


def write(folder: Path, dialect: str, lines: Iterable[str], source: str = "executorch") -> None:
    version = importlib.metadata.version(source)
    head = f"# Generated by utils/{Path(__file__).name} from {source} {version}."
    (folder / f"{dialect}.yaml").write_text(
        "\n".join([head, f"dialect: {dialect}", "operators:", *lines, ""])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).resolve().parents[1] / "metadata/executorch"
    )
    folder = parser.parse_args().output

    dialects: dict[str, dict[str, Any]] = defaultdict(dict)
    for space, name, schema in kernels(
        Path(next(iter(importlib.import_module("executorch").__path__)))
    ):
        dialects[space][name] = schema
    dialects["vulkan"] = vulkan_operators()
    for dialect, schemas in dialects.items():
        write(
            folder, dialect, (line for name in sorted(schemas) for line in row(name, schemas[name]))
        )
    write(folder, "coreml_nn", coreml_layers(), "coremltools")


if __name__ == "__main__":
    main()
