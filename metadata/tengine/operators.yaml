# Attributes are listed in the order of the operator's parameter block, and take four bytes each
# unless their wire type is a byte. A block may end early. A row whose name starts with "legacy." is
# another layout of the same code, and applies to a block of exactly its size.
#
# An operand called image has rank 4, and one called x has the rank of the result. That gives an
# input without a shape its rank. Operands called unused are left over from the source model.
dialect: tengine
anchors:
  - &int {kind: int, default: 0}
  - &one {kind: int, default: 1}
  - &unset {kind: int, default: -2}
  - &float {kind: float, default: 0}
  - &byte {kind: bool, default: false, wire: byte}
  - &x [x]
  - &image [image]
  - &pair [x, other]
  - &input [input]
  - &rest [input, "unused*"]
  - &imageRest [image, "unused*"]
  - &rois [image, rois]
  - &y [y]
operators:
  - {name: Accuracy, code: 0, operands: ["inputs*"], results: ["y*"], unsupported: it is a training metric with no kernel}
  - name: BatchNormalization
    code: 1
    operands: [x, gamma, beta, mean, variance]
    results: *y
    attributes: {rescale_factor: *float, eps: *float, caffe_flavor: *int}
    decode: decodeBatchNormalization
  - name: BilinearResize
    code: 2
    operands: *imageRest
    results: *y
    attributes: &resize {scale_x: *float, scale_y: *float, type: *int}
    decode: decodeBilinearResize
  - {name: Concat, code: 3, operands: [x+], results: *y, attributes: &axis {axis: *int}, decode: decodeConcat}
  - name: Convolution
    code: 5
    operands: &conv [image, weight, "bias?"]
    results: *y
    attributes:
      {kernel_h: *int, kernel_w: *int, stride_h: *one, stride_w: *one, dilation_h: *one,
       dilation_w: *one, input_channel: *int, output_channel: *int, group: *one,
       activation: &none {kind: int, default: -1}, pad_h0: *int, pad_w0: *int, pad_h1: *int, pad_w1: *int}
    ignore: [input_channel]
    decode: decodeConvolution
  - name: Deconvolution
    code: 6
    operands: *conv
    results: *y
    attributes:
      {num_output: *int, kernel_h: *int, kernel_w: *int, stride_h: *one, stride_w: *one,
       pad_w0: *int, pad_h0: *int, pad_w1: *int, pad_h1: *int, dilation_h: *one, dilation_w: *one,
       group: *one, activation: *none, output_pad_h0: *int, output_pad_w0: *int}
    ignore: [num_output]
    decode: decodeDeconvolution
  - name: DetectionOutput
    code: 7
    operands: [locations, confidences, priors]
    results: *y
    attributes:
      {num_classes: *int, keep_top_k: *int, nms_top_k: *int, confidence_threshold: *float,
       nms_threshold: *float}
    decode: decodeDetectionOutput
  - {name: Dropout, code: 8, operands: [x, "unused*"], results: [y, "mask?"], decode: decodeIdentity}
  - name: Eltwise
    code: 9
    operands: [x, "other?"]
    results: *y
    attributes: {type: *int, caffe_flavor: *int, shift: *float, power: *float, scale: *float}
    ignore: [caffe_flavor]
    decode: decodeEltwise
  - name: Flatten
    code: 10
    operands: *input
    results: *y
    attributes: {axis: *one, end_axis: {kind: int, default: 3}}
    decode: decodeFlatten
  - name: FullyConnected
    code: 11
    operands: [input, weight, "bias?"]
    results: *y
    attributes: {num_output: *int}
    ignore: [num_output]
    decode: decodeFullyConnected
  - name: LRN
    code: 13
    operands: *image
    results: *y
    attributes:
      {local_size: *int, alpha: *float, beta: *float, norm_region: *int, k: *float, bias: *float,
       is_onnx: *byte}
    ignore: [bias, is_onnx]
    decode: decodeLrn
  - name: Normalize
    code: 14
    operands: [image, scale]
    results: *y
    attributes: {across_spatial: *int, channel_shared: *int}
    ignore: [channel_shared]
    decode: decodeNormalize
  - name: Permute
    code: 15
    operands: *x
    results: *y
    attributes: {flag: *int, order0: *int, order1: *int, order2: *int, order3: *int}
    ignore: [flag]
    decode: decodePermute
  - name: Pooling
    code: 16
    operands: *image
    results: *y
    attributes:
      {alg: *int, kernel_h: *int, kernel_w: *int, stride_h: *one, stride_w: *one, global: *int,
       caffe_flavor: *int, pad_h0: *int, pad_w0: *int, pad_h1: *int, pad_w1: *int}
    decode: decodePooling
  - {name: PReLU, code: 17, operands: [x, slope], results: *y, decode: decodePRelu}
  - name: PriorBox
    code: 18
    operands: [features, image]
    results: *y
    attributes:
      {min_size: floats, max_size: floats, variance: floats, aspect_ratio: floats, flip: *int,
       clip: *int, img_size: *int, img_h: *int, img_w: *int, step_w: *float, step_h: *float,
       offset: *float, num_priors: *int, out_dim: *int}
    ignore: [img_size, num_priors, out_dim]
    decode: decodePriorBox
  - name: Region
    code: 19
    operands: *image
    results: *y
    attributes:
      {num_classes: *int, side: *int, num_box: *int, coords: *int, confidence_threshold: *float,
       nms_threshold: *float, biases: floats}
    ignore: [side, confidence_threshold, nms_threshold, biases]
    decode: decodeRegion
  - {name: ReLu, code: 20, operands: *x, results: *y, attributes: {negative_slope: *float}, decode: decodeRelu}
  - {name: ReLu6, code: 21, operands: [x, "unused*"], results: *y, decode: decodeRelu6}
  - {name: Reorg, code: 22, operands: *image, results: *y, attributes: {stride: *int}, decode: decodeReorg}
  - name: Reshape
    code: 23
    operands: *rest
    results: *y
    attributes: {is_mxnet: *int, reverse: *int, re_shape: ints, is_onnx: *int}
    decode: decodeReshape
  - name: legacy.Reshape
    code: 23
    operands: *rest
    results: *y
    attributes: {dim_0: *unset, dim_1: *unset, dim_2: *unset, dim_3: *unset, dim_size: *int, axis: *int}
    ignore: [dim_size]
    decode: decodeLegacyReshape
  - name: ROIPooling
    code: 24
    operands: *rois
    results: *y
    attributes: {pooled_h: *int, pooled_w: *int, spatial_scale: *float}
    decode: decodeRoiPooling
  - name: RPN
    code: 25
    operands: [scores, deltas, image_size]
    results: *y
    attributes:
      {ratios: floats, anchor_scales: floats, feat_stride: *int, basesize: *int, min_size: *int,
       per_nms_topn: *int, post_nms_topn: *int, nms_thresh: *float, anchors: {kind: floats, wire: boxes}}
    ignore: [anchors]
    decode: decodeRpn
  - name: Scale
    code: 26
    operands: [x, scale, "offset?"]
    results: *y
    attributes: {axis: *int, num_axes: *int, bias_term: *int}
    ignore: [axis, num_axes, bias_term]
    decode: decodeScale
  - name: Slice
    code: 27
    operands: [x, "unused*"]
    results: [y+]
    attributes:
      {axis: *int, slice_points: ints, begins: ints, sizes: ints, iscaffe: *int, ismxnet: *int,
       isonnx: *int, begin: *int, end: *int, step: *one}
    decode: decodeSlice
  - name: legacy.Slice
    code: 27
    operands: [x, "unused*"]
    results: [y+]
    attributes:
      {axis: *int, slice_points: ints, begins: ints, sizes: ints, iscaffe: *int, ismxnet: *int,
       begin: *int, end: *int}
    decode: decodeSlice
  - {name: Softmax, code: 28, operands: *x, results: *y, attributes: *axis, same_as: onnx.Softmax}
  - name: Split
    code: 29
    operands: [x, "unused*"]
    results: [y+]
    attributes:
      {axis: *int, split_dim: *int, is_caffe: *byte, is_onnx: *byte,
       split_sizes: &maybeUnset {kind: ints, wire: unreliable}}
    ignore: [split_dim, is_onnx]
    decode: decodeSplit
  - name: legacy.Split
    code: 29
    operands: [input, "unused*"]
    results: [y+]
    attributes: {axis: *int, split_dim: *int, squeeze_axis: *int, is_caffe: *byte, split_sizes: *maybeUnset}
    ignore: [split_dim]
    decode: decodeSplit
  - name: DetectionPostProcess
    code: 30
    operands: [encodings, scores, anchors]
    results: [boxes, classes, scores, count]
    attributes:
      {max_detections: *int, max_classes_per_detection: *int, nms_score_threshold: *float,
       nms_iou_threshold: *float, num_classes: *int, scales: floats}
    ignore: [nms_score_threshold, nms_iou_threshold, num_classes, scales]
    decode: decodeDetectionPostProcess
    unsupported: the runtime's kernel and shape rule disagree, so convert the TFLite source instead
  - name: Gemm
    code: 31
    operands: [a, b, "c?"]
    results: *y
    attributes: {alpha: *float, beta: *float, transA: *int, transB: *int}
    same_as: onnx.Gemm
  - name: Generic
    code: 32
    operands: ["inputs*"]
    results: ["y*"]
    attributes: {max_input_num: *int, max_output_num: *int, opname: string}
    unsupported: the application supplies its kernel
  - {name: Logistic, code: 33, operands: *x, results: *y, same_as: onnx.Sigmoid}
  - name: LSTM
    code: 34
    operands: [input, weight, "recurrence?", "bias?", "state*"]
    results: [y, "last_output?", "last_cell?"]
    attributes:
      {forget_bias: *float, clip: *float, output_len: *int, sequence_len: *int, input_size: *int,
       hidden_size: *int, cell_size: *int, has_peephole: *int, has_projection: *int, has_clip: *int,
       has_bias: *int, has_init_state: *int, forget_act: *int, input_act: *int, output_act: *int,
       cellin_act: *int, cellout_act: *int, mxnet_flag: *int}
    # The kernel reads none of these.
    ignore:
      [forget_bias, clip, output_len, sequence_len, input_size, cell_size, has_peephole, has_bias,
       has_init_state, forget_act, input_act, output_act, cellin_act, cellout_act]
    decode: decodeLstm
  - name: RNN
    code: 35
    operands: [input, kernel, "bias?", "initial_output?"]
    results: *y
    attributes:
      {clip: *float, output_len: *int, sequence_len: *int, input_size: *int, hidden_size: *int,
       has_clip: *int, has_bias: *int, has_init_state: *int, activation: *int}
    ignore: [clip, sequence_len, input_size, has_init_state, activation]
    decode: decodeRnn
  - {name: Tanh, code: 36, operands: *x, results: *y, same_as: onnx.Tanh}
  - {name: Sigmoid, code: 37, operands: *x, results: *y, same_as: onnx.Sigmoid}
  - name: Squeeze
    code: 38
    operands: *rest
    results: *y
    attributes: {dim_0: *unset, dim_1: *unset, dim_2: *unset, dim_3: *unset}
    decode: decodeSqueeze
  - {name: Fused.BNScaleReLu, code: 39, operands: ["inputs*"], results: *y, unsupported: the file does not hold its parameters}
  - name: Pad
    code: 40
    operands: [x, "unused*"]
    results: *y
    attributes:
      {pad_n_0: *int, pad_n_1: *int, pad_c_0: *int, pad_c_1: *int, pad_h_0: *int, pad_h_1: *int,
       pad_w_0: *int, pad_w_1: *int, mode: *int, value: *float}
    decode: decodePad
  - name: StridedSlice
    code: 41
    operands: [x, "unused*"]
    results: *y
    attributes:
      {begin_n: *int, end_n: *int, stride_n: *one, begin_c: *int, end_c: *int, stride_c: *one,
       begin_h: *int, end_h: *int, stride_h: *one, begin_w: *int, end_w: *int, stride_w: *one}
    decode: decodeStridedSlice
  - {name: ArgMax, code: 42, operands: *rest, results: *y, attributes: &arg {axis: *int, keepdims: *one}, decode: decodeArgExtremum}
  - {name: ArgMin, code: 43, operands: *rest, results: *y, attributes: *arg, decode: decodeArgExtremum}
  - name: TopKV2
    code: 44
    operands: [x, "unused*"]
    results: [values, "indices?"]
    attributes: {k: *int, sorted: *int}
    ignore: [sorted]
    decode: decodeTopK
  - name: Reduction
    code: 45
    operands: *rest
    results: *y
    attributes: {dim_0: *unset, dim_1: *unset, dim_2: *unset, dim_3: *unset, type: *int, keepdim: *int}
    decode: decodeReduction
  - {name: Maximum, code: 46, operands: [x+], results: *y, same_as: onnx.Max}
  - {name: Minimum, code: 47, operands: [x+], results: *y, same_as: onnx.Min}
  - name: GRU
    code: 48
    operands: [input, weight, "recurrence?", "bias?", "state*"]
    results: [y, "last_output?"]
    attributes:
      {clip: *float, output_len: *int, sequence_len: *int, input_size: *int, hidden_size: *int,
       has_clip: *int, has_gate_bias: *int, has_candidate_bias: *int, has_init_state: *int,
       mxnet_flag: *int}
    ignore: [clip, output_len, sequence_len, input_size, has_gate_bias, has_candidate_bias, has_init_state]
    decode: decodeGru
  - {name: Addn, code: 49, operands: [x+], results: *y, attributes: *axis, ignore: [axis], same_as: onnx.Sum}
  - {name: SwapAxis, code: 50, operands: *x, results: *y, attributes: {dim_0: *int, dim_1: *int}, decode: decodeSwapAxis}
  - {name: Upsample, code: 51, operands: *imageRest, results: *y, attributes: {scale: *float}, decode: decodeUpsample}
  - name: SpaceToBatchND
    code: 52
    operands: *imageRest
    results: *y
    attributes:
      {dilation_x: *int, dilation_y: *int, pad_top: *int, pad_bottom: *int, pad_left: *int, pad_right: *int}
    decode: decodeSpaceToBatch
  - name: BatchToSpaceND
    code: 53
    operands: *imageRest
    results: *y
    attributes:
      {dilation_x: *int, dilation_y: *int, crop_top: *int, crop_bottom: *int, crop_left: *int, crop_right: *int}
    decode: decodeBatchToSpace
  - {name: Resize, code: 54, operands: *imageRest, results: *y, attributes: *resize, decode: decodeResize}
  - {name: ShuffleChannel, code: 55, operands: *image, results: *y, attributes: {group: *int}, decode: decodeShuffleChannel}
  - name: Crop
    code: 56
    operands: [image, "like?"]
    results: *y
    attributes:
      {num_args: *int, offset_c: *int, offset_h: *int, offset_w: *int, crop_h: *int, crop_w: *int,
       center_crop: *byte, axis: *int, flag: *int}
    ignore: [center_crop]
    decode: decodeCrop
  - name: Roialign
    code: 57
    operands: *rois
    results: *y
    attributes: {pooled_width: *int, pooled_height: *int, spatial_scale: *float}
    decode: decodeRoiAlign
  - name: Psroipooling
    code: 58
    operands: *rois
    results: *y
    attributes: {pooled_w: *int, pooled_h: *int, spatial_scale: *float, output_dim: *int}
    decode: decodePositionSensitivePooling
  - {name: Unary, code: 59, operands: *x, results: *y, attributes: &type {type: *int}, decode: decodeUnary}
  - {name: Expanddims, code: 60, operands: *rest, results: *y, attributes: *axis, decode: decodeExpandDims}
  - {name: Bias, code: 61, operands: [x, offset], results: *y, attributes: {bias_size: *int}, ignore: [bias_size], decode: decodeBias}
  - {name: Noop, code: 62, operands: [x, "unused*"], results: *y, decode: decodeIdentity}
  - {name: Threshold, code: 63, operands: *x, results: *y, attributes: {threshold: *float}, decode: decodeThreshold}
  - {name: Hardsigmoid, code: 64, operands: *x, results: *y, attributes: &slope {alpha: *float, beta: *float}, same_as: onnx.HardSigmoid}
  - name: Embedding
    code: 65
    operands: [indices, weight, "bias?"]
    results: *y
    attributes: {num_output: *int, input_dim: *int, bias_term: *int, weight_data_size: *int}
    ignore: [weight_data_size]
    decode: decodeEmbedding
  - {name: InstanceNorm, code: 66, operands: [x, "gamma?", "beta?"], results: *y, attributes: &eps {eps: *float}, decode: decodeInstanceNorm}
  - name: MVN
    code: 67
    operands: *image
    results: *y
    attributes: {across_channels: *int, normalize_variance: *int, eps: *float}
    decode: decodeMvn
  - {name: Absval, code: 68, operands: *x, results: *y, same_as: onnx.Abs}
  - name: Cast
    code: 69
    operands: *x
    results: *y
    attributes: {type_from: *int, type_to: *int}
    ignore: [type_from, type_to]
    decode: decodeCast
  - {name: HardSwish, code: 70, operands: *x, results: *y, attributes: *slope, ignore: [alpha, beta], same_as: onnx.HardSwish}
  - name: Interp
    code: 71
    operands: *imageRest
    results: *y
    attributes:
      {resize_type: *int, width_scale: *float, height_scale: *float, output_width: *int, output_height: *int}
    decode: decodeInterp
  - {name: Selu, code: 72, operands: *x, results: *y, attributes: {alpha: *float, lambda: *float}, decode: decodeSelu}
  - {name: Elu, code: 73, operands: *x, results: *y, attributes: {alpha: *float}, same_as: onnx.Elu}
  - {name: BroadMul, code: 74, operands: [x, scale], results: *y, decode: decodeBroadMul}
  - {name: Logical, code: 75, operands: *pair, results: *y, attributes: *type, decode: decodeLogical}
  - name: Gather
    code: 76
    operands: [input, "indices?"]
    results: *y
    attributes: {axis: *int, indices_num: *int, is_onnx: *byte}
    decode: decodeGather
  - {name: Transpose, code: 77, operands: [x, "unused*"], results: *y, attributes: {tr_shape: ints}, decode: decodeTranspose}
  - {name: Comparison, code: 78, operands: *pair, results: *y, attributes: *type, decode: decodeComparison}
  - {name: SpaceToDepth, code: 79, operands: *image, results: *y, attributes: &block {block_size: *int}, decode: decodeSpaceToDepth}
  - {name: DepthToSpace, code: 80, operands: *image, results: *y, attributes: *block, decode: decodeDepthToSpace}
  - {name: Reverse, code: 81, operands: [x, axis], results: *y, decode: decodeReverse}
  - name: SparseToDense
    code: 82
    operands: [indices, shape, values, "unused*"]
    results: *y
    attributes: {output_shape_size0: *int, output_shape_size1: *int, default_value: *int}
    decode: decodeSparseToDense
  - {name: Ceil, code: 83, operands: *x, results: *y, same_as: onnx.Ceil}
  - {name: SquaredDifference, code: 84, operands: *pair, results: *y, decode: decodeSquaredDifference}
  - {name: Round, code: 85, operands: *x, results: *y, decode: decodeRound}
  - {name: ZerosLike, code: 86, operands: *x, results: *y, decode: decodeZerosLike}
  - {name: Clip, code: 87, operands: [x, "unused*"], results: *y, attributes: {max: *float, min: *float}, decode: decodeClip}
  - {name: Unsqueeze, code: 88, operands: *rest, results: *y, attributes: {axises: ints}, decode: decodeUnsqueeze}
  - {name: ReduceL2, code: 89, operands: *rest, results: *y, attributes: {axis: *int, keepdim: *int}, decode: decodeReduceL2}
  - {name: Mean, code: 90, operands: [x+], results: *y, same_as: onnx.Mean}
  - {name: MatMul, code: 91, operands: [a, b], results: *y, same_as: onnx.MatMul}
  - {name: Expand, code: 92, operands: *rest, results: *y, attributes: {ex_shape: ints, dim_num: *int}, ignore: [dim_num], decode: decodeExpand}
  - {name: Scatter, code: 93, operands: [x, indices, updates], results: *y, attributes: {axis: *int, is_onnx: *byte}, ignore: [is_onnx], decode: decodeScatter}
  - {name: Shape, code: 94, operands: *input, results: *y, decode: decodeShape}
  - {name: Where, code: 95, operands: [condition, x, other], results: *y, decode: decodeWhere}
  - name: Tile
    code: 96
    operands: [x, "repeats?"]
    results: *y
    attributes: {frame_flag: *int, reps_size: *int, reps: *maybeUnset}
    ignore: [frame_flag, reps_size]
    decode: decodeTile
  - {name: Mish, code: 97, operands: *x, results: *y, same_as: onnx.Mish}
  - name: L2Pool
    code: 98
    operands: *image
    results: *y
    attributes: {paddingType: *int, kernel_h: *int, kernel_w: *int, stride_h: *one, stride_w: *one}
    decode: decodeL2Pool
  - {name: LogSoftmax, code: 99, operands: *x, results: *y, attributes: *axis, same_as: onnx.LogSoftmax}
  - {name: ReLU1, code: 100, operands: *x, results: *y, decode: decodeRelu1}
  - {name: L2Normalization, code: 101, operands: *x, results: *y, decode: decodeL2Normalization}
  - {name: Softplus, code: 102, operands: *x, results: *y, same_as: onnx.Softplus}
  - {name: Reciprocal, code: 103, operands: *x, results: *y, same_as: onnx.Reciprocal}
  - name: SpatialTransformer
    code: 105
    operands: [image, transform]
    results: *y
    attributes: {sampler_type: *int, transformer_type: *int, shape_size: *int, ta_shape: ints}
    ignore: [shape_size]
    decode: decodeSpatialTransformer
  - {name: Gelu, code: 106, operands: *x, results: *y, same_as: onnx.Gelu}
  - {name: LayerNorm, code: 107, operands: [x, "gamma?", "beta?"], results: *y, attributes: *eps, decode: decodeLayerNorm}
