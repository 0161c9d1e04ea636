# StableHLO's operators, as TFLite stores them. Its control flow is in control-flow.yaml.
dialect: tflite
fbs: circle/options.fbs
anchors:
  - &graph {kind: graph, required: true}
  - &cells {T: [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, complex64, complex128]}
  - &bits {T: [i8, u8, i16, u16, i32, u32, i64, u64, bool]}
  - &one ["operand:T"]
  - &two ["lhs:T", "rhs:T"]
  - &out ["result:T"]
operators:
  - {name: STABLEHLO_ABS, operands: *one, results: *out, types: *cells, same_as: onnx.Abs}
  - {name: STABLEHLO_COSINE, operands: *one, results: *out, types: *cells, same_as: onnx.Cos}
  - {name: STABLEHLO_EXPONENTIAL, operands: *one, results: *out, types: *cells, same_as: onnx.Exp}
  - {name: STABLEHLO_FLOOR, operands: *one, results: *out, types: *cells, same_as: onnx.Floor}
  - {name: STABLEHLO_LOG, operands: *one, results: *out, types: *cells, same_as: onnx.Log}
  - {name: STABLEHLO_LOGISTIC, operands: *one, results: *out, types: *cells, same_as: onnx.Sigmoid}
  - {name: STABLEHLO_NEGATE, operands: *one, results: *out, types: *cells, same_as: onnx.Neg}
  - {name: STABLEHLO_TANH, operands: *one, results: *out, types: *cells, same_as: onnx.Tanh}
  - {name: STABLEHLO_ADD, operands: *two, results: *out, types: *cells, same_as: onnx.Add}
  - {name: STABLEHLO_DIVIDE, operands: *two, results: *out, types: *cells, same_as: onnx.Div}
  - {name: STABLEHLO_MAXIMUM, operands: *two, results: *out, types: *cells, same_as: onnx.Max}
  - {name: STABLEHLO_MINIMUM, operands: *two, results: *out, types: *cells, same_as: onnx.Min}
  - {name: STABLEHLO_MULTIPLY, operands: *two, results: *out, types: *cells, same_as: onnx.Mul}
  - {name: STABLEHLO_POWER, operands: *two, results: *out, types: *cells, same_as: onnx.Pow}
  - {name: STABLEHLO_SUBTRACT, operands: *two, results: *out, types: *cells, same_as: onnx.Sub}
  - {name: STABLEHLO_SELECT, operands: ["pred:bool", "on_true:T", "on_false:T"], results: *out, types: *cells,
     same_as: onnx.Where}
  - {name: STABLEHLO_AND, operands: *two, results: *out, types: *bits, decode: decodeStablehloAnd}
  - {name: STABLEHLO_OR, operands: *two, results: *out, types: *bits, decode: decodeStablehloOr}
  - {name: STABLEHLO_SHIFT_LEFT, operands: *two, results: *out, types: *bits,
     decode: decodeStablehloShiftLeft}
  - {name: STABLEHLO_REMAINDER, operands: *two, results: *out, types: *cells,
     decode: decodeStablehloRemainder}
  - {name: STABLEHLO_RSQRT, operands: *one, results: *out, types: *cells,
     decode: decodeStablehloRsqrt}
  - {name: STABLEHLO_CBRT, operands: *one, results: *out, types: *cells,
     decode: decodeStablehloCbrt}
  - {name: STABLEHLO_RESHAPE, operands: *one, results: *out, types: *cells,
     decode: decodeStablehloReshape}
  - {name: STABLEHLO_CLAMP, operands: ["min:T", "operand:T", "max:T"], results: *out, types: *cells,
     decode: decodeStablehloClamp}
  - {name: STABLEHLO_DYNAMIC_UPDATE_SLICE, operands: ["operand:T", "update:T", "start_indices*"], results: *out, types: *cells,
     decode: decodeStablehloDynamicUpdateSlice}
  - {name: STABLEHLO_CONVERT, operands: [operand], results: [result], decode: decodeStablehloConvert}
  - name: STABLEHLO_COMPARE
    operands: *two
    results: ["result:bool"]
    types: *cells
    options: StablehloCompareOptions
    decode: decodeStablehloCompare
  - name: STABLEHLO_TRANSPOSE
    operands: *one
    results: *out
    types: *cells
    options: StablehloTransposeOptions
    decode: decodeStablehloTranspose
  - name: STABLEHLO_CONCATENATE
    operands: ["inputs+:T"]
    results: *out
    types: *cells
    options: StablehloConcatenateOptions
    decode: decodeStablehloConcatenate
  - name: STABLEHLO_BROADCAST_IN_DIM
    operands: *one
    results: *out
    types: *cells
    options: StablehloBroadcastInDimOptions
    decode: decodeStablehloBroadcastInDim
  - name: STABLEHLO_IOTA
    results: *out
    types: *cells
    options: StablehloIotaOptions
    decode: decodeStablehloIota
  - name: STABLEHLO_SLICE
    operands: *one
    results: *out
    types: *cells
    options: StablehloSliceOptions
    decode: decodeStablehloSlice
  - name: STABLEHLO_DYNAMIC_SLICE
    operands: ["operand:T", "start_indices*"]
    results: *out
    types: *cells
    options: StablehloDynamicSliceOptions
    decode: decodeStablehloDynamicSlice
  - name: STABLEHLO_PAD
    operands: ["operand:T", "padding_value:T"]
    results: *out
    types: *cells
    options: StablehloPadOptions
    decode: decodeStablehloPad
  - name: STABLEHLO_DOT_GENERAL
    operands: [lhs, rhs]
    results: [result]
    options: StablehloDotGeneralOptions
    ignore: [precision_config]
    decode: decodeStablehloDotGeneral
  - name: STABLEHLO_CONVOLUTION
    operands: [lhs, rhs]
    results: [result]
    options: StablehloConvolutionOptions
    ignore: [precision_config]
    decode: decodeStablehloConvolution
  - name: STABLEHLO_GATHER
    operands: ["operand:T", indices]
    results: *out
    types: *cells
    options: StablehloGatherOptions
    ignore: [indices_are_sorted]
    decode: decodeStablehloGather
  - name: STABLEHLO_SCATTER
    operands: [operand, indices, updates, "others*"]
    results: ["results+"]
    options: StablehloScatterOptions
    attributes: {update_computation_subgraph_index: *graph}
    ignore: [indices_are_sorted, unique_indices]
    decode: decodeStablehloScatter
  - name: STABLEHLO_REDUCE
    operands: ["operands+"]
    results: ["results+"]
    options: StablehloReduceOptions
    attributes: {body_subgraph_index: *graph}
    decode: decodeStablehloReduce
  - name: STABLEHLO_REDUCE_WINDOW
    operands: ["operands+"]
    results: ["results+"]
    options: StablehloReduceWindowOptions
    attributes: {body_subgraph_index: *graph}
    decode: decodeStablehloReduceWindow
  - name: STABLEHLO_SORT
    operands: ["inputs+"]
    results: ["results+"]
    options: StablehloSortOptions
    attributes: {comparator_subgraph_index: *graph}
    ignore: [is_stable]
    decode: decodeStablehloSort
  - name: STABLEHLO_RNG_BIT_GENERATOR
    operands: ["initial_state:u64"]
    results: ["output_state:u64", "output:T"]
    types: {T: [i32, u32, i64, u64]}
    options: StablehloRngBitGeneratorOptions
    decode: decodeStablehloRngBitGenerator
  - name: STABLEHLO_CUSTOM_CALL
    operands: ["inputs*"]
    results: ["results*"]
    traits: [effects]
    options: StablehloCustomCallOptions
    attributes: {called_computations: graphs, custom_attributes: any}
    unsupported: it calls a function that the file does not define

  # TFLite's own part of STABLEHLO_REDUCE_WINDOW.
  - name: REDUCE_WINDOW
    operands: ["input:T", "init_value:T", window_shape, window_strides, window_dilations]
    results: *out
    types: *cells
    options: ReduceWindowOptions
    decode: decodeReduceWindow
