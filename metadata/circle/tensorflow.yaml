# Custom operators: those of TensorFlow that Circle files carry, MediaPipe's, and compiled programs.
dialect: custom
anchors:
  - &floats [f16, bf16, f32, f64]
  - &reals [f16, bf16, f32, f64, i8, u8, i16]
  - &numbers [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64]
  - &indices [i16, i32, i64]
  - &cells [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, string,
           complex64, complex128, mxfp4, mxint8]
operators:
  # TensorFlow. Attributes that only repeat an element type are ignored.
  - name: AddV2
    operands: ["x:T", "y:T"]
    results: ["z:T"]
    types: {T: *numbers}
    attributes: {T: any}
    ignore: [T]
    traits: [open_attributes]
    decode: decodeAdd
  - name: Erf
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *floats}
    attributes: {T: any}
    ignore: [T]
    traits: [open_attributes]
    same_as: onnx.Erf
  - name: BroadcastTo
    operands: ["input:T", "shape:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    attributes: {T: any, Tidx: any}
    ignore: [T, Tidx]
    traits: [open_attributes]
    decode: decodeBroadcastTo
  - name: BatchMatMulV2
    operands: [x, y]
    results: [output]
    attributes: {T: any,
      adj_x: {kind: bool, default: false},
      adj_y: {kind: bool, default: false},
      grad_x: {kind: bool, default: false},
      grad_y: {kind: bool, default: false}}
    ignore: [T, grad_x, grad_y]
    traits: [open_attributes]
    decode: decodeBatchMatMul
  - name: MatMul
    operands: [x, y]
    results: [output]
    attributes: {T: any,
      transpose_a: {kind: bool, default: false},
      transpose_b: {kind: bool, default: false},
      grad_a: {kind: bool, default: false},
      grad_b: {kind: bool, default: false}}
    ignore: [T, grad_a, grad_b]
    traits: [open_attributes]
    decode: decodeTensorFlowMatMul
  - name: SplitV
    operands: ["input:T", "size_splits:I", "axis:J"]
    results: ["outputs+:T"]
    types: {T: *cells, I: *indices, J: *indices}
    attributes: {T: any, Tlen: any, num_split: any}
    ignore: [T, Tlen, num_split]
    traits: [open_attributes]
    decode: decodeSplitV
  - name: MaxPoolWithArgmax
    operands: ["input:T"]
    results: ["output:T", "argmax:I"]
    types: {T: *reals, I: *indices}
    attributes: {T: any, Targmax: any, ksize: ints, strides: ints, padding: string,
      include_batch_in_index: {kind: bool, default: false}}
    ignore: [T, Targmax]
    traits: [open_attributes]
    decode: decodeMaxPoolWithArgmax

  # MediaPipe.
  - name: Convolution2DTransposeBias
    operands: ["input:T", "filter:T", "bias:T"]
    results: ["output:T"]
    types: {T: *floats}
    attributes:
      padding: {kind: enum, choices: [SAME, VALID], required: true}
      stride_w: {kind: int, required: true}
      stride_h: {kind: int, required: true}
    decode: decodeTransposeConvBias

  # Compiled programs.
  - name: edgetpu-custom-op
    operands: ["inputs*"]
    results: ["outputs*"]
    attributes: {custom_options: tensor}
    unsupported: it is a program compiled for the Edge TPU, so convert the model that it was compiled from
  - name: ethos-u
    operands: ["inputs*"]
    results: ["outputs*"]
    attributes: {custom_options: tensor}
    unsupported: it is a program compiled for Ethos-U, so convert the model that it was compiled from
