"""Prints a model of 40 functions, each of which calls the next twice."""

print('model onnx opset("" = 21, "local" = 1) {\ngraph @main(%x: f32[N]) -> () {')
print("%y = local.F0(%x) meta {callee = @F0}\n%after = onnx.Neg(%x)\n}")
for level in range(40):
    call = f"local.F{level + 1}(%{{}}) meta {{{{callee = @F{level + 1}}}}}"
    print(f"function @F{level}(%x) -> (%z) {{")
    print(f"%y = {call.format('x')}\n%z = {call.format('y')}\n}}")
print("function @F40(%x) -> (%z) {\n%z = onnx.Relu(%x)\n}\n}")
