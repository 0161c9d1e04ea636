# Circle has every TFLite operator, and spells the options of one differently.
dialect: circle
extends: tflite
fbs: circle/options.fbs
operators:
  - name: BATCH_MATMUL
    operands: [x, y]
    results: [output]
    options: CircleBatchMatMulOptions
    ignore: [asymmetric_quantize_inputs]
    decode: decodeCircleBatchMatMul
