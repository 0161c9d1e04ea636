# MindSpore Lite primitives that compute.
dialect: mslite
fbs: mslite/mslite.fbs
operators:
  # Element-wise functions.
  - {name: Abs, operands: [x], results: [y], same_as: onnx.Abs}
  - {name: Activation, operands: [x], results: [y], options: Activation, decode: decodeActivation}
  - {name: Cast, operands: [x, type], results: [y], decode: decodeCast}
  - {name: Ceil, operands: [x], results: [y], same_as: onnx.Ceil}
  - {name: Clip, operands: [x, "min?", "max?"], results: [y], options: Clip, decode: decodeClip}
  - {name: Cos, operands: [x], results: [y], same_as: onnx.Cos}
  - {name: Elu, operands: [x], results: [y], options: Elu, same_as: onnx.Elu}
  - {name: Erf, operands: [x], results: [y], same_as: onnx.Erf}
  - {name: ExpFusion, operands: [x], results: [y], options: ExpFusion, decode: decodeExp}
  - {name: Floor, operands: [x], results: [y], same_as: onnx.Floor}
  - {name: GLU, operands: [x], results: [y], options: GLU, decode: decodeGlu}
  - {name: IsFinite, operands: [x], results: [y], decode: decodeIsFinite}
  - {name: LeakyRelu, operands: [x], results: [y], options: LeakyRelu, decode: decodeLeakyRelu}
  - {name: Log, operands: [x], results: [y], same_as: onnx.Log}
  - {name: Log1p, operands: [x], results: [y], decode: decodeLog1p}
  - {name: LogicalNot, operands: [x], results: [y], decode: decodeLogicalNot}
  - {name: Neg, operands: [x], results: [y], same_as: onnx.Neg}
  - name: PReLUFusion
    operands: [x, slope]
    results: [y]
    options: PReLUFusion
    ignore: [channel_shared]
    decode: decodePRelu
  - {name: Reciprocal, operands: [x], results: [y], same_as: onnx.Reciprocal}
  - {name: Round, operands: [x], results: [y], decode: decodeRound}
  - {name: Rsqrt, operands: [x], results: [y], decode: decodeRsqrt}
  - {name: Sin, operands: [x], results: [y], same_as: onnx.Sin}
  - {name: Sqrt, operands: [x], results: [y], same_as: onnx.Sqrt}
  - {name: Square, operands: [x], results: [y], decode: decodeSquare}

  # Arithmetic and comparisons.
  - {name: AddFusion, operands: [x, y], results: [z], options: AddFusion, decode: decodeAdd}
  - {name: AddN, operands: ["terms+"], results: [sum], decode: decodeAddN}
  - name: BiasAdd
    operands: [x, bias]
    results: [y]
    options: BiasAdd
    ignore: [format]
    same_as: onnx.Add
  - {name: DivFusion, operands: [x, y], results: [z], options: DivFusion, decode: decodeDiv}
  - {name: Eltwise, operands: ["terms+"], results: [y], options: Eltwise, decode: decodeEltwise}
  - {name: Equal, operands: [x, y], results: [z], same_as: onnx.Equal}
  - {name: FloorDiv, operands: [x, y], results: [z], decode: decodeFloorDiv}
  - {name: FloorMod, operands: [x, y], results: [z], decode: decodeFloorMod}
  - {name: Greater, operands: [x, y], results: [z], same_as: onnx.Greater}
  - {name: GreaterEqual, operands: [x, y], results: [z], same_as: onnx.GreaterOrEqual}
  - {name: Less, operands: [x, y], results: [z], same_as: onnx.Less}
  - {name: LessEqual, operands: [x, y], results: [z], same_as: onnx.LessOrEqual}
  - {name: LogicalAnd, operands: [x, y], results: [z], decode: decodeLogicalAnd}
  - {name: LogicalOr, operands: [x, y], results: [z], decode: decodeLogicalOr}
  - {name: Maximum, operands: [x, y], results: [z], same_as: onnx.Max}
  - {name: Minimum, operands: [x, y], results: [z], same_as: onnx.Min}
  - {name: Mod, operands: [x, y], results: [z], decode: decodeMod}
  - {name: MulFusion, operands: [x, y], results: [z], options: MulFusion, decode: decodeMul}
  - {name: NotEqual, operands: [x, y], results: [z], decode: decodeNotEqual}
  - {name: PowFusion, operands: [x, y], results: [z], options: PowFusion, decode: decodePow}
  - {name: RealDiv, operands: [x, y], results: [z], same_as: onnx.Div}
  - name: ScaleFusion
    operands: [x, scale, "offset?"]
    results: [y]
    options: ScaleFusion
    decode: decodeScale
  - {name: Select, operands: [condition, "values+"], results: ["chosen+"], decode: decodeSelect}
  - {name: SquaredDifference, operands: [x, y], results: [z], decode: decodeSquaredDifference}
  - {name: SubFusion, operands: [x, y], results: [z], options: SubFusion, decode: decodeSub}
  - {name: Where, operands: [condition, "x?", "y?"], results: [z], decode: decodeWhere}

  # Convolutions and pools. The runtime reads NHWC whatever `format` says.
  - name: AdderFusion
    operands: [x, weight, "bias?"]
    results: [y]
    options: AdderFusion
    ignore: [format, in_channel, out_channel]
    decode: decodeAdder
  - name: AvgPoolFusion
    operands: [x]
    results: [y]
    options: AvgPoolFusion
    ignore: [format]
    decode: decodeAvgPool
  - name: Conv2DFusion
    operands: [x, weight, "bias?"]
    results: [y]
    options: Conv2DFusion
    ignore: [format, mode, in_channel, out_channel]
    decode: decodeConv2D
  - name: Conv2dTransposeFusion
    operands: [x, weight, "bias?"]
    results: [y]
    options: Conv2dTransposeFusion
    ignore: [format, mode, pad, in_channel, out_channel]
    decode: decodeConv2DTranspose
  - name: MaxPoolFusion
    operands: [x]
    results: [y]
    options: MaxPoolFusion
    ignore: [format]
    decode: decodeMaxPool

  # Matrix products and recurrent layers.
  - name: Affine
    operands: [x, weight, "bias?", "state?"]
    results: [y]
    options: Affine
    decode: decodeAffine
  - name: Attention
    operands: [query, key, value, weight, "others*"]
    results: [y, "caches*"]
    options: Attention
    ignore: [cross, scale]
    decode: decodeAttention
    unsupported: each device plug-in packs its weights in its own way
  - name: FullConnection
    operands: [x, weight, "bias?"]
    results: [y]
    options: FullConnection
    ignore: [has_bias]
    decode: decodeFullConnection
  - name: GRU
    operands: [x, input_weights, state_weights, bias, h, "length?"]
    results: [y, last_h]
    options: GRU
    decode: decodeGru
  - name: LSTM
    operands: [x, "weights_and_states+"]
    results: [y, last_h, last_c, "workspaces*"]
    options: LSTM
    ignore: [input_size, hidden_size, num_directions, dropout]
    decode: decodeLstm
  - name: MatMulFusion
    operands: [x, weight, "bias?"]
    results: [y]
    options: MatMulFusion
    decode: decodeMatMul
  - {name: Splice, operands: [x], results: [y], options: Splice, decode: decodeSplice}

  # Normalisation.
  - name: BatchNorm
    operands: [x, mean, variance]
    results: [y]
    options: BatchNorm
    ignore: [format, is_training]
    decode: decodeBatchNorm
  - name: FusedBatchNorm
    operands: [x, scale, offset, mean, variance]
    results: [y, "statistics*"]
    options: FusedBatchNorm
    ignore: [momentum, mode]
    decode: decodeFusedBatchNorm
  - name: GroupNormFusion
    operands: [x, "scale?", "offset?"]
    results: [y, "statistics*"]
    options: GroupNormFusion
    ignore: [affine]
    decode: decodeGroupNorm
  - name: InstanceNorm
    operands: [x, scale, offset]
    results: [y]
    options: InstanceNorm
    decode: decodeInstanceNorm
  - name: L2NormalizeFusion
    operands: [x]
    results: [y]
    options: L2NormalizeFusion
    decode: decodeL2Normalize
  - name: LayerNormFusion
    operands: [x, "scale?", "offset?"]
    results: [y, "mean?", "variance?"]
    options: LayerNormFusion
    ignore: [elementwise_affine]
    decode: decodeLayerNorm
  - {name: LogSoftmax, operands: [x], results: [y], options: LogSoftmax, same_as: onnx.LogSoftmax}
  - name: LpNormalization
    operands: [x]
    results: [y]
    options: LpNormalization
    decode: decodeLpNormalization
  - {name: LRN, operands: [x], results: [y], options: LRN, decode: decodeLrn}
  - {name: Softmax, operands: [x], results: [y], options: Softmax, decode: decodeSoftmax}

  # Reductions and searches.
  - {name: All, operands: [x, "axes?"], results: [y], options: All, decode: decodeAll}
  - name: ArgMaxFusion
    operands: [x]
    results: [y, "values?"]
    options: ArgMaxFusion
    decode: decodeArgMax
  - name: ArgMinFusion
    operands: [x]
    results: [y, "values?"]
    options: ArgMinFusion
    decode: decodeArgMin
  - {name: CumSum, operands: [x, axis], results: [y], options: CumSum, decode: decodeCumSum}
  - {name: NonZero, operands: [x], results: [indices], decode: decodeNonZero}
  - name: ReduceFusion
    operands: [x, "axes?"]
    results: [y]
    options: ReduceFusion
    decode: decodeReduce
  - name: TopKFusion
    operands: [x, k]
    results: [values, indices]
    options: TopKFusion
    ignore: [largest]
    decode: decodeTopK
  - {name: Unique, operands: [x], results: [values, indices], decode: decodeUnique}
