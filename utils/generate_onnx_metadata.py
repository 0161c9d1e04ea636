#!/usr/bin/env python3
"""Write metadata/onnx/*.yaml from the registries of the installed onnx and onnxruntime.

Run it in an environment that has the newest release of both.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx_types import ELEMENTS, ROOT, TYPES, spell_type
from onnxruntime.capi._pybind_state import get_all_operator_schema

ATTRIBUTE_KINDS = {
    "SPARSE_TENSOR": "tensor",
    "SPARSE_TENSORS": "tensors",
    "TYPE_PROTO": "type",
    "TYPE_PROTOS": "types",
}

# The registries state the next three tables only in prose, or not at all.
RANDOM = {
    "Bernoulli",
    "BiasDropout",
    "BitmaskBiasDropout",
    "BitmaskDropout",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Sampling",
}
OPEN_ATTRIBUTES = {"EPContext", "LayerNormalization", "SimplifiedLayerNormalization"}
# Keys are patterns for "Operator-version.attribute", and the first match wins. A text that a
# runtime accepts before the version that introduced it is allowed there too.
CHOICES = {
    r".*\.auto_pad": ["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""],
    r"(GRU|LSTM|RNN)-.*\.direction": ["forward", "reverse", "bidirectional"],
    r".*\.post_transform": ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"],
    r"BitShift-.*\.direction": ["LEFT", "RIGHT"],
    r"Cast(Like)?-.*\.round_mode": ["up", "down", "nearest"],
    r"CastMap-.*\.cast_to": ["TO_FLOAT", "TO_INT64", "TO_STRING"],
    r"CastMap-.*\.map_form": ["DENSE", "SPARSE"],
    r"CausalConvWithState-.*\.activation": ["none", "silu", "swish"],
    r"(DepthToSpace|SpaceToDepth)-.*\.mode": ["DCR", "CRD"],
    r"(GeGLU|Gelu)-.*\.approximate": ["none", "tanh"],
    r"GridSample-16\.mode": ["bilinear", "nearest", "bicubic"],
    r"GridSample-.*\.mode": ["linear", "nearest", "cubic"],
    r"GridSample-.*\.padding_mode": ["zeros", "border", "reflection"],
    r"ImageDecoder-.*\.pixel_format": ["RGB", "BGR", "Grayscale"],
    r"LinearAttention-.*\.update_rule": ["linear", "gated", "delta", "gated_delta"],
    r"Momentum-.*\.mode": ["standard", "nesterov"],
    r".*Loss-.*\.reduction": ["none", "sum", "mean"],
    r"Normalizer-.*\.norm": ["MAX", "L1", "L2"],
    r"Pad-.*\.mode": ["constant", "reflect", "edge", "wrap"],
    r"Resize-.*\.mode": ["nearest", "linear", "cubic"],
    r"Resize-.*\.nearest_mode": ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"],
    r"Resize-.*\.keep_aspect_ratio_policy": ["stretch", "not_larger", "not_smaller"],
    r"Resize-.*\.coordinate_transformation_mode": [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_half_pixel_for_nn",
        "tf_crop_and_resize",
    ],
    r"RoiAlign-.*\.mode": ["avg", "max"],
    r"RoiAlign-.*\.coordinate_transformation_mode": ["half_pixel", "output_half_pixel"],
    r"SVM.*\.kernel_type": ["LINEAR", "POLY", "RBF", "SIGMOID"],
    r"Scatter(Elements|ND)-1.\.reduction": ["none", "add", "mul", "max", "min"],
    r"Scatter(Elements|ND)-.*\.reduction": ["none", "add", "mul", "max", "min", "mean"],
    r"StringNormalizer-.*\.case_change_action": ["NONE", "LOWER", "UPPER"],
    r"TensorScatter-.*\.mode": ["linear", "circular"],
    r"TfIdfVectorizer-.*\.mode": ["TF", "IDF", "TFIDF"],
    r"TreeEnsembleRegressor-.*\.aggregate_function": ["SUM", "AVERAGE", "MIN", "MAX"],
    r"Upsample-.*\.mode": ["nearest", "linear", "bilinear", "cubic"],
}


TypeSet = tuple[str, ...]


def type_set(names: Iterable[str]) -> TypeSet:
    members = set(map(spell_type, names))
    return tuple(name for name in [*TYPES.values(), "other"] if name in members)


def spell(value: Any) -> str:
    """The value in YAML's flow style."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(spell, value)) + "]"
    if isinstance(value, bytes):
        return spell(value.decode())
    if isinstance(value, float):
        return re.sub("(inf|nan)", r".\1", str(np.float32(value)))
    is_plain = isinstance(value, str) and re.fullmatch(r"\*?[A-Za-z_][\w<>.]*", value)
    return str(value) if is_plain and value.lower() != "null" else json.dumps(value)


@dataclass
class Row:
    name: str
    since: int
    until: int | None = None
    traits: list[str] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    types: dict[str, TypeSet] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)

    def add_ports(self, ports: list[str], parameters: list[Any], least: int) -> None:
        for index, parameter in enumerate(parameters):
            # The two registries bind the same C++ class under different names.
            is_onnx = hasattr(parameter, "type_str")
            variable = parameter.type_str if is_onnx else parameter.typeStr
            is_homogeneous = parameter.is_homogeneous if is_onnx else parameter.isHomogeneous
            if variable not in self.types:
                members = type_set([variable])
                if members[0] in ELEMENTS.values():
                    variable = members[0]
                else:
                    variable = f"T_{parameter.name}"
                    self.types[variable] = members
            counts = {"Single": "", "Optional": "?", "Variadic": "+" if least > index else "*"}
            count = counts[parameter.option.name]
            ports.append(f"{parameter.name}{count}:{'' if is_homogeneous else '~'}{variable}")


def describe_attribute(schema: Any, attribute: Any) -> str | dict[str, Any]:
    kind = ATTRIBUTE_KINDS.get(attribute.type.name, attribute.type.name.lower())
    facts: dict[str, Any] = {"kind": kind}
    default = onnx.AttributeProto.FromString(attribute._default_value)
    if attribute.required:
        facts["required"] = True
    elif default.type and not kind.startswith("tensor"):
        facts["default"] = onnx.helper.get_attribute_value(default)
    # Only auto_pad is sure to mean the same in a vendor's operator of the same name.
    if kind == "string" and (attribute.name == "auto_pad" or not schema.domain.startswith("com.")):
        key = f"{schema.name}-{schema.since_version}.{attribute.name}"
        for pattern, choices in CHOICES.items():
            if re.fullmatch(pattern, key):
                facts["choices"] = choices
                break
    return facts if len(facts) > 1 else kind


def make_row(schema: Any) -> Row:
    row = Row(schema.name, schema.since_version)
    if schema.name in RANDOM:
        row.traits.append("random")
    if schema.name in OPEN_ATTRIBUTES:
        row.traits.append("open_attributes")
    for constraint in schema.type_constraints:
        row.types[constraint.type_param_str] = type_set(constraint.allowed_type_strs)
    row.add_ports(row.operands, schema.inputs, schema.min_input)
    row.add_ports(row.results, schema.outputs, schema.min_output)
    for name, attribute in sorted(schema.attributes.items()):
        row.attributes[name] = describe_attribute(schema, attribute)
    return row


def make_rows(schemas: list[Any]) -> list[Row]:
    rows: list[Row] = []
    for schema in sorted(schemas, key=lambda schema: (schema.name, schema.since_version)):
        # GroupNormalization-18 has no earlier version to end, and runtimes still take it.
        if schema.deprecated and rows and rows[-1].name == schema.name:
            rows[-1].until = schema.since_version
        else:
            rows.append(make_row(schema))
    return rows


def render(dialect: str, source: str, rows: list[Row]) -> str:
    counts = Counter(members for row in rows for members in row.types.values())
    shared = [members for members, count in counts.most_common() if count > 1 and len(members) > 3]
    anchors = {members: f"t{index}" for index, members in enumerate(shared)}
    lines = [f"# Generated by utils/{Path(__file__).name} from {source}.", f"dialect: {dialect}"]
    if anchors:
        lines += ["anchors:", *(f"  - &{name} {spell(types)}" for types, name in anchors.items())]
    lines.append("operators:")
    for row in rows:
        types = {
            name: f"*{anchors[members]}" if members in anchors else members
            for name, members in row.types.items()
        }
        columns = {key: value for key, value in (vars(row) | {"types": types}).items() if value}
        lines.append(f"  - {spell(columns)}")
    return "\n".join(lines) + "\n"


def main() -> None:
    standard = onnx.defs.get_all_schemas_with_history()
    known = {(schema.domain, schema.name, schema.since_version) for schema in standard}
    files: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
    for schema in standard:
        dialect = schema.domain or "onnx"
        files[schema.domain or "ai.onnx", dialect, f"onnx {onnx.__version__}"].append(schema)
    for schema in get_all_operator_schema():
        if (schema.domain, schema.name, schema.since_version) not in known:
            source = f"onnxruntime {onnxruntime.__version__}"
            files[schema.domain or "ai.onnx.runtime", schema.domain or "onnx", source].append(
                schema
            )
    for (stem, dialect, source), schemas in files.items():
        text = render(dialect, source, make_rows(schemas))
        (ROOT / "metadata/onnx" / f"{stem}.yaml").write_text(text)


if __name__ == "__main__":
    main()
