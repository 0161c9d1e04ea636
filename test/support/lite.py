"""Builds TFLite and Circle models, with LiteRT's generated classes as an independent writer.

model = Model()
x = model.main.input([1, 4])
y = model.main.op("SOFTMAX", [x], "f4", options("Softmax", beta=1))
model.main.outputs(y)
model.save(path)
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(6)

CIRCLE_TYPES = {"UINT4": -1, "GGML_Q4_0": -2, "GGML_Q4_1": -3, "GGML_Q8_0": -4, "MXINT8": -7}
#: Their codes count down from -2, and the tags of their options from 254.
CIRCLE_OPERATORS = [
    "INSTANCE_NORM",
    "BCQ_FULLY_CONNECTED",
    "BCQ_GATHER",
    "GRU",
    "RMS_NORM",
    "ROPE",
    "RUN_MODEL",
    "ATTENTION",
]


@dataclass
class Quant:
    scale: object
    zero_point: object = 0
    axis: int = 0

    def table(self):
        scale = np.atleast_1d(np.asarray(self.scale, np.float32))
        table = schema.QuantizationParametersT()
        table.scale = scale
        table.zeroPoint = np.broadcast_to(np.asarray(self.zero_point, np.int64), scale.shape).copy()
        table.quantizedDimension = self.axis
        return table


@dataclass
class RawOptions:
    """A table that LiteRT has no class for. Fields are (builder type, value) by slot."""

    tag: int
    fields: list

    def Pack(self, builder):
        strings = [builder.CreateString(v) if kind == "String" else v for kind, v in self.fields]
        builder.StartObject(len(self.fields))
        for slot, ((kind, _), value) in enumerate(zip(self.fields, strings, strict=True)):
            name = "UOffsetTRelative" if kind == "String" else kind
            getattr(builder, f"Prepend{name}Slot")(slot, value, 0)
        return builder.EndObject()


def circle_options(operator, *fields):
    return RawOptions(254 - CIRCLE_OPERATORS.index(operator), list(fields))


def options(table, **fields):
    """The table `<table>Options`, with fields spelt as in the schema."""
    result = getattr(schema, f"{table}OptionsT")()
    for name, value in fields.items():
        first, *rest = name.split("_")
        attribute = first + "".join(word.capitalize() for word in rest)
        assert hasattr(result, attribute), f"{table}Options has no field {name}"
        setattr(result, attribute, value)
    return result


def type_code(dtype, circle=False):
    """The TensorType of a NumPy type, or of a name such as INT4."""
    if isinstance(dtype, str) and dtype.isupper():
        own = CIRCLE_TYPES if circle else {}
        return own[dtype] if dtype in own else getattr(schema.TensorType, dtype)
    dtype = np.dtype(dtype)
    return getattr(schema.TensorType, "STRING" if dtype.kind in "SUO" else dtype.name.upper())


def encode(array):
    if array.dtype.kind not in "SUO":
        return array.tobytes()
    texts = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
    offsets = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
    return struct.pack(f"<{len(texts) + 2}i", len(texts), *offsets) + b"".join(texts)


def pack_nibbles(values):
    flat = np.asarray(values).astype(np.uint8).ravel() & 15
    flat = np.append(flat, np.zeros(flat.size % 2, np.uint8))
    return (flat[0::2] | flat[1::2] << 4).tobytes()


class Subgraph:
    """Tensors are named by their indices."""

    def __init__(self, model, name):
        self.model = model
        self.index = len(model.table.subgraphs)
        self.table = schema.SubGraphT()
        self.table.name = name
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        model.table.subgraphs.append(self.table)

    def __getitem__(self, index):
        return self.table.tensors[index]

    def tensor(self, shape=None, dtype="f4", quant=None, *, name=None, data=None, variable=False):
        """No shape means an unknown rank, and -1 a dynamic extent."""
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.table.tensors)}" if name is None else name
        tensor.type = type_code(dtype, self.model.circle)
        tensor.isVariable = variable
        tensor.hasRank = shape is not None
        shape = [] if shape is None else [int(extent) for extent in shape]
        tensor.shape = [1 if extent == -1 else extent for extent in shape]
        tensor.shapeSignature = shape if -1 in shape else None
        tensor.quantization = quant.table() if quant else None
        tensor.buffer = 0 if data is None else self.model.buffer(data)
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def input(self, shape, dtype="f4", quant=None, *, name=None):
        self.table.inputs.append(self.tensor(shape, dtype, quant, name=name))
        return self.table.inputs[-1]

    def const(self, value, dtype=None, quant=None, *, name=None):
        """Python numbers become int32 and float32."""
        array = np.asarray(value, dtype)
        if dtype is None and not isinstance(value, np.ndarray | np.generic):
            array = array.astype({"i": "i4", "f": "f4"}.get(array.dtype.kind, array.dtype))
        return self.tensor(array.shape, array.dtype, quant, name=name, data=encode(array))

    def node(self, name, inputs, outputs, table=None, *, custom=None, intermediates=None):
        """A name that is not a builtin's is a custom operator's. `custom` is bytes or a dict."""
        operator = schema.OperatorT()
        operator.opcodeIndex = self.model.operator_code(name)
        operator.inputs = [-1 if index is None else index for index in inputs]
        operator.outputs = list(outputs)
        operator.intermediates = intermediates
        member = type(table).__name__.removesuffix("T")
        if hasattr(schema.BuiltinOptions2, member):
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, member)
            operator.builtinOptions2 = table
        elif table is not None:
            is_raw = isinstance(table, RawOptions)
            tag = table.tag if is_raw else getattr(schema.BuiltinOptions, member)
            operator.builtinOptionsType, operator.builtinOptions = tag, table
        if custom is not None:
            data = custom if isinstance(custom, bytes) else flexbuffers.Dumps(custom)
            operator.customOptions = np.frombuffer(data, np.uint8)
        self.table.operators.append(operator)
        return operator

    def op(self, name, inputs, dtype="f4", table=None, *, shape=None, quant=None, custom=None):
        """A node with one new result."""
        result = self.tensor(shape, dtype, quant)
        self.node(name, inputs, [result], table, custom=custom)
        return result

    def outputs(self, *tensors):
        self.table.outputs = list(tensors)


class Model:
    def __init__(self, *, circle=False):
        self.circle = circle
        self.table = schema.ModelT()
        self.table.version = 0 if circle else 3
        self.table.buffers = [schema.BufferT()]
        self.table.subgraphs, self.table.operatorCodes = [], []
        self.table.metadata, self.table.signatureDefs = [], []
        self.codes = {}
        self.main = self.subgraph("main")

    def subgraph(self, name):
        return Subgraph(self, name)

    def buffer(self, data):
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data, np.uint8)
        self.table.buffers.append(buffer)
        return len(self.table.buffers) - 1

    def operator_code(self, name):
        if name not in self.codes:
            code = schema.OperatorCodeT()
            if name in CIRCLE_OPERATORS:
                code.builtinCode = -2 - CIRCLE_OPERATORS.index(name)
            elif name.isupper() and hasattr(schema.BuiltinOperator, name):
                code.builtinCode = getattr(schema.BuiltinOperator, name)
            else:
                code.builtinCode, code.customCode = schema.BuiltinOperator.CUSTOM, name
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            self.codes[name] = len(self.table.operatorCodes)
            self.table.operatorCodes.append(code)
        return self.codes[name]

    def metadata(self, name, data):
        entry = schema.MetadataT()
        entry.name, entry.buffer = name, self.buffer(data)
        self.table.metadata.append(entry)

    def signature(self, key, graph, inputs, outputs):
        """`inputs` and `outputs` map names to tensors."""

        def entry(name, index):
            item = schema.TensorMapT()
            item.name, item.tensorIndex = name, index
            return item

        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = key, graph.index
        signature.inputs = [entry(*item) for item in inputs.items()]
        signature.outputs = [entry(*item) for item in outputs.items()]
        self.table.signatureDefs.append(signature)

    def to_bytes(self):
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.table.Pack(builder), b"CIR0" if self.circle else b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        Path(path).write_bytes(self.to_bytes())
        return Path(path)


def append_buffers(model):
    """The file with every buffer after the FlatBuffer, as in a model past 2 GiB."""
    filled = [(b, b.data.tobytes()) for b in model.table.buffers if b.data is not None]
    for buffer, data in filled:
        buffer.data, buffer.offset, buffer.size = None, 1, len(data)
    tail = b""
    start = len(model.to_bytes())
    for buffer, data in filled:
        buffer.offset = start + len(tail)
        tail += data
    return model.to_bytes() + tail


def sparsify(graph, index, block=(), compressed=(-1,), order=None):
    """Re-encodes a constant. `block` cuts its last axes, and `compressed` names the CSR levels."""
    tensor = graph[index]
    buffer = graph.model.table.buffers[tensor.buffer]
    rank, first = len(tensor.shape), len(tensor.shape) - len(block)
    cells = buffer.data.view(f"u{buffer.data.size // int(np.prod(tensor.shape))}")
    cuts = zip(tensor.shape[first:], block, strict=True)
    cells = cells.reshape(tensor.shape[:first] + [n for e, k in cuts for n in (e // k, k)])
    axes = [*range(first), *range(first, cells.ndim, 2), *range(first + 1, cells.ndim, 2)]
    order = [*(order or range(rank)), *range(rank, cells.ndim)]
    nodes = [cells.transpose(axes).transpose(order)]

    def vector(values):
        table = schema.Int32VectorT()
        table.values = values
        return schema.SparseIndexVector.Int32Vector, table

    tensor.sparsity = schema.SparsityParametersT()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = order, list(range(first, rank))
    tensor.sparsity.dimMetadata = []
    for depth, extent in enumerate(nodes[0].shape):
        level = schema.DimensionMetadataT()
        is_dense = depth - rank not in compressed
        kept = [[i for i in range(extent) if is_dense or node[i].any()] for node in nodes]
        if is_dense:
            level.denseSize = extent
        else:
            level.format = schema.DimensionType.SPARSE_CSR
            segments = np.cumsum([0, *map(len, kept)]).tolist()
            level.arraySegmentsType, level.arraySegments = vector(segments)
            level.arrayIndicesType, level.arrayIndices = vector([i for row in kept for i in row])
        nodes = [node[i] for node, row in zip(nodes, kept, strict=True) for i in row]
        tensor.sparsity.dimMetadata.append(level)
    buffer.data = np.array(nodes, cells.dtype).view(np.uint8)
    return index
