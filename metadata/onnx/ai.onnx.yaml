dialect: onnx
operators:
  - {name: Identity, since: 1, operands: [input], results: [output]}
