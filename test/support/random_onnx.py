"""Seeded random ONNX graphs, rich in the patterns that the conversion passes rewrite."""

import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OPSET = 21


class RandomGraph:
    """Every value is a small float tensor, and stays finite."""

    def __init__(self, seed, parent=None):
        self.rng = parent.rng if parent else np.random.default_rng(seed)
        self.root = parent.root if parent else self
        self.shapes = dict(parent.shapes) if parent else {}
        self.nodes = []
        self.initializers = []
        self.count = 0

    def choose(self, items):
        return items[self.rng.integers(len(items))]

    def flip(self):
        return bool(self.rng.integers(2))

    def name(self):
        self.root.count += 1
        return f"v{self.root.count}"

    def constant(self, array, dtype=None):
        name = self.name()
        self.root.initializers.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def ints(self, values):
        return self.constant(values, np.int64)

    def node(self, op, operands, shape=None, **attributes):
        """A result with a shape may be read by later steps."""
        name = self.name()
        self.nodes.append(helper.make_node(op, operands, [name], **attributes))
        if shape is not None:
            self.shapes[name] = [int(extent) for extent in shape]
        return name

    def axis(self, shape):
        return int(self.rng.integers(-len(shape), len(shape)))

    def some_axes(self, shape):
        count = self.rng.integers(1, len(shape) + 1)
        return [int(axis) for axis in self.rng.permutation(len(shape))[:count]]

    def quantizer(self, shape, dtype):
        """The parameters and attributes of a QuantizeLinear or DequantizeLinear."""
        if not shape or self.flip():
            point = self.choose([np.iinfo(dtype).min, 3])
            return [self.constant(0.125, np.float32), self.constant(point, dtype)], {}
        axis = self.axis(shape)
        scales = 2.0 ** self.rng.integers(-5, -2, shape[axis])
        points = self.rng.integers(0, 9, shape[axis])
        return [self.constant(scales, np.float32), self.constant(points, dtype)], {"axis": axis}

    def weight(self, shape):
        """A constant as floats, as halves or as quantised integers."""
        form = self.rng.integers(3)
        if form == 2:
            parameters, attributes = self.quantizer(shape, np.int8)
            stored = self.constant(self.rng.integers(-9, 9, shape), np.int8)
            return self.node("DequantizeLinear", [stored, *parameters], **attributes)
        values = self.rng.integers(-8, 9, shape) / 8
        if form == 1:
            return self.node("Cast", [self.constant(values, np.float16)], to=TensorProto.FLOAT)
        return self.constant(values, np.float32)

    def partner(self, shape):
        """Another value of this shape, by way of a transpose if need be."""
        name = self.choose([n for n, s in self.shapes.items() if sorted(s) == sorted(shape)])
        left = list(enumerate(self.shapes[name]))
        order = [left.pop([e for _, e in left].index(extent))[0] for extent in shape]
        return name if order == sorted(order) else self.node("Transpose", [name], perm=order)

    # Steps. Each reads x, and may decline by adding nothing.

    def step_transpose(self, x, shape):
        order = [int(axis) for axis in self.rng.permutation(len(shape))]
        self.node("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def step_conv(self, x, shape):
        if len(shape) != 4:
            return
        n, h, w, c = shape
        x = self.node("Transpose", [x], perm=[0, 3, 1, 2])
        if self.flip():
            x = self.node("Pad", [x, self.ints([0, 0, 1, 0, 0, 0, 0, 1])])
            h, w = h + 1, w + 1
        depth = self.choose([1, 3, 4])
        weights = self.node("Transpose", [self.weight([depth, 2, 1, c])], perm=[0, 3, 1, 2])
        y = self.node("Conv", [x, weights], pads=[1, 0, 0, 0])
        self.node("Transpose", [y], [n, h, w, depth], perm=[0, 2, 3, 1])

    def step_unary(self, x, shape):
        self.node(self.choose(["Relu", "Neg", "Abs", "Identity"]), [x], shape)

    def step_binary(self, x, shape):
        tail = [self.choose([e, e, 1]) for e in shape[self.rng.integers(len(shape) + 1) :]]
        other = self.partner(shape) if self.flip() else self.weight(tail)
        operands = [x, other] if self.flip() else [other, x]
        self.node(self.choose(["Add", "Sub", "Max", "Min"]), operands, shape)

    def step_where(self, x, shape):
        other = self.partner(shape)
        self.node("Where", [self.node("Less", [x, self.weight(shape[-1:])]), x, other], shape)

    def step_quantize(self, x, shape):
        parameters, attributes = self.quantizer(shape, self.choose([np.int8, np.uint8, np.int16]))
        for _ in range(self.choose([1, 2])):
            stored = self.node("QuantizeLinear", [x, *parameters], **attributes)
            x = self.node("DequantizeLinear", [stored, *parameters], shape, **attributes)

    def step_cast(self, x, shape):
        middle = self.choose([TensorProto.DOUBLE, TensorProto.INT32, TensorProto.FLOAT])
        back = self.node("Cast", [self.node("Cast", [x], to=middle)], to=TensorProto.FLOAT)
        # ONNX Runtime drops a needless Cast even when a subgraph reads its result.
        self.node("Identity", [back], shape)

    def step_concat(self, x, shape):
        axis = self.axis(shape)
        result = list(shape)
        result[axis] *= 2
        other = self.partner(shape) if self.flip() else self.weight(shape)
        self.node("Concat", [x, other], result, axis=axis)

    def step_split(self, x, shape):
        axis = self.axis(shape)
        if shape[axis] < 2:
            return
        names = [self.name(), self.name()]
        self.nodes.append(helper.make_node("Split", [x], names, axis=axis, num_outputs=2))
        for name, extent in zip(names, [(shape[axis] + 1) // 2, shape[axis] // 2], strict=True):
            self.shapes[name] = list(shape)
            self.shapes[name][axis] = extent

    def step_slice(self, x, shape):
        axes = self.some_axes(shape)
        steps = [self.choose([1, 1, 2, -1]) for _ in axes]
        starts = [int(self.rng.integers(-shape[axis], shape[axis])) for axis in axes]
        ends = [99 if step > 0 else -99 for step in steps]
        result = list(shape)
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
            result[axis] = len(range(shape[axis])[start:end:step])
        self.node("Slice", [x, *map(self.ints, [starts, ends, axes, steps])], result)

    def step_pad(self, x, shape):
        axes = self.some_axes(shape) if self.flip() else list(range(len(shape)))
        pads = self.rng.integers(0, 2, (2, len(axes)))
        result = np.array(shape)
        result[axes] += pads.sum(0)
        named = [] if axes == list(range(len(shape))) else ["", self.ints(axes)]
        mode = self.choose(["constant", "edge"])
        self.node("Pad", [x, self.ints(pads.ravel()), *named], result, mode=mode)

    def step_tile(self, x, shape):
        repeats = self.rng.integers(1, 3, len(shape))
        self.node("Tile", [x, self.ints(repeats)], repeats * shape)

    def step_resize(self, x, shape):
        if len(shape) == 4:
            scales = np.array(self.choose([[1, 2, 2, 1], [1, 1, 2, 2]]))
            self.node("Resize", [x, "", self.constant(scales, np.float32)], scales * shape)

    def step_reduce(self, x, shape):
        axes, keeps = self.some_axes(shape), self.flip()
        result = [1 if a in axes else e for a, e in enumerate(shape) if keeps or a not in axes]
        op = self.choose(["ReduceMax", "ReduceMin", "ReduceSum"])
        self.node(op, [x, self.ints(axes)], result, keepdims=int(keeps))

    def step_along_axis(self, x, shape):
        axis = self.axis(shape)
        if self.flip():
            self.node("CumSum", [x, self.ints(axis)], shape)
        else:
            self.node("Hardmax", [x], shape, axis=axis)

    def step_argmax(self, x, shape):
        axis, keeps = self.axis(shape), self.flip()
        result = np.zeros(shape).argmax(axis, keepdims=keeps).shape
        indices = self.node("ArgMax", [x], axis=axis, keepdims=int(keeps))
        self.node("Cast", [indices], result, to=TensorProto.FLOAT)

    def step_gather(self, x, shape):
        axis = self.axis(shape)
        indices = self.rng.integers(-shape[axis], shape[axis], self.choose([(), (3,), (1, 2)]))
        result = np.zeros(shape).take(indices, axis).shape
        self.node("Gather", [x, self.ints(indices)], result, axis=axis)

    def step_squeeze(self, x, shape):
        if 1 in shape and self.flip():
            axis = shape.index(1)
            self.node("Squeeze", [x, self.ints([axis])], shape[:axis] + shape[axis + 1 :])
        else:
            axis = int(self.rng.integers(len(shape) + 1))
            self.node("Unsqueeze", [x, self.ints([axis])], [*shape[:axis], 1, *shape[axis:]])

    def step_reshape(self, x, shape):
        axis = int(self.rng.integers(len(shape)))
        if shape[axis] % 2 == 0 and self.flip():
            parts, rest = [2, shape[axis] // 2], shape[axis + 1 :]
        else:
            parts, rest = [math.prod(shape[axis : axis + 2])], shape[axis + 2 :]
        target = self.ints([*[0] * axis, *parts[:-1], -1, *rest])
        if self.flip():
            leading = self.node("Shape", [x], end=axis)
            target = self.node("Concat", [leading, self.ints([*parts[:-1], -1, *rest])], axis=0)
        self.node("Reshape", [x, target], [*shape[:axis], *parts, *rest])

    def step_weight(self, x, shape):
        """Lets the other steps work on a constant too, at times a large one."""
        shape = self.choose([shape, [6, 5, 7, 8]])
        self.node("Identity", [self.weight(shape)], shape)

    def body(self, x, shape, inputs=(), flags=()):
        """A graph that gives `x`, plus a number that random steps compute."""
        inner = RandomGraph(None, parent=self)
        inner.shapes[x] = shape
        inner.grow(4)
        total = inner.node("ReduceMax", [list(inner.shapes)[-1]], keepdims=0)
        flags = [inner.node("Identity", [flag]) for flag in flags]
        outputs = [helper.make_tensor_value_info(f, TensorProto.BOOL, []) for f in flags]
        outputs.append(describe(inner.node("Add", [x, total]), shape))
        return helper.make_graph(inner.nodes, self.name(), inputs, outputs)

    def step_if(self, x, shape):
        total = self.node("ReduceSum", [x], keepdims=0) if self.flip() else self.weight([])
        test = self.node("Less", [total, self.weight([])])
        branches = {name: self.body(x, shape) for name in ("then_branch", "else_branch")}
        self.node("If", [test], shape, **branches)

    def step_loop(self, x, shape):
        counter, flag, carried = self.name(), self.name(), self.name()
        inputs = [
            helper.make_tensor_value_info(counter, TensorProto.INT64, []),
            helper.make_tensor_value_info(flag, TensorProto.BOOL, []),
            describe(carried, shape),
        ]
        body = self.body(carried, shape, inputs, [flag])
        self.node("Loop", [self.ints(2), self.constant(True), x], shape, body=body)

    def grow(self, count):
        steps = [name for name in dir(self) if name.startswith("step_")]
        if self.root is not self:
            steps = [name for name in steps if name not in ("step_if", "step_loop")]
        steps += ["step_transpose", "step_conv", "step_binary"] * 4
        for _ in range(count):
            usable = [n for n, s in self.shapes.items() if 0 < len(s) < 6 and math.prod(s) < 2000]
            x = self.choose(usable[-2:] if self.rng.random() < 0.8 else usable)
            getattr(self, self.choose(steps))(x, self.shapes[x])


def describe(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * len(shape))


def random_model(seed, size=24):
    """A model and inputs for it. Its numbers are short binary fractions, so sums are exact."""
    graph = RandomGraph(seed)
    shape = [graph.choose([1, 2]), *(graph.choose([1, 2, 3, 4, 4]) for _ in range(3))]
    graph.shapes["x"] = shape
    graph.grow(size)
    read = {operand for node in graph.nodes for operand in node.input}
    names = [name for name in graph.shapes if name not in read or graph.rng.random() < 0.05]
    declared = graph.choose([shape, shape, ["N", *shape[1:]], ["N", "H", "W", shape[3]]])
    proto = helper.make_graph(
        graph.nodes,
        "random",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, declared)],
        [describe(name, graph.shapes[name]) for name in names],
        graph.initializers,
    )
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)
    return model, [(graph.rng.integers(-16, 17, shape) / 8).astype(np.float32)]
