# Operators that only move cells, or deal in shapes.
dialect: tflite
fbs: circle/options.fbs
anchors:
  - &numbers [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64]
  - &indices [i16, i32, i64]
  - &cells [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, string,
           complex64, complex128, mxfp4, mxint8]
operators:
  # Shapes.
  - name: RESHAPE
    operands: ["input:T", "shape?:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    options: ReshapeOptions
    decode: decodeReshape
  - name: SQUEEZE
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: SqueezeOptions
    decode: decodeSqueeze
  - name: EXPAND_DIMS
    operands: ["input:T", "axis:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeExpandDims
  - name: SHAPE
    operands: [input]
    results: ["output:O"]
    types: {O: *indices}
    options: ShapeOptions
    ignore: [out_type]
    decode: decodeShape
  - {name: RANK, operands: [input], results: [output], decode: decodeRank}
  - name: ZEROS_LIKE
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeZerosLike
  - name: FILL
    operands: ["dims:I", "value:T"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeFill
  - name: RANGE
    operands: ["start:T", "limit:T", "delta:T"]
    results: ["output:T"]
    types: {T: *numbers}
    decode: decodeRange
  - name: BROADCAST_TO
    operands: ["input:T", "shape:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeBroadcastTo
  - name: BROADCAST_ARGS
    operands: ["x:I", "y:I"]
    results: ["shape:I"]
    types: {I: *indices}
    decode: decodeBroadcastArgs

  # Reordering and padding.
  - name: TRANSPOSE
    operands: ["input:T", "perm:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeTranspose
  - name: REVERSE_V2
    operands: ["input:T", "axis:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeReverse
  - name: TILE
    operands: ["input:T", "multiples:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeTile
  - name: PAD
    operands: ["input:T", "paddings:P", "constant_values?:T"]
    results: ["output:T"]
    types: {T: *cells, P: *numbers}
    decode: decodePad
  - name: PADV2
    operands: ["input:T", "paddings:P", "constant_values?:T"]
    results: ["output:T"]
    types: {T: *cells, P: *numbers}
    decode: decodePad
  - name: MIRROR_PAD
    operands: ["input:T", "paddings:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    options: MirrorPadOptions
    decode: decodeMirrorPad
  - name: DEPTH_TO_SPACE
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: DepthToSpaceOptions
    decode: decodeDepthToSpace
  - name: SPACE_TO_DEPTH
    operands: ["input:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: SpaceToDepthOptions
    decode: decodeSpaceToDepth
  - name: SPACE_TO_BATCH_ND
    operands: ["input:T", "block_shape:I", "paddings:J"]
    results: ["output:T"]
    types: {T: *cells, I: *indices, J: *indices}
    decode: decodeSpaceToBatch
  - name: BATCH_TO_SPACE_ND
    operands: ["input:T", "block_shape:I", "crops:J"]
    results: ["output:T"]
    types: {T: *cells, I: *indices, J: *indices}
    decode: decodeBatchToSpace

  # Cutting and joining.
  - name: SLICE
    operands: ["input:T", "begin:I", "size:J"]
    results: ["output:T"]
    types: {T: *cells, I: *indices, J: *indices}
    decode: decodeSlice
  - name: STRIDED_SLICE
    operands: ["input:T", "begin:I", "end:I", "strides:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    options: StridedSliceOptions
    decode: decodeStridedSlice
  - name: SPLIT
    operands: ["axis:I", "input:T"]
    results: ["outputs+:T"]
    types: {T: *cells, I: *indices}
    options: SplitOptions
    decode: decodeSplit
  - name: SPLIT_V
    operands: ["input:T", "size_splits:I", "axis:J"]
    results: ["outputs+:T"]
    types: {T: *cells, I: *indices, J: *indices}
    options: SplitVOptions
    decode: decodeSplitV
  - name: UNPACK
    operands: ["input:T"]
    results: ["outputs+:T"]
    types: {T: *cells}
    options: UnpackOptions
    decode: decodeUnpack
  - name: PACK
    operands: ["values+:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: PackOptions
    decode: decodePack
  - name: CONCATENATION
    operands: ["values+:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: ConcatenationOptions
    decode: decodeConcatenation

  # Indexing. GATHER also dequantises a table.
  - name: GATHER
    operands: [params, "indices:I"]
    results: [output]
    types: {I: *indices}
    options: GatherOptions
    decode: decodeGather
  - name: GATHER_ND
    operands: ["params:T", "indices:I"]
    results: ["output:T"]
    types: {T: *cells, I: *indices}
    decode: decodeGatherNd
  - name: SCATTER_ND
    operands: ["indices:I", "updates:T", "shape:J"]
    results: ["output:T"]
    types: {T: *cells, I: *indices, J: *indices}
    decode: decodeScatterNd
  - name: ONE_HOT
    operands: ["indices:I", "depth:J", "on_value:T", "off_value:T"]
    results: ["output:T"]
    types: {T: *cells, I: *indices, J: *indices}
    options: OneHotOptions
    decode: decodeOneHot
  - name: WHERE
    operands: [condition]
    results: ["coordinates:O"]
    types: {O: *indices}
    decode: decodeWhere
