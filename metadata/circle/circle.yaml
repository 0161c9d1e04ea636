# Circle has every TFLite operator. These are the ones whose options it spells differently.
dialect: circle
extends: tflite
fbs: circle/options.fbs
operators: []
