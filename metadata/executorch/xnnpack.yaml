# The nodes of an XnnpackBackend payload. Each port is the field <port>_id of the node's table.
dialect: xnnpack
fbs: executorch/xnnpack.fbs
anchors:
  # Any node may carry a fused clamp.
  - &clamp {output_min: float, output_max: float}
  # With num_nonbatch_dims, the result is quantised dynamically over that many trailing axes.
  - &convert {output_min: float, output_max: float, num_nonbatch_dims: int}
operators:
  - {name: XNNAbs, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNCeiling, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNClamp, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNCopy, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNCos, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNExp, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNFloor, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNGelu, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNHardswish, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNLog, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNNegate, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNReciprocalSquareRoot, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNSigmoid, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNSin, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNSoftmax, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNSquare, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNSquareRoot, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNTanh, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNConvert, options: Unary, operands: [input], results: [output],
     attributes: *convert, decode: decodeXnnConvert}
  - {name: XNNELU, options: Elu, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNLeakyReLU, options: LeakyRelu, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnUnary}
  - {name: XNNAdd, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNDiv, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNMaximum, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNMinimum, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNMultiply, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNPReLU, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNSubtract, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnBinary}
  - {name: XNNBatchMatrixMultiply, options: Binary, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnMatrixProduct}
  - {name: XNNFullyConnected, options: FullyConnected, operands: [input1, filter, "bias?"], results: [output],
     attributes: *clamp, decode: decodeXnnFullyConnected}
  - {name: XNNScaledDotProductAttention, options: Attention, operands: [query, key, value, scale, "mask?"], results: [output],
     attributes: *clamp, decode: decodeXnnAttention}
  - {name: XNNConv2d, options: Convolution, operands: [input1, filter, "bias?"], results: [output],
     attributes: *clamp, decode: decodeXnnConvolution}
  - {name: XNNDepthwiseConv2d, options: Convolution, operands: [input1, filter, "bias?"], results: [output],
     attributes: *clamp, decode: decodeXnnConvolution}
  - {name: XNNConvTranspose2d, options: Convolution, operands: [input1, filter, "bias?"], results: [output],
     attributes: *clamp, decode: decodeXnnTransposedConvolution}
  - {name: XNNAvgPooling2d, options: Pooling, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnPool}
  - {name: XNNMaxPooling2d, options: Pooling, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnPool}
  - {name: XNNGlobalAvgPooling2d, options: Unary, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnGlobalPool}
  - {name: XNNArgMaxPooling2d, options: ArgMaxPooling, operands: [input], results: [output_value, output_index],
     attributes: *clamp, decode: decodeXnnArgMaxPool}
  - {name: XNNStaticResizeBilinear2D, options: Resize, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnResize}
  - {name: XNNStaticConstantPad, options: Pad, operands: [input], results: [output],
     attributes: *clamp, decode: decodeXnnPad}
  - {name: XNNStaticTranspose, options: Transpose, operands: [input], results: [output],
     attributes: *clamp, ignore: [num_dims], decode: decodeXnnTranspose}
  - {name: XNNStaticReshape, options: Reshape, operands: [input], results: [output],
     attributes: *clamp, ignore: [num_dims], decode: decodeXnnReshape}
  - {name: XNNStaticSlice, options: Slice, operands: [input], results: [output],
     attributes: *clamp, ignore: [num_dims], decode: decodeXnnSlice}
  - {name: XNNConcatenate2, options: Concatenate, operands: [input1, input2], results: [output],
     attributes: *clamp, decode: decodeXnnConcatenate}
  - {name: XNNConcatenate3, options: Concatenate, operands: [input1, input2, input3], results: [output],
     attributes: *clamp, decode: decodeXnnConcatenate}
  - {name: XNNConcatenate4, options: Concatenate, operands: [input1, input2, input3, input4], results: [output],
     attributes: *clamp, decode: decodeXnnConcatenate}
  - {name: XNNConcatenate5, options: Concatenate, operands: [input1, input2, input3, input4, input5], results: [output],
     attributes: *clamp, decode: decodeXnnConcatenate}
