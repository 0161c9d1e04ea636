"""Hand-built ExecuTorch programs. Each function returns the bytes of one file."""

import json
import struct

import numpy as np

from support import pte

WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)


def views():
    """The view shares its place with an earlier tenant too, which is the wrong source."""
    m = pte.Method()
    x = m.input([2, 3])
    first = m.call("neg.out", x, m.tensor([2, 3]))
    second = m.call("relu.out", first, m.tensor([2, 3]))
    third = m.call("exp.out", second, m.tensor([2, 3], at=first))
    m.emit("FreeCall", value_index=second.index)
    m.call("full.out", [0], 1, m.tensor([0], at=first))
    return pte.program(m.returning(m.tensor([3, 2], at=third), m.tensor([6], at=x)))


def state():
    m = pte.Method()
    total = m.constant(WEIGHTS, mutable=True)
    x = m.input([6])
    updated = m.call("add.out", m.tensor([6], at=total), x, 1, m.tensor([6]))
    m.raw_call("copy_", total, m.tensor([2, 3], at=updated), False, total)
    return pte.program(m.returning(m.call("neg.out", total, m.tensor([2, 3]))))


def branches():
    """The inner then-branch also changes a buffer."""
    m = pte.Method()
    count = m.constant(np.zeros(3, np.float32), mutable=True)
    outer, inner, x = m.input([2], "bool"), m.input([], "bool"), m.input([3])

    def unary(name):
        return lambda: m.call(name, x, m.tensor([3]))

    def counted():
        m.raw_call("copy_", count, x, False, count)
        return unary("sin.out")()

    def nested():
        return m.cond(inner, counted, unary("cos.out"), m.tensor([3]))

    return pte.program(m.returning(m.cond(outer, nested, unary("abs.out"), m.tensor([3])), count))


def loop():
    """What map becomes: the negative of each row."""
    m = pte.Method()
    x = m.input([5, 2], dynamic=True)
    rows, counter, done = m.tensor([5, 2], dynamic=True), m.value(0), m.value(False)
    count = m.raw_call("sym_size.int", x, 0, m.value(0))
    row = m.call("select_copy.int_out", x, 0, counter, m.tensor([2]))
    item = m.call("neg.out", row, m.tensor([2]))
    m.raw_call("executorch_prim::et_copy_index.tensor", rows, item, counter)
    m.raw_call("executorch_prim::add.Scalar", counter, 1, counter)
    m.raw_call("executorch_prim::eq.Scalar", counter, count, done)
    m.jump_unless(done, 1)
    m.raw_call("executorch_prim::sub.Scalar", counter, count, counter)
    return pte.program(m.returning(rows))


def computed_sizes():
    m = pte.Method()
    x = m.input([4, 6], dynamic=True)
    count = m.raw_call("sym_numel", x, m.value(99))
    half = m.raw_call("executorch_prim::floordiv.Scalar", count, 2, m.value(99))
    pairs = m.tensor([12, 2], at=x, dynamic=True)
    m.raw_call("executorch_prim::et_view.default", x, [half, 2], pairs)
    return pte.program(m.returning(pairs, half))


def methods():
    constant = pte.Method("get_name").returning("tiny", 2.5)
    m = pte.Method()
    x = m.input([1, 2, 1, 3])
    m.inputs.append(m.value(7))
    weights = m.constant(WEIGHTS.reshape(1, 2, 1, 3), order=[0, 2, 3, 1])
    y = m.call("add.out", x, weights, m.inputs[1], m.tensor([1, 2, 1, 3]))
    return pte.program(constant, m.returning(y))


def vendor_kernel():
    m = pte.Method()
    x = m.input([4], "int8")
    outs = [m.tensor([4], "int8"), m.tensor([1])]
    m.raw_call("vendor::mix.out", x, None, [x, x], [1, 2], [True], 0.5, *outs, outs)
    return pte.program(m.returning(*outs))


def external():
    m = pte.Method()
    y = m.call("mul.out", m.input([2, 3]), m.constant(WEIGHTS, key="w"), m.tensor([2, 3]))
    return pte.program(m.returning(y))


def delegated(backend, payload, shapes, outputs, *, named=None, **specs):
    m = pte.Method()
    inputs = [m.input(shape) for shape in shapes]
    results = [m.tensor(*output) for output in outputs]
    m.delegate(backend, payload, *inputs, *results, **specs)
    return pte.program(m.returning(*results), named=named)


def xnnpack():
    """clamp((second - first) @ w', 0, 6), with 4-bit rows of odd length in the named data."""
    g = pte.Xnnpack()
    second, first = g.value([1, 3], input=1), g.value([1, 3], input=0)
    difference, y = g.value([1, 3]), g.value([1, 2], output=2)
    quant = ("PerChannelQuant", {"scale": [0.5, 2.0], "channel_dim": 0})
    weights = g.value([2, 3], "qcint4", data="w", quant=quant)
    g.node("Subtract", input1_id=second, input2_id=first, output_id=difference)
    ids = {"input1_id": difference, "filter_id": weights, "bias_id": 2**32 - 1, "output_id": y}
    g.node("FullyConnected", clamp=(0, 6), **ids)
    named = {"w": bytes([0xA9, 0x0B, 0x87, 0x0C])}
    return delegated("XnnpackBackend", g.payload(), [[1, 3]] * 2, [([1, 2],)], named=named)


def xnnpack_argmax_pool():
    g = pte.Xnnpack()
    x, values = g.value([1, 4, 6, 2], input=0), g.value([1, 2, 2, 2], output=1)
    indices = g.value([1, 2, 2, 2], "int32", output=2)
    ids = {"input_id": x, "output_value_id": values, "output_index_id": indices}
    g.node("ArgMaxPooling2d", pooling_height=2, pooling_width=3, **ids)
    outputs = [([1, 2, 2, 2],), ([1, 2, 2, 2], "int32")]
    return delegated("XnnpackBackend", g.payload(), [[1, 4, 6, 2]], outputs)


def xnnpack_attention():
    g = pte.Xnnpack()
    shapes = {"query": [1, 2, 3, 4], "key": [1, 2, 5, 4], "value": [1, 2, 5, 4], "mask": [3, 5]}
    ids = {f"{n}_id": g.value(s, input=p) for p, (n, s) in enumerate(shapes.items())}
    ids["scale_id"] = g.value([4], data=np.full(4, 0.5, np.float32).tobytes())
    g.node("ScaledDotProductAttention", output_id=g.value([1, 2, 3, 4], output=4), **ids)
    return delegated("XnnpackBackend", g.payload(), shapes.values(), [([1, 2, 3, 4],)])


def vulkan():
    """cat([x, x + 2 * w]), with w narrowed to f16."""

    def tensor(dims, constant=-1):
        staging = "FLOAT32" if constant < 0 else "FLOAT16"
        fields = {"datatype": "FLOAT16", "staging_datatype": staging, "constant_id": constant}
        return "VkTensor", {"dims": dims, **fields}

    values = [tensor([2, 3]), tensor([2, 3], 0), tensor([2, 3]), ("Double", {"double_val": 2})]
    values += [tensor([2, 3]), ("ValueList", {"items": [0, 4]}), ("Bool", {}), tensor([4, 3])]
    calls = {"et_vk.prepack.default": [1, 2], "aten.add.Tensor": [0, 2, 3, 4]}
    calls["aten.cat.default"] = [5, 6, 7]
    root = {
        "values": [{"value_type": kind, "value": fields} for kind, fields in values],
        "chain": [{"name": name, "args": args} for name, args in calls.items()],
        "input_ids": [0],
        "output_ids": [7],
        "constants": [{"offset": 0, "length": 12}],
    }
    graph = pte.flatbuffer("vulkan.fbs", root)
    payload = pte.graph_payload(b"VH00", graph, WEIGHTS.astype(np.float16).tobytes())
    return delegated("VulkanBackend", payload, [[2, 3]], [([4, 3],)])


def ethos_u():
    interface = struct.pack("<10i", 1, 1, 1, 1, 1, 2, 2, 4, 16, 1)
    blocks = {"vela_bin_stream": b"", "cmd_data": b"abc", "scratch_size": struct.pack("<I", 144)}
    blocks |= {"inputs": interface, "outputs": interface, "vela_end_stream": b""}
    payload = b"".join(
        struct.pack("<16sI12x", name.encode(), len(data)) + pte.aligned(data)
        for name, data in blocks.items()
    )
    return delegated("EthosUBackend", payload, [[2, 2]], [([2, 2],)], target=b"ethos-u55-128")


def opaque():
    """The second input is a view, and the output reuses the place of a dead tensor."""
    m = pte.Method()
    x = m.input([4])
    dead = m.call("neg.out", x, m.tensor([4]))
    live = m.call("abs.out", dead, m.tensor([4]))
    args = x, m.tensor([2, 2], at=live), m.tensor([4], at=dead)
    return pte.program(m.returning(m.delegate("QnnBackend", b"closed", *args, spec=b"\0\xff")))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protobuf from (number, value) pairs."""

    encoded = b""
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        is_number = isinstance(value, int)
        encoded += varint(number << 3 | 2 * (not is_number))
        encoded += varint(value) if is_number else varint(len(data)) + data
    return encoded


def package(model, weights=b""):
    regions = {"model.mlmodel": (0, len(model)), "weight.bin": (len(model), len(weights))}
    nodes = [{"name": n, "dataRegion": {"offset": o, "size": s}} for n, (o, s) in regions.items()]
    payload = model + weights + json.dumps({"nodes": nodes}).encode()[::-1]
    return delegated("CoreMLBackend", payload, [[2]], [([2],)])


def coreml_program():
    pair = message((1, message((1, 11), (2, 1), (3, message((1, message((1, 2))))))))

    def named(name):
        return message((1, name), (2, pair))

    def argument(key, binding):
        return 2, message((1, key), (2, message((1, message(binding)))))

    blob = message((2, pair), (5, message((2, 0))))
    constant = message((1, "const"), (3, named("w")), (5, message((1, "val"), (2, blob))))
    add = message((1, "add"), argument("x", (1, "x")), argument("y", (1, "w")), (3, named("sum")))
    block = message((2, "sum"), (3, constant), (3, add))
    function = message((1, named("x")), (2, "CoreML6"), (3, message((1, "CoreML6"), (2, block))))
    weights = struct.pack("<IIQQff", 0xDEADBEEF, 2, 8, 24, 1.5, -2)
    return package(message((502, message((2, message((1, "main"), (2, function)))))), weights)


def coreml_network():
    layer = message((1, "act"), (2, "x"), (3, "y"), (130, b""))
    description = message((1, message((1, "x"))), (10, message((1, "y"))))
    return package(message((2, description), (500, message((1, layer)))))


PROGRAMS = [
    *(views, state, branches, loop, computed_sizes, methods, vendor_kernel, external),
    *(xnnpack, xnnpack_argmax_pool, xnnpack_attention, vulkan),
    *(ethos_u, opaque, coreml_program, coreml_network),
]
