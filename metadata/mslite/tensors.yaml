# MindSpore Lite primitives that make, move and index tensors.
dialect: mslite
fbs: mslite/mslite.fbs
operators:
  # Shapes.
  - name: BroadcastTo
    operands: [x, "shape?"]
    results: [y]
    options: BroadcastTo
    decode: decodeBroadcastTo
  - {name: Depend, operands: [x, "dependencies*"], results: [y], decode: decodeDepend}
  - {name: ExpandDims, operands: [x, axis], results: [y], decode: decodeExpandDims}
  - {name: Flatten, operands: [x], results: [y], options: Flatten, same_as: onnx.Flatten}
  - name: FormatTranspose
    operands: [x]
    results: [y]
    options: FormatTranspose
    decode: decodeFormatTranspose
  - {name: Rank, operands: [x], results: [rank], decode: decodeRank}
  - {name: Reshape, operands: [x, shape], results: [y], decode: decodeReshape}
  - {name: Shape, operands: [x], results: [shape], decode: decodeShape}
  - {name: Size, operands: [x], results: [size], decode: decodeSize}
  - {name: Squeeze, operands: [x, "axes?"], results: [y], options: Squeeze, decode: decodeSqueeze}
  - name: TileFusion
    operands: [x, multiples]
    results: [y]
    options: TileFusion
    decode: decodeTile
  - {name: Transpose, operands: [x, permutation], results: [y], decode: decodeTranspose}
  - {name: Unsqueeze, operands: [x], results: [y], options: Unsqueeze, decode: decodeUnsqueeze}

  # Cutting and joining.
  - {name: Concat, operands: ["parts+"], results: [y], options: Concat, same_as: onnx.Concat}
  - {name: Crop, operands: [x, reference], results: [y], options: Crop, decode: decodeCrop}
  - name: PadFusion
    operands: [x, "paddings?", "value?"]
    results: [y]
    options: PadFusion
    decode: decodePad
  - name: ReverseSequence
    operands: [x, lengths]
    results: [y]
    options: ReverseSequence
    decode: decodeReverseSequence
  - name: ReverseV2
    operands: [x, "axes?"]
    results: [y]
    options: ReverseV2
    decode: decodeReverse
  - name: SliceFusion
    operands: [x, begin, size]
    results: [y]
    options: SliceFusion
    decode: decodeSlice
  - {name: Split, operands: [x, "sizes?"], results: ["parts+"], options: Split, decode: decodeSplit}
  - name: SplitWithOverlap
    operands: [x]
    results: ["parts+"]
    options: SplitWithOverlap
    decode: decodeSplitWithOverlap
  - {name: Stack, operands: ["parts+"], results: [y], options: Stack, decode: decodeStack}
  - name: StridedSlice
    operands: [x, begin, end, "strides_or_axes?", "strides?"]
    results: [y]
    options: StridedSlice
    decode: decodeStridedSlice
  - {name: Tril, operands: [x, "diagonal?"], results: [y], decode: decodeTril}
  - {name: Triu, operands: [x, "diagonal?"], results: [y], decode: decodeTriu}
  - {name: Unstack, operands: [x], results: ["parts+"], options: Unstack, decode: decodeUnstack}

  # Indexing.
  - name: EmbeddingLookupFusion
    operands: ["tables_and_ids+"]
    results: [y]
    options: EmbeddingLookupFusion
    decode: decodeEmbeddingLookup
  - {name: Gather, operands: [x, indices, axis], results: [y], decode: decodeGather}
  - {name: GatherD, operands: [x, axis, indices], results: [y], decode: decodeGatherD}
  - {name: GatherNd, operands: [x, indices], results: [y], decode: decodeGatherNd}
  - name: HashtableLookup
    operands: [queries, keys, values]
    results: [found, hits]
    decode: decodeHashtableLookup
  - {name: InvertPermutation, operands: [x], results: [y], decode: decodeInvertPermutation}
  - name: OneHot
    operands: [indices, depth, on, "off?"]
    results: [y]
    options: OneHot
    decode: decodeOneHot
  - name: ScatterElements
    operands: [x, indices, updates]
    results: [y]
    options: ScatterElements
    decode: decodeScatterElements
  - {name: ScatterNd, operands: [indices, updates, shape], results: [y], decode: decodeScatterNd}
  - name: ScatterNdUpdate
    operands: [x, indices, updates]
    results: [y]
    decode: decodeScatterNdUpdate
  - name: SparseFillEmptyRows
    operands: [indices, values, shape, default]
    results: [new_indices, new_values, was_empty, "positions?"]
    decode: decodeSparseFillEmptyRows
  - name: SparseReshape
    operands: [indices, shape, new_shape]
    results: [new_indices, resolved_shape]
    decode: decodeSparseReshape
  - name: SparseSegmentSum
    operands: [x, indices, segments]
    results: [y]
    decode: decodeSparseSegmentSum
  - name: SparseToDense
    operands: [indices, shape, values, "default?"]
    results: [y]
    decode: decodeSparseToDense
  - name: TensorScatterAdd
    operands: [x, indices, updates]
    results: [y]
    decode: decodeTensorScatterAdd
  - name: UnsortedSegmentSum
    operands: [x, segments, count]
    results: [y]
    decode: decodeUnsortedSegmentSum

  # New tensors.
  - name: ConstantOfShape
    operands: [shape]
    results: [y]
    options: ConstantOfShape
    decode: decodeConstantOfShape
  - {name: Fill, operands: [value, shape], results: [y], decode: decodeFill}
  - {name: FillV2, operands: [shape, value], results: [y], decode: decodeFill}
  - {name: LinSpace, operands: [start, stop, count], results: [y], decode: decodeLinSpace}
  - {name: OnesLike, operands: [x], results: [y], decode: decodeOnesLike}
  - name: RaggedRange
    operands: [starts, limits, deltas]
    results: [splits, values]
    decode: decodeRaggedRange
  - name: RandomNormal
    operands: ["like?"]
    results: [y]
    options: RandomNormal
    traits: [random]
    decode: decodeRandomNormal
  - name: RandomStandardNormal
    operands: [shape]
    results: [y]
    options: RandomStandardNormal
    traits: [random]
    decode: decodeRandomStandardNormal
  - name: Range
    operands: ["start?", "limit?", "delta?"]
    results: [y]
    options: Range
    ignore: [d_type]
    decode: decodeRange
  - name: UniformReal
    operands: [shape]
    results: [y]
    options: UniformReal
    traits: [random]
    decode: decodeUniformReal
  - {name: ZerosLike, operands: [x], results: [y], decode: decodeZerosLike}
