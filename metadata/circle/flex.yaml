# TensorFlow operators that the Flex delegate runs, where ONNX has the same one. Their NodeDef holds
# only element types.
dialect: custom
anchors:
  - &def {node_def: any}
operators:
  - {name: FlexAcos, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Acos}
  - {name: FlexAcosh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Acosh}
  - {name: FlexAsin, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Asin}
  - {name: FlexAsinh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Asinh}
  - {name: FlexAtan, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Atan}
  - {name: FlexAtanh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Atanh}
  - {name: FlexCosh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Cosh}
  - {name: FlexErf, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Erf}
  - {name: FlexIdentity, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Identity}
  - {name: FlexInvert, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.BitwiseNot}
  - {name: FlexIsInf, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.IsInf}
  - {name: FlexIsNan, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.IsNaN}
  - {name: FlexMatrixDeterminant, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Det}
  - {name: FlexReciprocal, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Reciprocal}
  - {name: FlexRelu, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Relu}
  - {name: FlexSelu, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Selu}
  - {name: FlexSigmoid, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Sigmoid}
  - {name: FlexSinh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Sinh}
  - {name: FlexSoftplus, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Softplus}
  - {name: FlexSoftsign, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Softsign}
  - {name: FlexTan, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Tan}
  - {name: FlexTanh, operands: [x], results: [y], attributes: *def, ignore: [node_def],
     same_as: onnx.Tanh}
  - {name: FlexAddV2, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Add}
  - {name: FlexBitwiseAnd, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.BitwiseAnd}
  - {name: FlexBitwiseOr, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.BitwiseOr}
  - {name: FlexMaximum, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Max}
  - {name: FlexMinimum, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Min}
  - {name: FlexMul, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Mul}
  - {name: FlexRealDiv, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Div}
  - {name: FlexSub, operands: [x, y], results: [z], attributes: *def, ignore: [node_def],
     same_as: onnx.Sub}
