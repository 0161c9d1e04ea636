# Arithmetic, comparisons, activations and casts.
# Sets of types admit what any runtime has a kernel for.
dialect: tflite
fbs: circle/options.fbs
anchors:
  - &floats [f16, bf16, f32, f64]
  - &reals [f16, bf16, f32, f64, i8, u8, i16]
  - &numbers [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64]
  - &scalars [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64, complex64, complex128]
  - &integers [i8, u8, i16, u16, i32, u32]
  - &cells [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, string,
           complex64, complex128, mxfp4, mxint8]
operators:
  # Arithmetic.
  - name: ADD
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *scalars}
    options: AddOptions
    ignore: [pot_scale_int16]
    decode: decodeAdd
  - name: SUB
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *scalars}
    options: SubOptions
    ignore: [pot_scale_int16]
    decode: decodeSub
  - name: MUL
    operands: ["x:T", "y:T"]
    results: [z]
    types: {T: *scalars}
    options: MulOptions
    decode: decodeMul
  - name: DIV
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    options: DivOptions
    decode: decodeDiv
  - name: FLOOR_DIV
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeFloorDiv
  - name: FLOOR_MOD
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeFloorMod
  - {name: POW, operands: ["x:T", "y:T"], results: ["z:T"], types: {T: *numbers}, decode: decodePow}
  - name: MAXIMUM
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeMaximum
  - name: MINIMUM
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeMinimum
  - name: SQUARED_DIFFERENCE
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeSquaredDifference
  - name: ATAN2
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *floats}
    decode: decodeAtan2
  - name: BITWISE_XOR
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    decode: decodeBitwiseXor
  - name: RIGHT_SHIFT
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *integers}
    decode: decodeRightShift
  - name: ADD_N
    operands: ["inputs+:T"]
    results: ["sum:T"]
    types: {T: *numbers}
    decode: decodeAddN
  - {name: ABS, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, same_as: onnx.Abs}
  - {name: NEG, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, same_as: onnx.Neg}
  - {name: SIGN, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, same_as: onnx.Sign}
  - {name: SQUARE, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, decode: decodeSquare}
  - {name: CEIL, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Ceil}
  - {name: FLOOR, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Floor}
  - {name: ROUND, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Round}
  - {name: COS, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Cos}
  - {name: SIN, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Sin}
  - {name: EXP, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Exp}
  - {name: LOG, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Log}
  - {name: SQRT, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Sqrt}
  - {name: RSQRT, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, decode: decodeRsqrt}

  # Comparisons and logic.
  - {name: EQUAL, operands: ["x:T", "y:T"], results: [z], types: {T: *cells}, decode: decodeEqual}
  - name: NOT_EQUAL
    operands: ["x:T", "y:T"]
    results: [z]
    types: {T: *cells}
    decode: decodeNotEqual
  - {name: LESS, operands: ["x:T", "y:T"], results: [z], types: {T: *numbers}, decode: decodeLess}
  - name: LESS_EQUAL
    operands: ["x:T", "y:T"]
    results: [z]
    types: {T: *numbers}
    decode: decodeLessEqual
  - name: GREATER
    operands: ["x:T", "y:T"]
    results: [z]
    types: {T: *numbers}
    decode: decodeGreater
  - name: GREATER_EQUAL
    operands: ["x:T", "y:T"]
    results: [z]
    types: {T: *numbers}
    decode: decodeGreaterEqual
  - {name: LOGICAL_AND, operands: ["x:bool", "y:bool"], results: [z], same_as: onnx.And}
  - {name: LOGICAL_OR, operands: ["x:bool", "y:bool"], results: [z], same_as: onnx.Or}
  - {name: LOGICAL_NOT, operands: ["x:bool"], results: [y], same_as: onnx.Not}
  - name: SELECT
    operands: ["condition:bool", "x:T", "y:T"]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeSelect
  - name: SELECT_V2
    operands: ["condition:bool", "x:T", "y:T"]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeSelectV2

  # Activations.
  - {name: RELU, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, same_as: onnx.Relu}
  - {name: RELU6, operands: ["x:T"], results: ["y:T"], types: {T: *numbers}, decode: decodeRelu6}
  - name: RELU_0_TO_1
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *numbers}
    decode: decodeRelu0To1
  - name: RELU_N1_TO_1
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *numbers}
    decode: decodeReluN1To1
  - name: LEAKY_RELU
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    options: LeakyReluOptions
    same_as: onnx.LeakyRelu
  - name: PRELU
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *reals}
    decode: decodePRelu
  - {name: ELU, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Elu}
  - name: GELU
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    options: GeluOptions
    decode: decodeGelu
  - name: HARD_SWISH
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    same_as: onnx.HardSwish
  - {name: LOGISTIC, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Sigmoid}
  - {name: TANH, operands: ["x:T"], results: ["y:T"], types: {T: *reals}, same_as: onnx.Tanh}

  # Changes of type. The kernels go by the type of the result.
  - name: CAST
    operands: [input]
    results: [output]
    options: CastOptions
    ignore: [in_data_type, out_data_type]
    decode: decodeCast
  - {name: QUANTIZE, operands: [input], results: [output], decode: decodeQuantize}
  - {name: DEQUANTIZE, operands: [input], results: [output], decode: decodeDequantize}
  - name: FAKE_QUANT
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *floats}
    options: FakeQuantOptions
    decode: decodeFakeQuant
  - {name: DENSIFY, operands: [input], results: [output], decode: decodeDensify}
