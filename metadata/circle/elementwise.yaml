dialect: tflite
fbs: circle/options.fbs
operators: []
