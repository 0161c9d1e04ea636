"""ONNX models that use every corner of the format, and a way to compare them."""

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node
from onnx.helper import make_tensor_value_info as info

FLOAT = TensorProto.FLOAT


def canonical(model):
    """A copy with each tensor stored one way, and without fields that hold their default."""

    def visit(message):
        if isinstance(message, TensorProto):
            plain = numpy_helper.from_array(numpy_helper.to_array(message), message.name)
            plain.doc_string = message.doc_string
            plain.metadata_props.extend(message.metadata_props)
            message.CopyFrom(plain)
        for field, value in message.ListFields():
            if field.message_type:
                for child in [value] if hasattr(value, "ListFields") else value:
                    visit(child)
            elif not field.containing_oneof and value == field.default_value:
                message.ClearField(field.name)

    copy = onnx.ModelProto.FromString(model.SerializeToString())
    visit(copy)
    return copy


def weights(name, *shape):
    values = np.random.default_rng(len(name)).integers(-64, 64, shape) / 16
    return numpy_helper.from_array(values.astype(np.float32), name)


def network():
    """Runs in ONNX Runtime, has a branch that captures, and survives ONNX's own printer."""

    def branch(name, op):
        node = make_node(op, ["h", "bias"], [f"{name}/y"])
        return helper.make_graph([node], name, [], [info(f"{name}/y", FLOAT, ["N", 32])])

    nodes = [
        make_node("Gemm", ["x", "w", ""], ["h"], "dense layer", alpha=2.0, transB=1),
        make_node(
            "If", ["flag"], ["b"], then_branch=branch("a", "Add"), else_branch=branch("s", "Sub")
        ),
        make_node("Constant", [], ["low"], value=helper.make_tensor("", FLOAT, [], [-np.inf])),
        make_node("Clip", ["b", "low"], ['é "y" \\']),
    ]
    inputs = [info("x", FLOAT, ["N", 16]), info("flag", TensorProto.BOOL, [])]
    outputs = [info('é "y" \\', FLOAT, ["N", 32])]
    graph = helper.make_graph(nodes, "net", inputs, outputs, [weights("w", 32, 16)])
    graph.initializer.append(weights("bias", 32))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def annotated(message, text):
    message.doc_string = text
    message.metadata_props.add(key="note", value=text)
    return message


def sparse(name):
    indices = numpy_helper.from_array(np.array([1, 5]), "where")
    return helper.make_sparse_tensor(weights(name, 2), indices, [2, 3])


def every_attribute():
    tensor_type = helper.make_tensor_type_proto(FLOAT, [None, 2])
    bodies = [
        helper.make_graph(
            [make_node("Neg", ["x"], ["t"])], name, [], [onnx.ValueInfoProto(name="t")]
        )
        for name in ("first", "second")
    ]
    bodies[0].value_info.append(info("x", FLOAT, ["N", 3]))
    node = make_node(
        "Everything",
        ["x", "", "table"],
        ["e", "", "unused"],
        domain="com.example",
        zero=0,
        least=-(2**63),
        tenth=0.1,
        minus_zero=-0.0,
        empty="",
        binary=b"\xff\x00",
        ints=[1, -1],
        floats=[1.0, float("inf")],
        strings=["a", ""],
        tensor=annotated(weights("named", 2), "in an attribute"),
        tensors=[weights("a", 1), weights("b", 0, 2)],
        sparse=sparse("s"),
        sparses=[sparse("t")],
        type=tensor_type,
        types=[tensor_type, helper.make_sequence_type_proto(tensor_type)],
        graphs=bodies,
    )
    for kind in ("INTS", "FLOATS", "STRINGS", "TENSORS", "GRAPHS"):
        node.attribute.add(name=f"no_{kind}", type=getattr(AttributeProto, kind), doc_string=kind)
    node.device_configurations.add(configuration_id="pair", pipeline_stage=1)
    return annotated(node, "a node")


def every_type():
    image = info("x", FLOAT, ["N", 3], shape_denotation=["DATA_BATCH", ""])
    image.type.denotation = "IMAGE"
    item = helper.make_tensor_type_proto(FLOAT, None)
    types = {
        "sequence": helper.make_sequence_type_proto(helper.make_map_type_proto(7, item)),
        "optional": helper.make_optional_type_proto(helper.make_sequence_type_proto(image.type)),
        "sparse": helper.make_sparse_tensor_type_proto(FLOAT, [0, None, "a + b"]),
        "opaque": onnx.TypeProto(opaque_type={"domain": "com.example", "name": "Handle"}),
    }
    return [annotated(image, "an input"), *map(helper.make_value_info, types, types.values())]


def functions():
    scale = make_node("Constant", [], ["k"])
    scale.attribute.add(name="value_float", type=AttributeProto.FLOAT, ref_attr_name="gain")
    opsets = [helper.make_opsetid("", 21)]
    for overload in ("", "other"):
        function = helper.make_function(
            "local",
            "Scale",
            ["v"],
            ["r"],
            [scale, make_node("Mul", ["v", "k"], ["r"])],
            opsets,
            attributes=["spare"],
            attribute_protos=[helper.make_attribute("gain", 0.5, "a default")],
            overload=overload,
            value_info=[info("r", FLOAT, None), info("v", FLOAT, None)],
        )
        yield annotated(function, "a function")


def everything():
    nodes = [
        every_attribute(),
        make_node("Scale", ["e"], ["scaled"], domain="local", overload="other", gain=2.0),
        make_node("Add", ["scaled", "default"], ["y"], domain="ai.onnx"),
    ]
    graph = helper.make_graph(
        nodes,
        "everything",
        [*every_type(), info("default", FLOAT, [3])],
        [info("y", FLOAT, ["N", 3]), info("x", FLOAT, [None, 3]), info("y", FLOAT, ["N", 3])],
        [annotated(weights("scale", 1), "an initializer"), weights("default", 3)],
        value_info=[
            info("y", FLOAT, ["N", 3]),
            info("scaled", FLOAT, None),
            info("stale", FLOAT, [1]),
            annotated(info("e", FLOAT, ["N", 3]), "a result"),
            info("scaled", FLOAT, ["N", 3]),
            info("scale", FLOAT, [1]),
            onnx.ValueInfoProto(name="unused"),
            onnx.ValueInfoProto(name="table", type={}),
        ],
        sparse_initializer=[sparse("table")],
    )
    annotation = graph.quantization_annotation.add(tensor_name="y")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    domains = {"": 21, "com.example": 3, "local": 1}
    model = helper.make_model(
        annotated(graph, "a graph"),
        opset_imports=list(map(helper.make_opsetid, domains, domains.values())),
        functions=list(functions()),
        ir_version=11,
        producer_name="test",
        producer_version="1",
        domain="com.example",
        model_version=7,
    )
    training = model.training_info.add(algorithm=network().graph)
    training.update_binding.add(key="default", value="h")
    model.configuration.add(name="pair", num_devices=2)
    return annotated(model, "a model")


def every_element_type(count, raw):
    """An initializer of each type, as an output."""
    tensors = []
    for name, code in TensorProto.DataType.items():
        if code == TensorProto.STRING:
            tensors.append(
                helper.make_tensor(name, code, [count], [b"a", b"", b"c"] * (count // 3))
            )
        elif code != TensorProto.UNDEFINED:
            values = np.resize([1, -1, 4], count)
            values = values if name.startswith(("INT", "COMPLEX", "DOUBLE")) else abs(values)
            array = values.astype(helper.tensor_dtype_to_np_dtype(code))
            typed = helper.make_tensor(name, code, [count], array)
            tensors.append(numpy_helper.from_array(array, name) if raw else typed)
    outputs = [info(tensor.name, tensor.data_type, [count]) for tensor in tensors]
    return helper.make_model(helper.make_graph([], "types", [], outputs, tensors))
