"""Builds small ExecuTorch files instruction by instruction, without PyTorch."""

import json
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SCHEMAS = Path(__file__).parents[2] / "schemas/executorch"
SCALAR_TYPES = {
    "uint8": 0,
    "int8": 1,
    "int16": 2,
    "int32": 3,
    "int64": 4,
    "float16": 5,
    "float32": 6,
    "float64": 7,
    "complex64": 9,
    "bool": 11,
}


def flatbuffer(schema, root, root_type=None):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "root.json")
        source.write_text(json.dumps(root).replace("Infinity", "inf"))
        choice = ["--root-type", root_type] if root_type else []
        command = ["flatc", "-b", "--no-warnings", *choice, "-o", folder, SCHEMAS / schema, source]
        subprocess.run(command, check=True)
        return Path(folder, "root.bin").read_bytes()


def aligned(data, to=16):
    return data + bytes(-len(data) % to)


def with_header(buffer, size, header, segments):
    """Inserts header(segment base) after the identifier, and appends the segments."""
    buffer = aligned(buffer)
    root = struct.pack("<I", struct.unpack_from("<I", buffer)[0] + size)
    inserted = header(len(buffer) + size).ljust(size, b"\0")
    return root + buffer[4:8] + inserted + buffer[8:] + b"".join(map(aligned, segments))


def segment_table(segments):
    offsets = np.cumsum([0, *(len(aligned(data)) for data in segments)])
    return [{"offset": int(offsets[i]), "size": len(data)} for i, data in enumerate(segments)]


@dataclass(frozen=True)
class Slot:
    index: int


@dataclass
class Method:
    name: str = "forward"
    values: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    instructions: list = field(default_factory=list)
    operators: list = field(default_factory=list)
    #: (backend, payload, compile specs)
    delegates: list = field(default_factory=list)
    #: (tensor table, bytes)
    stored: list = field(default_factory=list)
    arena: int = 0

    def add(self, kind, **fields):
        self.values.append({"val_type": kind, "val": fields})
        return Slot(len(self.values) - 1)

    def tensor(self, shape, dtype="float32", *, at=None, planned=True, dynamic=False, order=None):
        """A tensor at a new offset, at the offset `at`, or where the Slot `at` is."""
        table = {
            "scalar_type": SCALAR_TYPES[np.dtype(dtype).name],
            "sizes": list(shape),
            "dim_order": list(order or range(len(shape))),
            "shape_dynamism": "DYNAMIC_BOUND" if dynamic else "STATIC",
        }
        if isinstance(at, Slot):
            at = self.values[at.index]["val"]["allocation_info"]["memory_offset_low"]
        if planned:
            offset = self.arena if at is None else at
            table["allocation_info"] = {"memory_id": 1, "memory_offset_low": offset}
            size = int(np.prod(shape)) * np.dtype(dtype).itemsize
            self.arena = max(self.arena, offset + size + -size % 16)
        return self.add("Tensor", **table)

    def input(self, *args, **options):
        self.inputs.append(self.tensor(*args, **options))
        return self.inputs[-1]

    def constant(self, array, *, mutable=False, key=None, order=None):
        """Stored in the program, or under `key` in a data file."""
        slot = self.tensor(array.shape, array.dtype, planned=mutable, order=order)
        table = self.values[slot.index]["val"]
        if key:
            table["extra_tensor_info"] = {"fully_qualified_name": key, "location": "EXTERNAL"}
        else:
            self.stored.append((table, array.transpose(order or range(array.ndim)).tobytes()))
        return slot

    def value(self, item):
        """The Slot for a Python value. A tuple is a list of tensors that may be None."""
        if isinstance(item, Slot):
            return item
        if item is None:
            return self.add("Null")
        for kind, python in {"Bool": bool, "Int": int, "Double": float, "String": str}.items():
            if isinstance(item, python):
                return self.add(kind, **{f"{kind.lower()}_val": item})
        if isinstance(item, tuple):
            return self.add("OptionalTensorList", items=[s.index if s else -1 for s in item])
        if item and isinstance(item[0], bool | float):
            return self.add("BoolList" if isinstance(item[0], bool) else "DoubleList", items=item)
        slots = [self.value(entry).index for entry in item]
        is_tensors = slots and self.values[slots[0]]["val_type"] == "Tensor"
        return self.add("TensorList" if is_tensors else "IntList", items=slots)

    def emit(self, kind, **fields):
        self.instructions.append({"instr_args_type": kind, "instr_args": fields})
        return fields

    def raw_call(self, name, *args):
        base, _, overload = (name if "::" in name else f"aten::{name}").partition(".")
        operator = {"name": base, "overload": overload}
        if operator not in self.operators:
            self.operators.append(operator)
        slots = [self.value(arg).index for arg in args]
        self.emit("KernelCall", op_index=self.operators.index(operator), args=slots)
        return args[-1]

    def call(self, name, *args):
        """Calls a kernel whose last argument is its only out-argument."""
        return self.raw_call(name, *args, args[-1])

    def move(self, source, target):
        self.emit("MoveCall", move_from=source.index, move_to=target.index)

    def jump_unless(self, condition, destination=0):
        index = self.value(condition).index
        return self.emit(
            "JumpFalseCall", cond_value_index=index, destination_instruction=destination
        )

    def cond(self, condition, then, otherwise, result):
        """Each branch is a function that returns the Slot to be moved to `result`."""
        to_else = self.jump_unless(condition)
        self.move(then(), result)
        to_end = self.jump_unless(False)
        to_else["destination_instruction"] = len(self.instructions)
        self.move(otherwise(), result)
        to_end["destination_instruction"] = len(self.instructions)
        return result

    def delegate(self, backend, payload, *args, **specs):
        self.delegates.append((backend, payload, specs))
        slots = [arg.index for arg in args]
        self.emit("DelegateCall", delegate_index=len(self.delegates) - 1, args=slots)
        return args[-1]

    def returning(self, *outputs):
        self.outputs = [self.value(output) for output in outputs]
        return self


def program(*methods, named=None):
    # Constants and initial values share segment 0, where index 0 stands for none.
    segments, offsets, plans = [bytearray()], [0], []
    for method in methods:
        for table, data in method.stored:
            table["data_buffer_idx"] = len(offsets)
            offsets.append(len(segments[0]))
            segments[0] += aligned(data)
        delegates = []
        for backend, payload, specs in method.delegates:
            delegates.append(
                {
                    "id": backend,
                    "processed": {"location": "SEGMENT", "index": len(segments)},
                    "compile_specs": [{"key": k, "value": list(v)} for k, v in specs.items()],
                }
            )
            segments.append(payload)
        plans.append(
            {
                "name": method.name,
                "values": method.values,
                "inputs": [slot.index for slot in method.inputs],
                "outputs": [slot.index for slot in method.outputs],
                "chains": [{"inputs": [], "outputs": [], "instructions": method.instructions}],
                "operators": method.operators,
                "delegates": delegates,
                "non_const_buffer_sizes": [0, max(method.arena, 16)],
            }
        )
    keys = [{"key": key, "segment_index": len(segments) + i} for i, key in enumerate(named or {})]
    segments += (named or {}).values()
    table = {"segment_index": 0, "offsets": offsets}
    root = {
        "execution_plan": plans,
        "segments": segment_table(segments),
        "constant_segment": table,
        "mutable_data_segments": [table],
        "named_data": keys,
    }

    def header(base):
        return struct.pack("<4sIQQ", b"eh00", 24, base, base)

    return with_header(flatbuffer("program.fbs", root), 32, header, segments)


def bundle(pte):
    suites = [{"method_name": "forward", "test_cases": [{}, {}]}]
    return flatbuffer("bundle.fbs", {"method_test_suites": suites, "program": list(pte)})


def data_file(arrays, *, old=False):
    segments = [array.tobytes() for array in arrays.values()]
    root = {"segments": segment_table(segments)}
    for index, (key, array) in enumerate(arrays.items()):
        layout = {"scalar_type": SCALAR_TYPES[array.dtype.name], "sizes": array.shape}
        if old:
            entry = {"fully_qualified_name": key, **layout}
            root["tensor_alignment"] = 16
        else:
            entry = {"key": key, "tensor_layout": layout}
        root.setdefault("tensors" if old else "named_data", []).append(
            {**entry, "segment_index": index}
        )

    def header(base):
        return struct.pack("<4sIQQQQ", b"FH01", 40, 56, base - 56, base, sum(map(len, segments)))

    buffer = flatbuffer("data.fbs", root, "mg.ptd.OldFlatTensor" if old else None)
    return with_header(buffer, 48, header, segments)


def graph_payload(magic, graph, constants=b""):
    """The 30-byte header of XNNPACK and Vulkan, then the two parts."""
    graph = aligned(graph)
    header = struct.pack("<4x4sHIIIQ", magic, 30, 32, len(graph), 32 + len(graph), len(constants))
    return aligned(header) + graph + constants


@dataclass
class Xnnpack:
    values: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    entries: list = field(default_factory=lambda: [{}])
    constants: bytes = b""

    def store(self, data):
        """Bytes, or the key of named data. Returns the index of the constant."""
        if isinstance(data, str):
            self.entries.append({"offset": 2**64 - 1, "named_key": data})
        else:
            self.entries.append({"offset": len(self.constants), "size": len(data)})
            self.constants += aligned(data, 64)
        return len(self.entries) - 1

    def value(self, dims, datatype="fp32", *, data=None, input=None, output=None, quant=None):
        """`input` and `output` are positions among the call's arguments. Returns the id."""
        position = next((p for p in (input, output) if p is not None), 2**32 - 1)
        tensor = {
            "datatype": datatype,
            "num_dims": len(dims),
            "dims": list(dims),
            "constant_buffer_idx": 0 if data is None else self.store(data),
            "external_id": position,
            "flags": (input is not None) + 2 * (output is not None),
            "id_out": len(self.values),
        }
        if quant:
            kind, parameters = quant
            tensor = {"tensor_value": tensor, "quant_params_type": kind, "quant_params": parameters}
        kind = "QuantizedTensorValue" if quant else "TensorValue"
        self.values.append({"xvalue_union_type": kind, "xvalue_union": tensor})
        return len(self.values) - 1

    def node(self, kind, clamp=None, **fields):
        self.nodes.append({"xnode_union_type": f"XNN{kind}", "xnode_union": fields})
        if clamp:
            self.nodes[-1]["output_min_max"] = {"output_min": clamp[0], "output_max": clamp[1]}

    def payload(self):
        root = {"xnodes": self.nodes, "xvalues": self.values, "constant_data": self.entries}
        tensors = [v["xvalue_union"].get("tensor_value", v["xvalue_union"]) for v in self.values]
        root["num_externs"] = sum(tensor["flags"] != 0 for tensor in tensors)
        return graph_payload(b"XH00", flatbuffer("xnnpack.fbs", root), self.constants)
