# MindSpore Lite primitives for images, audio, text, quantisation and control flow.
dialect: mslite
fbs: mslite/mslite.fbs
operators:
  # Images and detection.
  - name: BatchToSpace
    operands: [x, "block?", "crops?"]
    results: [y]
    options: BatchToSpace
    decode: decodeBatchToSpace
  - name: BatchToSpaceND
    operands: [x, "block?", "crops?"]
    results: [y]
    options: BatchToSpaceND
    decode: decodeBatchToSpace
  - name: CropAndResize
    operands: [x, boxes, images, size]
    results: [y]
    options: CropAndResize
    decode: decodeCropAndResize
  - name: DepthToSpace
    operands: [x]
    results: [y]
    options: DepthToSpace
    ignore: [format]
    decode: decodeDepthToSpace
  - name: DetectionPostProcess
    operands: [encodings, scores, anchors]
    results: [boxes, classes, box_scores, count]
    options: DetectionPostProcess
    ignore: [format, input_size, out_quantized]
    decode: decodeDetectionPostProcess
  - name: NonMaxSuppression
    operands: [boxes, scores, "max_count?", "overlap_threshold?", "score_threshold?"]
    results: [selected]
    options: NonMaxSuppression
    decode: decodeNonMaxSuppression
  - name: PriorBox
    operands: [features, "image?"]
    results: [boxes]
    options: PriorBox
    decode: decodePriorBox
  - name: Resize
    operands: [x, "size?"]
    results: [y]
    options: Resize
    ignore: [format, preserve_aspect_ratio, exclude_outside, extrapolation_value, nearest_mode]
    decode: decodeResize
  - name: ROIPooling
    operands: [x, regions]
    results: [y]
    options: ROIPooling
    decode: decodeRoiPooling
  - name: SpaceToBatch
    operands: [x, "block?", "paddings?"]
    results: [y]
    options: SpaceToBatch
    decode: decodeSpaceToBatch
  - name: SpaceToBatchND
    operands: [x, "block?", "paddings?"]
    results: [y]
    options: SpaceToBatchND
    decode: decodeSpaceToBatch
  - name: SpaceToDepth
    operands: [x]
    results: [y]
    options: SpaceToDepth
    ignore: [format]
    decode: decodeSpaceToDepth

  # Quantisation.
  - name: DynamicQuant
    operands: [x]
    results: [y]
    options: DynamicQuant
    ignore: [transpose]
    decode: decodeDynamicQuant
  - name: FakeQuantWithMinMaxVars
    operands: [x, min, max]
    results: [y]
    options: FakeQuantWithMinMaxVars
    decode: decodeFakeQuant
  - name: FakeQuantWithMinMaxVarsPerChannel
    operands: [x, min, max]
    results: [y]
    options: FakeQuantWithMinMaxVarsPerChannel
    decode: decodeFakeQuant
  - name: QuantDTypeCast
    operands: [x]
    results: [y]
    options: QuantDTypeCast
    ignore: [src_t, axis]
    decode: decodeQuantDTypeCast

  # Audio.
  - name: AudioSpectrogram
    operands: [samples]
    results: [spectrogram]
    options: AudioSpectrogram
    decode: decodeAudioSpectrogram
  - {name: FftImag, operands: [x], results: [y], decode: decodeFftImag}
  - {name: FftReal, operands: [x], results: [y], decode: decodeFftReal}
  - name: Mfcc
    operands: [spectrogram, sample_rate]
    results: [coefficients]
    options: Mfcc
    decode: decodeMfcc
  - {name: Rfft, operands: [x], results: [y], options: Rfft, decode: decodeRfft}

  # Text.
  - name: CustomExtractFeatures
    operands: [text]
    results: [features, weights]
    decode: decodeExtractFeatures
    unsupported: ONNX cannot hash strings
  - name: CustomNormalize
    operands: [text]
    results: [y]
    decode: decodeNewStrings
    unsupported: ONNX cannot rewrite strings by pattern
  - name: CustomPredict
    operands: [features, keys, labels, weights]
    results: [best_labels, best_weights]
    options: CustomPredict
    ignore: [weight_threshold]
    decode: decodePredict
    unsupported: "its features are string hashes, which ONNX cannot compute"
  - name: LshProjection
    operands: [seeds, x, "weights?"]
    results: [y]
    options: LshProjection
    decode: decodeLshProjection
    unsupported: ONNX has no hash functions
  - name: SkipGram
    operands: [text]
    results: [grams]
    options: SkipGram
    ignore: [include_all_grams, max_skip_size, ngram_size]
    decode: decodeNewStrings
    unsupported: ONNX cannot form n-grams as strings

  # Control flow.
  - name: Assert
    operands: [condition, "data*"]
    results: ["done*"]
    options: Assert
    ignore: [summarize]
    traits: [effects]
    decode: decodeAssert
  - {name: Call, operands: [callee], results: ["results*"], options: Call, decode: decodeCall}
  - name: PartialFusion
    operands: ["arguments*"]
    results: [callee]
    attributes: {sub_graph_index: {kind: graph, required: true}}
    ignore: [sub_graph_index]
    decode: decodeCallee
  - name: Switch
    operands: [condition, if_true, if_false]
    results: [callee]
    decode: decodeCallee
  - {name: SwitchLayer, operands: [index, "callees+"], results: [callee], decode: decodeCallee}

  # Lists of tensors.
  - name: TensorArray
    operands: [size]
    results: [handle, "flow?"]
    options: TensorArray
    unsupported: ONNX has no arrays that are shared by handle
  - name: TensorArrayRead
    operands: [handle, index, flow]
    results: [item]
    unsupported: ONNX has no arrays that are shared by handle
  - name: TensorArrayWrite
    operands: [handle, index, item, flow]
    results: [next_flow]
    traits: [effects]
    unsupported: ONNX has no arrays that are shared by handle
  - name: TensorListFromTensor
    operands: [x, "item_shape?"]
    results: [list]
    options: TensorListFromTensor
    ignore: [element_dtype, shape_type]
    decode: decodeListFromTensor
  - name: TensorListGetItem
    operands: [list, index, "item_shape?"]
    results: [item]
    options: TensorListGetItem
    ignore: [element_dtype]
    decode: decodeListGetItem
  - name: TensorListReserve
    operands: [item_shape, count]
    results: [list]
    options: TensorListReserve
    ignore: [shape_type]
    decode: decodeListReserve
  - name: TensorListSetItem
    operands: [list, index, item]
    results: [new_list]
    options: TensorListSetItem
    ignore: [element_dtype]
    decode: decodeListSetItem
  - name: TensorListStack
    operands: [list, "item_shape?"]
    results: [y]
    options: TensorListStack
    ignore: [element_dtype, num_elements]
    decode: decodeListStack

  # Operators that run elsewhere.
  - name: AllGather
    operands: [x]
    results: [y]
    options: AllGather
    ignore: [group]
    decode: decodeAllGather
    unsupported: ONNX has no communication between devices
  - name: Custom
    operands: ["inputs*"]
    results: ["outputs*"]
    attributes: {type: string}
    traits: [open_attributes]
    unsupported: it wraps a model or a kernel that only its vendor's library can run
  - name: GenOP
    operands: ["inputs*"]
    results: ["outputs*"]
    options: GenOP
    unsupported: the runtime gives it no meaning
  - name: ReduceScatter
    operands: [x]
    results: [y]
    options: ReduceScatter
    ignore: [group, mode]
    decode: decodeReduceScatter
    unsupported: ONNX has no communication between devices

  # Operators whose slots were reused after release 1.3 or 1.5.
  - name: ControlDepend
    operands: ["inputs*"]
    results: ["outputs*"]
    unsupported: &retired current runtimes no longer have it; convert the source model again
  - {name: If, operands: ["inputs*"], results: ["outputs*"], unsupported: *retired}
  - {name: Merge, operands: ["inputs*"], results: ["outputs*"], unsupported: *retired}
  - {name: While, operands: ["inputs*"], results: ["outputs*"], unsupported: *retired}
