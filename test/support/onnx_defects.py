"""Defective ONNX graphs with their repaired twins, and the places that one can be hidden in.

A case is a list of statements in ONNX's text syntax, where `bad|good` in backquotes tells the twins
apart. "x: float[N,3]" is an input, "w = float[3,4]" a random constant, "s = int64[1]{2}" a given
one, and "opset 13" replaces the default of 18. The graph's output is y.
"""

import re
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

PLACES = ["initializers", "constants", "branch", "loop", "function", "external"]
CASES = re.findall(r"(?m)^\w.*(?:\n .*)*", Path(__file__).with_suffix(".txt").read_text())
CASES = [" ".join(case.split()) for case in CASES]


def parse(case, healthy):
    """The opset, inputs, constants and nodes of one twin."""
    text = re.sub(r"`([^`|]*)\|([^`]*)`", r"\2" if healthy else r"\1", case)
    random = np.random.default_rng(0)
    opset, inputs, constants, nodes = 18, [], [], []
    for statement in map(str.strip, text.split(";")):
        if statement.startswith("opset"):
            opset = int(statement.split()[1])
        elif match := re.fullmatch(r"(\w+): (.*)", statement):
            inputs.append(f"{match[2]} {match[1]}")
        elif match := re.fullmatch(r"(\w+) = ([a-z]\w*)\[([\d,]*)\](?:\{(.*)\})?", statement):
            name, element, dims, values = match.groups()
            dtype = helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, element.upper()))
            shape = [int(dim) for dim in dims.split(",") if dim]
            if values is None:
                data = random.uniform(1, 2, shape)
            else:
                data = np.resize([float(value) for value in values.split(",") if value], shape)
            constants.append(numpy_helper.from_array(np.asarray(data).astype(dtype), name))
        else:
            nodes.append(statement)
    graph = onnx.parser.parse_graph(f"main ({', '.join(inputs)}) => (y) {{ {' '.join(nodes)} }}")
    return opset, list(graph.input), constants, list(graph.node)


def save(case, healthy, place, path):
    """Writes a twin, and returns its inputs. Its output has no declared type."""
    opset, inputs, constants, nodes = parse(case, healthy)
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    imports += [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("local", 1)]
    output, functions = "result", []

    def constant(tensor):
        return helper.make_node("Constant", [], [tensor.name], value=tensor)

    def graph(nodes, name, inputs, outputs):
        return helper.make_graph(
            nodes, name, inputs, [onnx.ValueInfoProto(name=n) for n in outputs]
        )

    true = constant(numpy_helper.from_array(np.array(True), "true"))
    if place == "constants":
        nodes, constants, output = [*map(constant, constants), *nodes], [], "y"
    elif place == "branch":
        body = graph(nodes, "branch", [], ["y"])
        nodes = [
            true,
            helper.make_node("If", ["true"], [output], then_branch=body, else_branch=body),
        ]
    elif place == "loop":
        counter = helper.make_tensor_value_info("counter", onnx.TensorProto.INT64, [])
        flag = helper.make_tensor_value_info("flag", onnx.TensorProto.BOOL, [])
        again = helper.make_node("Identity", ["flag"], ["again"])
        body = graph([*nodes, again], "body", [counter, flag], ["again", "y"])
        twice = constant(numpy_helper.from_array(np.array(2, np.int64), "twice"))
        nodes = [true, twice, helper.make_node("Loop", ["twice", "true"], [output], body=body)]
    elif place == "function":
        names = [value.name for value in [*inputs, *constants]]
        functions = [helper.make_function("local", "Block", names, ["y"], nodes, imports)]
        nodes = [helper.make_node("Block", names, [output], domain="local")]
    else:
        output = "y"
    main = graph(nodes, "main", inputs, [output])
    main.initializer.extend(constants)
    model = helper.make_model(main, ir_version=10, opset_imports=imports, functions=functions)
    # ONNX Runtime's shape inference cannot read integers from a side file.
    for tensor in model.graph.initializer if place == "external" else []:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.raw_data) > 16:
            onnx.external_data_helper.set_external_data(tensor, f"{path.name}.data")
    onnx.save(model, path)
    return inputs


def feed(inputs, size):
    """Arrays for the inputs, with every dynamic axis of this size."""
    arrays = {}
    for value in inputs:
        kind = value.type.tensor_type
        shape = [dim.dim_value or size for dim in kind.shape.dim]
        data = np.resize([0.25, 1.0, 1.5], shape)
        arrays[value.name] = data.astype(helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return arrays
