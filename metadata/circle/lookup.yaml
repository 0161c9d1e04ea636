# Operators that search, sample, or place cells by computed indices.
dialect: tflite
fbs: circle/options.fbs
anchors:
  - &floats [f16, bf16, f32, f64]
  - &numbers [f16, bf16, f32, f64, i8, u8, i16, u16, i32, u32, i64, u64]
  - &indices [i16, i32, i64]
  - &cells [f16, bf16, f32, f64, i4, u4, i8, u8, i16, u16, i32, u32, i64, u64, bool, string]
  - &complex [complex64, complex128]
  - &segments ["data:T", "segment_ids:I", "num_segments:J"]
  - &segment_types {T: *numbers, I: *indices, J: *indices}
operators:
  - {name: EMBEDDING_LOOKUP, operands: [ids, values], results: [output], decode: decodeEmbeddingLookup}
  - name: EMBEDDING_LOOKUP_SPARSE
    operands: [ids, indices, dense_shape, "weights:T", "values:T"]
    results: ["output:T"]
    types: {T: *floats}
    options: EmbeddingLookupSparseOptions
    decode: decodeEmbeddingLookupSparse
  - name: HASHTABLE_LOOKUP
    operands: ["lookups:I", "keys:I", "values:T"]
    results: ["output:T", "hits:u8"]
    types: {T: *cells, I: *indices}
    decode: decodeHashtableLookup
  - name: UNIQUE
    operands: ["input:T"]
    results: ["output:T", indices]
    types: {T: *cells}
    options: UniqueOptions
    decode: decodeUnique
  - name: BUCKETIZE
    operands: ["input:T"]
    results: ["output:i32"]
    types: {T: *numbers}
    options: BucketizeOptions
    decode: decodeBucketize
  - name: LSH_PROJECTION
    operands: [hash, input, "weights?"]
    results: ["output:i32"]
    options: LSHProjectionOptions
    decode: decodeLshProjection
    unsupported: it depends on FarmHash, which ONNX does not have
  - name: SKIP_GRAM
    operands: ["input:string"]
    results: ["output:string"]
    options: SkipGramOptions
    decode: decodeSkipGram
    unsupported: ONNX has no operator that lists the n-grams of a text
  - name: CONCAT_EMBEDDINGS
    operands: ["inputs*"]
    results: [output]
    options: ConcatEmbeddingsOptions
    unsupported: no public kernel defines it

  # Segments.
  - name: SEGMENT_SUM
    operands: ["data:T", "segment_ids:I"]
    results: ["output:T"]
    types: {T: *numbers, I: *indices}
    decode: decodeSegmentSum
  - {name: UNSORTED_SEGMENT_SUM, operands: *segments, results: ["output:T"], types: *segment_types,
     decode: decodeUnsortedSegmentSum}
  - {name: UNSORTED_SEGMENT_PROD, operands: *segments, results: ["output:T"], types: *segment_types,
     decode: decodeUnsortedSegmentProd}
  - {name: UNSORTED_SEGMENT_MIN, operands: *segments, results: ["output:T"], types: *segment_types,
     decode: decodeUnsortedSegmentMin}
  - {name: UNSORTED_SEGMENT_MAX, operands: *segments, results: ["output:T"], types: *segment_types,
     decode: decodeUnsortedSegmentMax}
  - name: SPARSE_TO_DENSE
    operands: [indices, output_shape, "values:T", "default_value:T"]
    results: ["output:T"]
    types: {T: *cells}
    options: SparseToDenseOptions
    ignore: [validate_indices]
    decode: decodeSparseToDense

  # Placement.
  - {name: MATRIX_DIAG, operands: ["diagonal:T"], results: ["output:T"], types: {T: *cells},
     decode: decodeMatrixDiag}
  - name: MATRIX_SET_DIAG
    operands: ["input:T", "diagonal:T"]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeMatrixSetDiag
  - name: REVERSE_SEQUENCE
    operands: ["input:T", seq_lengths]
    results: ["output:T"]
    types: {T: *cells}
    options: ReverseSequenceOptions
    decode: decodeReverseSequence
  - name: DYNAMIC_UPDATE_SLICE
    operands: ["operand:T", "update:T", start_indices]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeDynamicUpdateSlice
  - name: DILATE
    operands: ["input:T", dilations, "padding_value:T"]
    results: ["output:T"]
    types: {T: *cells}
    decode: decodeDilate
  - {name: BITCAST, operands: [input], results: [output], decode: decodeBitcast}

  # Suppression.
  - name: NON_MAX_SUPPRESSION_V4
    operands: ["boxes:f32", "scores:f32", max_output_size, "iou_threshold:f32", "score_threshold:f32"]
    results: ["selected_indices:i32", "valid_outputs:i32"]
    decode: decodeNonMaxSuppressionV4
  - name: NON_MAX_SUPPRESSION_V5
    operands: ["boxes:f32", "scores:f32", max_output_size, "iou_threshold:f32", "score_threshold:f32",
      "soft_nms_sigma:f32"]
    results: ["selected_indices:i32", "selected_scores:f32", "valid_outputs:i32"]
    decode: decodeNonMaxSuppressionV5

  # Sampling.
  - {name: RANDOM_UNIFORM, operands: [shape], results: ["output:T"], types: {T: *floats},
     traits: [random], options: RandomOptions, decode: decodeRandomUniform}
  - {name: RANDOM_STANDARD_NORMAL, operands: [shape], results: ["output:T"], types: {T: *floats},
     traits: [random], options: RandomOptions, decode: decodeRandomNormal}
  - name: MULTINOMIAL
    operands: ["logits:T", num_samples]
    results: ["output:I"]
    types: {T: *floats, I: *indices}
    traits: [random]
    options: RandomOptions
    decode: decodeMultinomial

  # Complex numbers.
  - {name: RFFT2D, operands: ["input:T", fft_length], results: [output], types: {T: [f32, f64]},
     decode: decodeRfft2d}
  - {name: REAL, operands: ["input:T"], results: [output], types: {T: *complex}, decode: decodeReal}
  - {name: IMAG, operands: ["input:T"], results: [output], types: {T: *complex}, decode: decodeImag}
  - {name: COMPLEX_ABS, operands: ["input:T"], results: [output], types: {T: *complex},
     decode: decodeComplexAbs}
