"""Prints textual IR of a given kind and size."""

import sys

LAST, FIRST = "{perm = [0, 2, 3, 1]}", "{perm = [0, 3, 1, 2]}"


def chain(size):
    """Residual blocks whose sums are channels-last."""
    yield f"%v0 = onnx.Transpose(%x) {LAST}"
    for i in range(size):
        yield f"%a{i} = onnx.Transpose(%v{i}) {FIRST}"
        yield f"%b{i} = onnx.MaxPool(%a{i}) {{kernel_shape = [1, 1]}}"
        yield f"%c{i} = onnx.Transpose(%b{i}) {LAST}"
        yield f"%v{i + 1} = onnx.Add(%v{i}, %c{i})"
    yield f"%y = onnx.Transpose(%v{size}) {FIRST}"


def fan(size):
    """One value with many readers, and one node with many operands."""
    for i in range(size):
        yield f"%a{i} = onnx.LeakyRelu(%x) {{alpha = {i}.5}}"
        yield f"%b{i} = onnx.Transpose(%a{i}) {LAST}"
    yield f"%y = onnx.Concat({', '.join(f'%b{i}' for i in range(size))}) {{axis = 3}}"


def weight(size):
    """Reshapes that no strides can express, between transposes."""
    yield "%shape = const i64[2] [35, 64]"
    yield "%v0 = const f32[35,64] splat(1.0)"
    for i in range(size):
        yield f"%a{i} = onnx.Transpose(%v{i})"
        yield f"%v{i + 1} = onnx.Reshape(%a{i}, %shape)"
    yield f"%y = onnx.Neg(%v{size})"


print('model onnx opset("" = 21) { graph @main(%x: f32[1,3,4,5]) -> (%y) {')
print("\n".join({"chain": chain, "fan": fan, "weight": weight}[sys.argv[1]](int(sys.argv[2]))))
print("} }")
