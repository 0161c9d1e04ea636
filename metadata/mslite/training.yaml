# MindSpore Lite primitives of training graphs.
dialect: mslite
fbs: mslite/mslite.fbs
anchors:
  - &gradient an output depends on this gradient of a training graph; export it for inference
  - &optimizer an output depends on this optimiser of a training graph; export it for inference
operators:
  # The forward pass, which converts as it runs in evaluation mode.
  - name: Assign
    operands: [variable, value]
    results: ["done?"]
    traits: [effects]
    decode: decodeAssign
  - name: AssignAdd
    operands: [variable, value]
    results: ["sum?"]
    traits: [effects]
    decode: decodeAssignAdd
  - name: BinaryCrossEntropy
    operands: [x, labels, "weights?"]
    results: [loss]
    options: BinaryCrossEntropy
    decode: decodeBinaryCrossEntropy
  - name: Dropout
    operands: [x]
    results: [y, "mask?"]
    options: Dropout
    ignore: [keep_prob]
    decode: decodeDropout
  - name: NLLLoss
    operands: [x, labels, weights]
    results: [loss, total_weight]
    options: NLLLoss
    decode: decodeNllLoss
  - name: SigmoidCrossEntropyWithLogits
    operands: [x, labels]
    results: [loss]
    decode: decodeSigmoidCrossEntropy
  - name: SmoothL1Loss
    operands: [x, labels]
    results: [loss]
    options: SmoothL1Loss
    decode: decodeSmoothL1Loss
  - name: SoftmaxCrossEntropyWithLogits
    operands: [x, labels]
    results: [loss, "gradient?"]
    decode: decodeSoftmaxCrossEntropy
  - name: SparseSoftmaxCrossEntropyWithLogits
    operands: [x, labels]
    results: [loss_or_gradient]
    options: SparseSoftmaxCrossEntropyWithLogits
    decode: decodeSparseSoftmaxCrossEntropy

  # Optimisers, which update their first operands in place.
  - name: Adam
    operands: [weight, m, v, beta1_power, beta2_power, rate, beta1, beta2, epsilon, gradient]
    results: ["done*"]
    options: Adam
    traits: [effects]
    unsupported: *optimizer
  - name: AdamWeightDecay
    operands: [weight, m, v, rate, beta1, beta2, epsilon, decay, gradient]
    results: ["done*"]
    options: AdamWeightDecay
    traits: [effects]
    unsupported: *optimizer
  - name: ApplyMomentum
    operands: [weight, velocity, rate, gradient, momentum]
    results: ["done*"]
    options: ApplyMomentum
    traits: [effects]
    unsupported: *optimizer
  - name: SGD
    operands: [weight, gradient, rate, velocity, momentum, is_first]
    results: ["done*"]
    options: SGD
    traits: [effects]
    unsupported: *optimizer

  # Gradients. Their results have the types that the file states.
  - {name: AbsGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: ActivationGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: ActivationGrad
    unsupported: *gradient
  - {name: AddGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: AvgPoolGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: AvgPoolGrad
    unsupported: *gradient
  - name: BatchNormGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: BatchNormGrad
    unsupported: *gradient
  - {name: BiasAddGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: BinaryCrossEntropyGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: BinaryCrossEntropyGrad
    unsupported: *gradient
  - name: Conv2DBackpropFilterFusion
    operands: ["inputs+"]
    results: ["gradients+"]
    options: Conv2DBackpropFilterFusion
    unsupported: *gradient
  - name: Conv2DBackpropInputFusion
    operands: ["inputs+"]
    results: ["gradients+"]
    options: Conv2DBackpropInputFusion
    unsupported: *gradient
  - name: DeConv2DGradFilter
    operands: ["inputs+"]
    results: ["gradients+"]
    options: DeConv2DGradFilter
    unsupported: *gradient
  - {name: DivGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: DropoutGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: DropoutGrad
    unsupported: *gradient
  - {name: FlattenGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: LSTMGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: LSTMGrad
    unsupported: *gradient
  - name: LSTMGradData
    operands: ["inputs+"]
    results: ["gradients+"]
    options: LSTMGradData
    unsupported: *gradient
  - name: LSTMGradWeight
    operands: ["inputs+"]
    results: ["gradients+"]
    options: LSTMGradWeight
    unsupported: *gradient
  - name: LayerNormGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: LayerNormGrad
    unsupported: *gradient
  - {name: LogGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: MaxPoolGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: MaxPoolGrad
    unsupported: *gradient
  - name: MaximumGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: MaximumGrad
    unsupported: *gradient
  - name: MinimumGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: MinimumGrad
    unsupported: *gradient
  - {name: MulGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: NLLLossGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: NLLLossGrad
    unsupported: *gradient
  - {name: NegGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: PowerGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: PowerGrad
    unsupported: *gradient
  - name: ResizeGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: ResizeGrad
    unsupported: *gradient
  - {name: RsqrtGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: SigmoidCrossEntropyWithLogitsGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    unsupported: *gradient
  - name: SmoothL1LossGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: SmoothL1LossGrad
    unsupported: *gradient
  - {name: SqrtGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
  - name: StridedSliceGrad
    operands: ["inputs+"]
    results: ["gradients+"]
    options: StridedSliceGrad
    unsupported: *gradient
  - {name: SubGrad, operands: ["inputs+"], results: ["gradients+"], unsupported: *gradient}
