"""Builds MindSpore Lite models as dictionaries with the field names of the schema.

model = Model()
x = model.main.input(array)
model.main.outputs(model.main.op("Softmax", x, axis=[-1]))
model.save(path)
"""

from __future__ import annotations

import re
import struct
from pathlib import Path

import flatbuffers
import numpy as np

TYPE_IDS = {"bool": 30, "int8": 32, "int16": 33, "int32": 34, "int64": 35, "uint8": 37}
TYPE_IDS |= {"float16": 42, "float32": 43, "float64": 44}
STRING, LIST = 12, 17


SCALARS = {"bool": "bool", "byte": "int8", "ubyte": "uint8", "int": "int32", "uint": "uint32"}
SCALARS |= {"long": "int64", "int64": "int64", "float": "float32", "double": "float64"}


def _read_schema():
    """Each table's fields as {name: (slot, type)}, and each enum's type and members."""
    text = (Path(__file__).parents[2] / "schemas/mslite/mslite.fbs").read_text()
    tables, enums = {}, {}
    for name, body in re.findall(r"table (\w+) \{(.*?)\}", text, re.DOTALL):
        fields = re.findall(r"(\w+): (\S+?)[ ;]", body)
        tables[name] = {field: (slot, kind) for slot, (field, kind) in enumerate(fields)}
    for name, base, body in re.findall(r"(?:enum|union) (\w+)(?: : (\w+))? \{([^}]*)", text):
        members = re.findall(r"[A-Za-z]\w*", body)
        first = -1 if "= -1" in body else 0 if base else 1
        enums[name] = (base or "ubyte", {member: first + i for i, member in enumerate(members)})
    tables["Primitive"] = {"value_type": (0, "PrimitiveType"), "value": (1, None)}
    return tables, enums


TABLES, ENUMS = _read_schema()


def _write(builder, kind, value):
    """Writes a string, a vector or a table, and returns its offset."""
    if kind == "string":
        return builder.CreateString(value)
    if isinstance(value, bytes):
        return builder.CreateByteVector(value)
    if kind[1:-1] in SCALARS:
        return builder.CreateNumpyVector(np.asarray(value, SCALARS[kind[1:-1]]))
    if kind.startswith("["):
        items = [_write(builder, kind[1:-1], item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    slots = []
    for name, item in value.items():
        slot, field = TABLES[kind][name]
        if field in ENUMS:
            field, members = ENUMS[field]
            item = members[item] if isinstance(item, str) else item
        if field in SCALARS:
            slots.append((SCALARS[field].capitalize(), slot, item))
        else:
            slots.append(
                ("UOffsetTRelative", slot, _write(builder, field or value["value_type"], item))
            )
    builder.StartObject(len(TABLES[kind]))
    for method, slot, item in slots:
        getattr(builder, f"Prepend{method}Slot")(slot, item, None)
    return builder.EndObject()


def type_id(dtype):
    return dtype if isinstance(dtype, int) else TYPE_IDS[np.dtype(dtype).name]


class Id(int):
    """The index of a tensor. Any other operand becomes a constant."""


def narrowed(value):
    """Python's numbers have 32 bits here, as in converted models."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    array = np.asarray(value)
    return array.astype({"i": np.int32, "f": np.float32}.get(array.dtype.kind, array.dtype))


def quant(scale, zero_point=0, bits=8, **lists):
    """The quantParams field. Each of `lists` has a value for each channel."""
    scale = np.atleast_1d(scale)
    columns = {"scale": scale, "zeroPoint": np.broadcast_to(zero_point, scale.shape), **lists}
    return [
        {"numBits": bits, "inited": True}
        | {key: column[i].item() for key, column in columns.items()}
        for i in range(len(scale))
    ]


def pairs(rows):
    return {"data": [{"data": list(row)} for row in rows]}


class Subgraph:
    def __init__(self, model):
        self.model = model
        self.index = len(model.root["subGraph"])
        lists = ("inputIndices", "outputIndices", "nodeIndices", "tensorIndices")
        self.table = {"name": f"graph{self.index}"} | {name: [] for name in lists}
        model.root["subGraph"].append(self.table)

    def tensor(self, dtype="f4", dims=(), **fields):
        tensors = self.model.root["allTensors"]
        stored = {"name": f"t{len(tensors)}", "nodeType": 2, "format": "NHWC"}
        tensors.append(stored | {"dataType": type_id(dtype), "dims": list(dims)} | fields)
        self.table["tensorIndices"].append(len(tensors) - 1)
        return Id(len(tensors) - 1)

    def const(self, value, data=None, **fields):
        """`data` replaces the bytes of `value`, which still gives the type and the shape."""
        array = narrowed(value)
        data = array.tobytes() if data is None else data
        return self.tensor(array.dtype, array.shape, nodeType=0, data=data, **fields)

    def strings(self, texts):
        encoded = [text.encode() for text in texts]
        offsets = np.cumsum([4 * (len(texts) + 2), *map(len, encoded)])
        data = struct.pack(f"<{len(texts) + 2}i", len(texts), *offsets) + b"".join(encoded)
        return self.tensor(STRING, [len(data)], nodeType=0, data=data)

    def parameter(self, dtype="f4", dims=(), **fields):
        self.table["inputIndices"].append(self.tensor(dtype, dims, **fields))
        return self.table["inputIndices"][-1]

    def input(self, value, dims=None, **fields):
        """An input of the model, which `value` is a sample of."""
        array = narrowed(value)
        self.model.inputs.append(array)
        tensor = self.parameter(array.dtype, array.shape if dims is None else dims, **fields)
        self.model.root["inputIndex"].append(tensor)
        return tensor

    def op(self, primitive, *operands, out="f4", quant_type="QUANT_NONE", **attributes):
        """`out` is a type or a tensor, or a list of them. New results have no stored shape."""
        inputs = [x if isinstance(x, Id) else self.const(x) for x in operands]
        wanted = out if isinstance(out, list) else [out]
        results = [x if isinstance(x, Id) else self.tensor(x) for x in wanted]
        nodes = self.model.root["nodes"]
        self.table["nodeIndices"].append(len(nodes))
        fields = {name.rstrip("_"): value for name, value in attributes.items()}
        nodes.append(
            {
                "name": f"{primitive}-{len(nodes)}",
                "primitive": {"value_type": primitive, "value": fields},
                "inputIndex": inputs,
                "outputIndex": results,
                "quantType": quant_type,
            }
        )
        return results if isinstance(out, list) else results[0]

    def outputs(self, *tensors):
        self.table["outputIndices"] = self.model.root["outputIndex"] = list(tensors)

    def bind(self, callee, *arguments):
        return self.op("PartialFusion", *arguments, sub_graph_index=callee.index)

    def tail_call(self, callee):
        self.table["outputIndices"] = [self.op("Call", callee)]

    def jump(self, callee, *arguments):
        self.tail_call(self.bind(callee, *arguments))

    def branch(self, condition, if_true, if_false):
        """Each arm is a subgraph and its arguments."""
        self.tail_call(self.op("Switch", condition, self.bind(*if_true), self.bind(*if_false)))


class Model:
    def __init__(self, version="2.7.0"):
        lists = ("inputIndex", "outputIndex", "nodes", "allTensors", "subGraph")
        self.root = {"version": f"MindSpore Lite {version}"} | {name: [] for name in lists}
        self.inputs = []
        self.main = Subgraph(self)

    def subgraph(self, *dtypes):
        """A new subgraph, followed by its parameters."""
        graph = Subgraph(self)
        return graph, *map(graph.parameter, dtypes)

    def to_bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(_write(builder, "MetaGraph", self.root), b"MSL2")
        return bytes(builder.Output())

    def save(self, path):
        Path(path).write_bytes(self.to_bytes())
        return Path(path)


# The encodings of quantised weights.


def _fields(*runs):
    """Runs of (width, values), most significant bit first."""
    bits = [
        int(v) >> i & 1 for width, values in runs for v in values for i in reversed(range(width))
    ]
    return np.packbits(bits).tobytes()


def bit_packed(weight, bits):
    biased = weight.astype(np.int64).ravel() + (1 << bits - 1)
    data = np.packbits(biased[:, None] >> np.arange(bits) & 1, bitorder="little").tobytes()
    return data + bytes(len(data) % weight.itemsize)


def _palette(values, bits):
    distinct, indices = np.unique(values.astype(np.int64), return_inverse=True)
    table = [len(distinct) % (1 << bits), *(distinct + (1 << bits - 1))]
    return (bits, table), ((len(distinct) - 1).bit_length(), indices.ravel())


def indexed(weight, bits):
    return _fields(*_palette(weight, bits))


def sparse(weight, bits, zero_points):
    """`zero_points` has an entry for each index along the first axis."""
    places = np.flatnonzero(weight.reshape(len(zero_points), -1) != np.c_[zero_points])
    gaps = np.diff(places, prepend=-1) - 1
    width = max(int(gaps.max()).bit_length(), 1)
    values = _palette(weight.ravel()[places], bits)
    return _fields((8, [width]), (32, [len(places)]), *values, (width, gaps))
