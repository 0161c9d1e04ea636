#!/usr/bin/env python3
"""Write metadata/onnxruntime/<version>-*.yaml for the installed ONNX Runtime's CPU provider.

Kernels come from the runtime's registry. What the registry does not say is found by loading small
models: the highest versions, and the types for which an operator's function body runs.
lib/IR/Target.cpp describes the rows.
"""

import argparse
import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnx_types import ROOT, spell_type
from onnxruntime.capi import _pybind_state as registry

OPEN_ENDED = 2**31 - 1
VERSION = ".".join(onnxruntime.__version__.split(".")[:2])

# Kernels that are registered, but only to fail when they run.
STUBS = {("GRU", "tensor(double)"), ("LSTM", "tensor(double)")}

# The types that one kernel takes, by type variable.
Kernel = dict[str, frozenset[str]]


@dataclass
class Row:
    name: str
    since: int
    until: int | None
    kernels: dict[str, Kernel]


def loads(graph: onnx.GraphProto, opsets: dict[str, int], ir_version: int = 8) -> bool:
    imports = [helper.make_opsetid(*entry) for entry in ({"": 13} | opsets).items()]
    model = helper.make_model(graph, opset_imports=imports, ir_version=ir_version)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception:  # The runtime's exceptions share no other base.
        return False
    return True


def highest_versions(newest_schemas: dict[str, int]) -> dict[str, int]:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "probe", [x], [y])
    limits = {"ir_version": max(v for v in range(3, 40) if loads(graph, {}, v))}
    for domain, newest in sorted(newest_schemas.items()):
        # The runtime takes any version of its own domains, so theirs ends at the newest schema.
        last = newest + 8 if domain in ("", "ai.onnx.ml") else newest
        limits[domain or "onnx"] = next(v for v in range(last, 0, -1) if loads(graph, {domain: v}))
    return limits


def function_runs(schema: onnx.defs.OpSchema, opset: int, first_type: str) -> bool:
    """Whether a node loads whose first type variable, and each other that can, is `first_type`."""
    allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    inputs: list[onnx.ValueInfoProto] = []
    for port in schema.inputs:
        if port.option == onnx.defs.OpSchema.FormalParameterOption.Optional:
            continue
        choices = allowed.get(port.type_str, [port.type_str])
        chosen = next((t for t in (first_type, "tensor(int64)") if t in choices), choices[0])
        if not chosen.startswith("tensor("):
            return False
        element = onnx.TensorProto.DataType.Value(chosen[len("tensor(") : -1].upper())
        shape = [2] if inputs else [2, 2]
        inputs.append(helper.make_tensor_value_info(port.name, element, shape))
    attributes: dict[str, Any] = {n: 1 for n, a in schema.attributes.items() if a.required}
    node = helper.make_node(schema.name, [i.name for i in inputs], ["result"], **attributes)
    graph = helper.make_graph(
        [node], "probe", inputs, [helper.make_empty_tensor_value_info("result")]
    )
    return loads(graph, {"": opset})


def function_body(name: str, opset: int, kernels: list[Kernel]) -> Kernel | None:
    """The types beyond those of `kernels` for which the runtime expands a standard operator."""
    if not onnx.defs.has(name, opset):
        return None
    schema: Any = onnx.defs.get_schema(name, opset)  # Its stub lacks the function flags.
    if not (schema.has_function or schema.has_context_dependent_function):
        return None
    first = schema.type_constraints[0]
    variable = first.type_param_str
    covered = {t for kernel in kernels for t in kernel.get(variable, ())}
    candidates = [t for t in first.allowed_type_strs if spell_type(t) not in covered]
    running = [t for t in candidates if function_runs(schema, opset, t)]
    is_probed = kernels or any(function_runs(schema, schema.since_version, t) for t in candidates)
    if not running and not is_probed:
        running = candidates  # The probe is too simple for this operator.
    return {variable: frozenset(map(spell_type, running))} if running else None


def merge(kernels: list[Kernel]) -> list[Kernel]:
    """Joins kernels that differ in one variable only."""
    kernels = sorted(kernels, key=lambda k: sorted((v, sorted(t)) for v, t in k.items()))
    for a, b in itertools.combinations(kernels, 2):
        if a.keys() == b.keys() and sum(a[v] != b[v] for v in a) <= 1:
            rest = [k for k in kernels if k is not a and k is not b]
            return merge([*rest, {v: a[v] | b[v] for v in a}])
    return kernels


def serves(version_range: tuple[int, int], since: int) -> bool:
    """A kernel with no last version serves only the schema that it starts at."""
    first, last = version_range
    return first == since or first < since <= last < OPEN_ENDED


def operator_rows(
    domain: str, name: str, versions: set[int], highest: int, definitions: list[Any]
) -> list[Row]:
    rows: list[Row] = []
    # Whether a function body runs depends on the model's operator set, not only on the schema.
    for opset in range(min(versions), highest + 1):
        since = max(version for version in versions if version <= opset)
        until = opset + 1 if opset < highest else None
        kernels = merge(
            [
                {
                    variable: frozenset(spell_type(t) for t in types if (name, t) not in STUBS)
                    for variable, types in d.type_constraints.items()
                }
                for d in definitions
                if serves(d.version_range, since)
            ]
        )
        named = {f"@{index}" if index else "": kernel for index, kernel in enumerate(kernels)}
        if not domain and (body := function_body(name, opset, kernels)):
            named["@body"] = body
        if (domain, name) == ("", "Constant"):  # It becomes an initializer on loading.
            named = {"": {}}
        if rows and rows[-1].until == opset and rows[-1].kernels == named:
            rows[-1].until = until
        elif named:
            rows.append(Row(name, opset, until, named))
    return rows


def format_rows(rows: list[Row]) -> list[str]:
    anchors: dict[frozenset[str], str] = {}

    def format_types(types: frozenset[str]) -> str:
        if types in anchors:
            return f"*{anchors[types]}"
        text = f"[{', '.join(sorted(types))}]"
        if len(types) <= 4:
            return text
        anchors[types] = f"t{len(anchors)}"
        return f"&{anchors[types]} {text}"

    lines = []
    for row in rows:
        types = ", ".join(
            f"{variable}{suffix}: {format_types(kernel[variable])}"
            for suffix, kernel in row.kernels.items()
            for variable in sorted(kernel)
        )
        until = f", until: {row.until}" if row.until else ""
        lines.append(f"{{name: {row.name}, since: {row.since}{until}, types: {{{types}}}}}")
    return lines


def write(path: Path, dialect: str, rows: list[str]) -> None:
    header = f"# Generated by utils/{Path(__file__).name} from ONNX Runtime {VERSION}."
    lines = [header, f"dialect: {dialect}", "operators:", *(f"  - {row}" for row in rows)]
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "metadata/onnxruntime")
    folder = parser.parse_args().output
    onnxruntime.set_default_logger_severity(4)

    definitions = defaultdict(list)
    for kernel in registry.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            definitions[kernel.domain, kernel.op_name].append(kernel)
    versions: dict[str, dict[str, set[int]]] = {d: defaultdict(set) for d, _ in definitions}
    for schema in registry.get_all_operator_schema():
        if schema.domain in versions:
            versions[schema.domain][schema.name].add(schema.since_version)

    profile = f"onnxruntime-{VERSION}"
    limits = highest_versions({d: max(map(max, ops.values())) for d, ops in versions.items()})
    ranges = [f"{{name: {name}, until: {highest + 1}}}" for name, highest in limits.items()]
    write(folder / f"{VERSION}-limits.yaml", profile, ranges)
    for domain, operators in versions.items():
        dialect = domain or "onnx"
        rows = [
            row
            for name, since in sorted(operators.items())
            for row in operator_rows(
                domain, name, since, limits[dialect], definitions[domain, name]
            )
        ]
        write(folder / f"{VERSION}-{dialect}.yaml", f"{profile}/{dialect}", format_rows(rows))


if __name__ == "__main__":
    main()
