# The operators that only Circle has.
dialect: circle
fbs: circle/options.fbs
operators:
  - name: INSTANCE_NORM
    operands: [input, gamma, beta]
    results: [output]
    options: InstanceNormOptions
    decode: decodeInstanceNorm
  - name: RMS_NORM
    operands: [input, gamma]
    results: [output]
    options: RmsNormOptions
    decode: decodeRmsNorm
  - name: ROPE
    operands: [input, sin_table, cos_table]
    results: [output]
    options: RoPEOptions
    decode: decodeRope
  - name: GRU
    operands: [input, hidden_hidden, "hidden_hidden_bias?", hidden_input, "hidden_input_bias?", state]
    results: [output]
    options: GRUOptions
    ignore: [fused_activation_function, time_major]
    decode: decodeGru
  - name: ATTENTION
    operands: [input, wq, wk, wv, wo, cos_table, sin_table, mask, k_cache, v_cache, position]
    results: [output]
    decode: decodeAttention
  - name: BCQ_FULLY_CONNECTED
    operands: [input, weights_scales, weights_binary, "bias?", weights_clusters]
    results: [output]
    options: BCQFullyConnectedOptions
    decode: decodeBcqFullyConnected
    unsupported: no public kernel defines how its weights are packed
  - name: BCQ_GATHER
    operands: [input_scales, input_binary, indices, input_clusters]
    results: [output]
    options: BCQGatherOptions
    decode: decodeBcqGather
    unsupported: no public kernel defines how its table is packed
  - name: RUN_MODEL
    operands: ["inputs*"]
    results: ["outputs*"]
    options: RunModelOptions
    unsupported: it runs a model in another file, so convert that one
