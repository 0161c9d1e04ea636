"""Writes Tengine tmfiles. A parameter block is given word by word, not by way of metadata/."""

import struct

import numpy as np

ELEMENTS = ["float32", "float16", "int8", "uint8", "int32", "int16"]
CONST, INPUT = 4, 12
VARIABLE_KIND, CONSTANT_KIND, INPUT_KIND = 1, 2, 3


class Model:
    def __init__(self, *, nhwc=False, source=3):
        self.nhwc, self.source = nhwc, source
        self.file = bytearray(12)
        self.tensors, self.nodes, self.buffers, self.inputs = [], [], [], []
        self.producers = {}

    def put(self, data):
        self.file += bytes(-len(self.file) % 4)
        offset = len(self.file)
        self.file += data
        return offset

    def record(self, *fields):
        """A list among the fields is written first, and stands for its offset."""
        words = [self.record(len(f), *f) if isinstance(f, list) else f for f in fields]
        return self.put(
            b"".join(struct.pack("<f" if isinstance(w, float) else "<i", w) for w in words)
        )

    def string(self, text):
        data = text.encode() + b"\0"
        return self.record(len(data), self.put(data))

    def tensor(self, shape, dtype, kind, quant=None, name=None):
        index = len(self.tensors)
        records = [self.record(int(zero), float(scale), 8) for scale, zero in quant or []]
        self.tensors.append(
            self.record(
                index,
                max(len(self.buffers) - 1, 0),
                0 if shape is None else list(shape),
                self.string(name or f"t{index}"),
                records or 0,
                int(self.nhwc),
                kind,
                ELEMENTS.index(np.dtype(dtype).name),
            )
        )
        return index

    def node(self, code, inputs, outputs, params=()):
        operator = self.record(1, code, self.record(*params) if params else 0)
        index = len(self.nodes)
        name = self.string(f"n{index}")
        self.nodes.append(
            self.record(index, list(inputs) or 0, list(outputs), operator, name, 0, 0)
        )
        self.producers.update(dict.fromkeys(outputs, index))

    def input(self, shape, dtype="float32", quant=None, name=None):
        tensor = self.tensor(shape, dtype, INPUT_KIND, quant, name)
        self.inputs.append(len(self.nodes))
        self.node(INPUT, [], [tensor])
        return tensor

    def const(self, array, quant=None, *, weightless=False, name=None):
        self.buffers.append(
            self.record(array.nbytes, 0 if weightless else self.put(array.tobytes()))
        )
        tensor = self.tensor(array.shape, array.dtype, CONSTANT_KIND, quant, name)
        self.node(CONST, [], [tensor])
        return tensor

    def op(self, code, inputs, *params, dtypes=("float32",), quant=None):
        """Returns the first result."""
        outputs = [self.tensor(None, dtype, VARIABLE_KIND, quant) for dtype in dtypes]
        self.node(code, inputs, outputs, params)
        return outputs[0]

    def to_bytes(self, *outputs, devices=None):
        """devices maps a device's name to the results of the nodes that it runs."""
        partitions = [
            self.record(index, 0, 0, [self.producers[t] for t in results], 0, 0, self.string(name))
            for index, (name, results) in enumerate((devices or {}).items())
        ]
        layout, listed = int(self.nhwc), [self.producers[tensor] for tensor in outputs]
        subgraph = self.record(
            0,
            layout,
            layout,
            self.inputs,
            listed,
            self.nodes,
            self.tensors,
            self.buffers,
            0,
            partitions or 0,
        )
        root = self.record(self.source, 0, self.record(2 if partitions else 1, subgraph), 0)
        self.file[:12] = struct.pack("<4HI", 2, 0, 0, 0, root)
        return bytes(self.file)

    def save(self, path, *outputs, devices=None):
        path.write_bytes(self.to_bytes(*outputs, devices=devices))
        return path
