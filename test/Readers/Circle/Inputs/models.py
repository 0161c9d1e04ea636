"""Writes one file for each function below into the folder that is its argument."""

import io
import struct
import sys
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.lite import Model, Quant, RawOptions, append_buffers, options, sparsify

WRITERS = []


def writes(function):
    WRITERS.append(function)
    return function


def relu(**flavor):
    model = Model(**flavor)
    x = model.main.input([2], name="x")
    model.main.outputs(model.main.op("RELU", [x], shape=[2]))
    return model


def scaled():
    model = Model()
    g = model.main
    g.outputs(g.op("MUL", [g.input([2]), g.const([1.5, 2.5], name="w")], shape=[2]))
    return model


@writes
def tensors():
    model = Model()
    g = model.main
    values = [
        g.input([-1, 3], "i1", Quant(0.5, -3), name="dynamic"),
        g.input(None, name="scalar"),
        g.const([[1], [2]], "i1", Quant([0.25, 0.5]), name="channels"),
        g.const([1, 2], "i4", Quant([0.25, 0.5], axis=3), name="bias"),
        g.const(["ab", "", "c"], name="strings"),
        g.tensor([3], "INT4", data=b"\xf1\x07", name="nibbles"),
        g.tensor([0], "i4", name="empty"),
        g.tensor([2], variable=True, name="state"),
        sparsify(g, g.const(np.diag([1, 2]), "f4", name="sparse")),
    ]
    g.const([7], name="unused")
    g.outputs(g.op("Sink", [*values, None]))
    return model


@writes
def codes():
    """Old files have only the byte field, and schema 0.0 has another tag for these options."""
    model = Model(circle=True)
    g = model.main
    x, one = g.input([1, 2, 2, 1]), g.const([1.0])
    y = g.op("INSTANCE_NORM", [x, one, one], table=RawOptions(80, [("Float32", 0.5)]))
    y = g.op("BATCH_MATMUL", [y, y], table=options("BatchMatMul", adj_y=True))
    y = g.op("MUL", [y, y], table=options("Add", fused_activation_function=1))
    for code in model.table.operatorCodes:
        code.builtinCode = 0
    g.outputs(g.op("GELU", [g.op("SIGN", [y])]))
    model.table.operatorCodes[-1].version = 2
    model.table.operatorCodes[-2].builtinCode = 999
    return model


@writes
def custom():
    model = Model()
    g = model.main
    fields = {"count": -3, "on": True, "ratio": 0.5, "sizes": [1, 2], "nested": {"k": ["x", 1]}}
    y = g.op("Vendor", [g.input([1])], custom=fields)
    y = g.op("Raw", [y], custom=b"abc")
    g.outputs(g.op("ethos-u", [g.tensor([8], "u1", name="scratch"), y], custom=b"\1\4\1"))
    return model


@writes
def graphs():
    model = relu()
    second, branch = model.subgraph("second"), model.subgraph("branch")
    branch.outputs(branch.input([2]))
    condition, x = second.input([], "?"), second.input([2])
    y = second.op("IF", [condition, x], table=options("If", else_subgraph_index=2))
    second.outputs(y, y)
    model.signature("serve", second, {"data": x, "flag": condition}, {"a": y, "b": y})
    return model


@writes
def appended():
    model = scaled()
    return append_buffers(model)


@writes
def external():
    model = scaled()
    group, entry = schema.ExternalBufferGroupT(), schema.ExternalBufferT()
    group.name, entry.id, entry.offset, entry.length = "weights", 7, 4, 8
    model.table.externalBufferGroups, model.table.externalBuffers = [group], [entry]
    model.main[1].buffer, model.main[1].externalBuffer = 0, 7
    return model


@writes
def weights():
    return struct.pack("<3f", 0, 3, 4)


@writes
def metadata():
    builder = flatbuffers.Builder()

    def table(*slots):
        builder.StartObject(len(slots))
        for slot, offset in enumerate(slots):
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    def vector(item):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    text = builder.CreateString
    subgraph = table(0, 0, vector(table(text("image"), text("A picture"))))
    builder.Finish(table(text("Tiny"), 0, 0, vector(subgraph), text("Someone")), b"M001")
    model = relu()
    model.metadata("min_runtime_version", b"1.5.0\0\0\0")
    model.metadata("TFLITE_METADATA", bytes(builder.Output()))
    model.metadata("ONE_op_table", b"\1\0\2")
    file = io.BytesIO(model.to_bytes())
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("bomb.txt", "a" * (8 << 20))
    return file.getvalue()


@writes
def bad_metadata():
    model = relu()
    model.metadata("TFLITE_METADATA", b"\x08\0\0\0M001\xff\xff\xff\x7f")
    return model


@writes
def truncated():
    return relu(circle=True).to_bytes()[:-40]


@writes
def truncated_appended():
    return appended()[:-1]


@writes
def bad_code():
    model = relu()
    model.main.table.operators[0].opcodeIndex = 5
    return model


@writes
def bad_result():
    model = relu()
    model.main.table.operators[0].outputs = [9]
    return model


@writes
def bad_operand():
    model = relu()
    model.main.table.operators[0].inputs = [9]
    return model


@writes
def bad_sparse():
    model = scaled()
    sparsify(model.main, 1)
    model.main[1].sparsity.dimMetadata[0].arrayIndices.values = [0, 2]
    return model


@writes
def sparse_bomb():
    model = scaled()
    sparsify(model.main, 1)
    model.main[1].shape = [10**9]
    return model


@writes
def shared_bomb():
    """Every operator is one table, with a long list of operands."""
    model = relu()
    operator = model.main.table.operators[0]
    operator.inputs = [0] * 5000
    pack, packed = operator.Pack, []
    operator.Pack = lambda builder: (packed or packed.append(pack(builder)) or packed)[0]
    model.main.table.operators *= 5000
    return model


for writer in WRITERS:
    result = writer()
    contents = result if isinstance(result, bytes) else result.to_bytes()
    (Path(sys.argv[1]) / writer.__name__).write_bytes(contents)
