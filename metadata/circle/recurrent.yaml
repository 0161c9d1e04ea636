dialect: tflite
fbs: circle/options.fbs
operators:
  # The basic kernel has five operands with other meanings, and four results.
  - name: LSTM
    operands: [input, "input_to_input_weights?", input_to_forget_weights, input_to_cell_weights,
      input_to_output_weights, "recurrent_to_input_weights?", "recurrent_to_forget_weights?",
      "recurrent_to_cell_weights?", "recurrent_to_output_weights?", "cell_to_input_weights?",
      "cell_to_forget_weights?", "cell_to_output_weights?", "input_gate_bias?", "forget_gate_bias?",
      "cell_gate_bias?", "output_gate_bias?", "projection_weights?", "projection_bias?",
      "output_state?", "cell_state?", "input_layer_norm_coefficients?",
      "forget_layer_norm_coefficients?", "cell_layer_norm_coefficients?",
      "output_layer_norm_coefficients?"]
    results: [output, "state?", "joined_input?", "gate_sums?"]
    options: LSTMOptions
    attributes: {intermediates: types}
    ignore: [asymmetric_quantize_inputs, intermediates]
    decode: decodeLstm
  - name: UNIDIRECTIONAL_SEQUENCE_LSTM
    operands: [input, "input_to_input_weights?", input_to_forget_weights, input_to_cell_weights,
      input_to_output_weights, "recurrent_to_input_weights?", recurrent_to_forget_weights,
      recurrent_to_cell_weights, recurrent_to_output_weights, "cell_to_input_weights?",
      "cell_to_forget_weights?", "cell_to_output_weights?", "input_gate_bias?", forget_gate_bias,
      cell_gate_bias, output_gate_bias, "projection_weights?", "projection_bias?", output_state,
      cell_state, "input_layer_norm_coefficients?", "forget_layer_norm_coefficients?",
      "cell_layer_norm_coefficients?", "output_layer_norm_coefficients?"]
    results: [output]
    options: UnidirectionalSequenceLSTMOptions
    attributes: {intermediates: types}
    ignore: [asymmetric_quantize_inputs, diagonal_recurrent_tensors, intermediates]
    decode: decodeSequenceLstm
  - name: BIDIRECTIONAL_SEQUENCE_LSTM
    operands: [input, "fw_input_to_input_weights?", fw_input_to_forget_weights,
      fw_input_to_cell_weights, fw_input_to_output_weights, "fw_recurrent_to_input_weights?",
      fw_recurrent_to_forget_weights, fw_recurrent_to_cell_weights, fw_recurrent_to_output_weights,
      "fw_cell_to_input_weights?", "fw_cell_to_forget_weights?", "fw_cell_to_output_weights?",
      "fw_input_gate_bias?", fw_forget_gate_bias, fw_cell_gate_bias, fw_output_gate_bias,
      "fw_projection_weights?", "fw_projection_bias?", "bw_input_to_input_weights?",
      bw_input_to_forget_weights, bw_input_to_cell_weights, bw_input_to_output_weights,
      "bw_recurrent_to_input_weights?", bw_recurrent_to_forget_weights,
      bw_recurrent_to_cell_weights, bw_recurrent_to_output_weights, "bw_cell_to_input_weights?",
      "bw_cell_to_forget_weights?", "bw_cell_to_output_weights?", "bw_input_gate_bias?",
      bw_forget_gate_bias, bw_cell_gate_bias, bw_output_gate_bias, "bw_projection_weights?",
      "bw_projection_bias?", fw_output_state, fw_cell_state, bw_output_state, bw_cell_state,
      "aux_input?", "fw_aux_input_to_input_weights?", "fw_aux_input_to_forget_weights?",
      "fw_aux_input_to_cell_weights?", "fw_aux_input_to_output_weights?",
      "bw_aux_input_to_input_weights?", "bw_aux_input_to_forget_weights?",
      "bw_aux_input_to_cell_weights?", "bw_aux_input_to_output_weights?"]
    results: [fw_output, "bw_output?"]
    options: BidirectionalSequenceLSTMOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeBidirectionalLstm
  - name: RNN
    operands: [input, weights, recurrent_weights, bias, state]
    results: [output]
    options: RNNOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeRnn
  - name: UNIDIRECTIONAL_SEQUENCE_RNN
    operands: [input, weights, recurrent_weights, bias, state]
    results: [output]
    options: SequenceRNNOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeSequenceRnn
  - name: BIDIRECTIONAL_SEQUENCE_RNN
    operands: [input, fw_weights, fw_recurrent_weights, fw_bias, fw_state, bw_weights,
      bw_recurrent_weights, bw_bias, bw_state, "aux_input?", "fw_aux_weights?", "bw_aux_weights?"]
    results: [fw_output, "bw_output?"]
    options: BidirectionalSequenceRNNOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeBidirectionalRnn
  - name: SVDF
    operands: [input, weights_feature, weights_time, "bias?", state]
    results: [output]
    options: SVDFOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeSvdf
