"""Compares inferred types with the tensors that a runtime produces."""

import re
from dataclasses import dataclass
from fractions import Fraction
from math import floor

import onnx
import onnxruntime

STRING = r'"(?:[^"\\]|\\.)*"'
TYPE = re.compile(rf"([\w?]+)\[((?:{STRING}|[^\]\"])*)\]")
VALUE = rf"%(?:{STRING}|[^\s,:()]+)"
NODE = re.compile(rf"    ((?:{VALUE}|none)(?:, (?:{VALUE}|none))*) = (?!const |state |undefined)")
FRESH = re.compile(r"\b[A-Z][A-Za-z]+_\d+\b")


@dataclass
class Tensor:
    element: str
    dims: list | None  # Numbers, expressions and "?". None if the rank is unknown.

    @property
    def is_shaped(self):
        return self.dims is not None and "?" not in self.dims

    @property
    def is_exact(self):
        """Whether the shape follows from those of the inputs alone."""
        return self.is_shaped and not any(FRESH.search(str(dim)) for dim in self.dims)


def split(text):
    """Splits at the commas that no bracket or string holds."""
    parts, depth = [""], 0
    for token in re.findall(rf"{STRING}|.", text):
        depth += (token in "[<{(") - (token in "]>})")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def parse_type(text):
    if not (match := TYPE.match(text)):
        return None
    if match[2] == "*":
        return Tensor(match[1], None)
    dims = [int(dim) if dim.isdigit() else dim.strip('"') for dim in split(match[2])]
    return Tensor(match[1], dims)


def inferred_types(tools, path):
    """The main graph's inputs and results by name, with None for those that are not tensors."""
    text = tools.text(path, "--passes=infer-types")
    header, *lines = text[text.index("\n  graph @") + 1 :].split("\n  }")[0].split("\n")
    inputs = {
        match[1][1:].strip('"'): parse_type(match[2])
        for match in re.finditer(rf"({VALUE}): ({TYPE.pattern})", header)
    }
    results = {}
    for line in lines:
        if not (match := NODE.match(line)):
            continue
        names = split(match[1])
        bare = re.sub(STRING, lambda string: "_" * len(string[0]), line)
        types = split(line[bare.index(" : ") + 3 :]) if " : " in bare else ["?"] * len(names)
        for name, text in zip(names, types, strict=True):
            if name != "none":
                results[name[1:].strip('"')] = parse_type(text)
    return inputs, results


def assert_shapes_hold(types, shapes):
    """Binds each symbol at its first extent, in order, and evaluates every expression."""
    scope = {"floor": floor, "min": min, "max": max}
    pending = []
    for name, tensor in types.items():
        if tensor is None or tensor.dims is None or name not in shapes:
            continue
        assert len(tensor.dims) == len(shapes[name]), f"{name}: {tensor} for {shapes[name]}"
        for dim, extent in zip(tensor.dims, shapes[name], strict=True):
            if str(dim).isidentifier():
                scope.setdefault(dim, Fraction(extent))
            if dim != "?":
                pending.append((name, dim, extent))
    for name, dim, extent in pending:
        # A symbol has no value if only a tensor that was not measured has it as an extent.
        if all(symbol in scope for symbol in FRESH.findall(str(dim))):
            assert eval(str(dim), {}, scope) == extent, f"{name}: {types[name]} for {shapes[name]}"


def runtime_shapes(model, feeds):
    """The shape of every tensor of the main graph, as ONNX Runtime computes it."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    del exposed.graph.output[:], exposed.graph.value_info[:]
    names = [name for node in model.graph.node for name in node.output if name]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)
    values = {**feeds, **dict(zip(names, session.run(names, feeds), strict=True))}
    return {name: value.shape for name, value in values.items() if hasattr(value, "shape")}


def without_declared_types(model):
    """Leaves inference nothing to copy from."""
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def onnx_types(model):
    """What the onnx package infers for the results. Its own invented names count as unknown."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    types = {}
    for value in [*graph.value_info, *graph.output]:
        tensor = value.type.tensor_type
        dims = [
            dim.dim_value if dim.HasField("dim_value") else dim.dim_param or "?"
            for dim in tensor.shape.dim
        ]
        dims = ["?" if str(dim).startswith("unk__") else dim for dim in dims]
        if value.type.HasField("tensor_type"):
            types[value.name] = Tensor(tensor.elem_type, dims if tensor.HasField("shape") else None)
    return types
