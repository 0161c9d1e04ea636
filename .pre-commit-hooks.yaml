- id: mglint
  name: mglint
  description: Lint machine-learning models. Builds mglint from source on first use.
  entry: mglint
  language: python
  # One process lints in parallel, and keeps its output in order.
  require_serial: true
  files: &models >-
    (?ix) ( \.( onnx | ort | pb | pbtxt | prototxt | textproto | txtpb | onnxjson | onnxtxt | onnxtext
    | json | circle | tflite | tfl | lite | ms | msw | pte | ptd | bpte | tmfile | mgir
    | bin | data | weights ) | \.onnx[._](data|meta)[_0-9]* )$

- id: mglint-system
  name: mglint
  description: Lint machine-learning models with the mglint that is on the PATH.
  entry: mglint
  language: system
  require_serial: true
  files: *models
