# Convolutions, pools, matrix products, normalisation, reductions and resizing.
dialect: tflite
fbs: circle/options.fbs
anchors:
  - &reals [f16, bf16, f32, f64, i8, u8, i16]
  - &numbers [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64]
  - &indices [i16, i32, i64]
  - &weights [f16, bf16, f32, f64, i2, i4, u4, i8, u8, i16, ggml_q4_0, ggml_q4_1, ggml_q8_0,
             ggml_q8_1, mxfp4, mxint8]
  - &cells [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, string,
           complex64, complex128, mxfp4, mxint8]
operators:
  # Convolutions.
  - name: CONV_2D
    operands: ["input:T", "filter:W", "bias?"]
    results: [output]
    types: {T: *reals, W: *weights}
    options: Conv2DOptions
    ignore: [quantized_bias_type]
    decode: decodeConv2D
  - name: DEPTHWISE_CONV_2D
    operands: ["input:T", "filter:W", "bias?"]
    results: [output]
    types: {T: *reals, W: *weights}
    options: DepthwiseConv2DOptions
    decode: decodeDepthwiseConv2D
  - name: CONV_3D
    operands: ["input:T", "filter:W", "bias?"]
    results: [output]
    types: {T: *reals, W: *weights}
    options: Conv3DOptions
    decode: decodeConv3D
  - name: TRANSPOSE_CONV
    operands: ["output_shape:I", "filter:W", "input:T", "bias?"]
    results: [output]
    types: {T: *reals, W: *weights, I: *indices}
    options: TransposeConvOptions
    ignore: [quantized_bias_type]
    decode: decodeTransposeConv
  - name: CONV_3D_TRANSPOSE
    operands: ["output_shape:I", "filter:W", "input:T", "bias?"]
    results: [output]
    types: {T: *reals, W: *weights, I: *indices}
    options: Conv3DOptions
    decode: decodeConv3DTranspose

  # Pools.
  - name: AVERAGE_POOL_2D
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *reals}
    options: Pool2DOptions
    decode: decodeAveragePool
  - name: MAX_POOL_2D
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *reals}
    options: Pool2DOptions
    decode: decodeMaxPool
  - name: L2_POOL_2D
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *reals}
    options: Pool2DOptions
    decode: decodeL2Pool

  # Matrix products. The kernel for shuffled weights is given its scratch space as a result.
  - name: FULLY_CONNECTED
    operands: ["input:T", "weights:W", "bias?"]
    results: [output, "workspace?"]
    types: {T: *reals, W: *weights}
    options: FullyConnectedOptions
    ignore: [asymmetric_quantize_inputs, quantized_bias_type]
    decode: decodeFullyConnected
  - name: BATCH_MATMUL
    operands: [x, y]
    results: [output]
    options: BatchMatMulOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeBatchMatMul

  # Normalisation.
  - name: SOFTMAX
    operands: ["x:T"]
    results: [y]
    types: {T: *reals}
    options: SoftmaxOptions
    decode: decodeSoftmax
  - name: LOG_SOFTMAX
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    same_as: onnx.LogSoftmax
  - name: L2_NORMALIZATION
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    options: L2NormOptions
    decode: decodeL2Normalization
  - name: LOCAL_RESPONSE_NORMALIZATION
    operands: ["x:T"]
    results: ["y:T"]
    types: {T: *reals}
    options: LocalResponseNormalizationOptions
    decode: decodeLocalResponseNormalization

  # Reductions.
  - name: MEAN
    operands: ["input:T", "axes:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    options: ReducerOptions
    decode: decodeMean
  - name: SUM
    operands: ["input:T", "axes:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    options: ReducerOptions
    decode: decodeSum
  - name: REDUCE_PROD
    operands: ["input:T", "axes:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    options: ReducerOptions
    decode: decodeReduceProd
  - name: REDUCE_MAX
    operands: ["input:T", "axes:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    options: ReducerOptions
    decode: decodeReduceMax
  - name: REDUCE_MIN
    operands: ["input:T", "axes:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    options: ReducerOptions
    decode: decodeReduceMin
  - name: REDUCE_ANY
    operands: ["input:bool", "axes:I"]
    results: [output]
    types: {I: *indices}
    options: ReducerOptions
    decode: decodeReduceMax
  - name: REDUCE_ALL
    operands: ["input:bool", "axes:I"]
    results: [output]
    types: {I: *indices}
    options: ReducerOptions
    decode: decodeReduceMin
  - name: ARG_MAX
    operands: [input, "axis:I"]
    results: ["output:O"]
    types: {I: *indices, O: *indices}
    options: ArgMaxOptions
    ignore: [output_type]
    decode: decodeArgMax
  - name: ARG_MIN
    operands: [input, "axis:I"]
    results: ["output:O"]
    types: {I: *indices, O: *indices}
    options: ArgMinOptions
    ignore: [output_type]
    decode: decodeArgMin
  - name: TOPK_V2
    operands: ["input:T", "k:I"]
    results: ["values:T", "indices:O"]
    types: {T: *numbers, I: *indices, O: *indices}
    decode: decodeTopK
  - name: CUMSUM
    operands: ["input:T", "axis:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    options: CumsumOptions
    decode: decodeCumsum

  # Resizing.
  - name: RESIZE_BILINEAR
    operands: ["input:T", "size:I"]
    results: ["output:T"]
    types: {T: *reals, I: *indices}
    options: ResizeBilinearOptions
    decode: decodeResizeBilinear
  - name: RESIZE_NEAREST_NEIGHBOR
    operands: ["input:T", "size:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    options: ResizeNearestNeighborOptions
    decode: decodeResizeNearestNeighbor
