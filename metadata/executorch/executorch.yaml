# What a program's instructions do besides calling kernels.
dialect: executorch
operators:
  # A tensor that shares the memory of another, and that no instruction writes.
  - name: view
    operands: [self, "size?"]
    results: [result]
    attributes: {size: {kind: ints, required: true}}
    decode: decodeView
  # Planned memory that is about to be overwritten in place.
  - {name: empty, results: [result], decode: decodeEmpty}
  # A list of integers, some of which are computed at run time.
  - {name: int_list, operands: ["items*"], results: [list], decode: decodeIntList}
  # What a mutable buffer holds when the method returns.
  - {name: store, operands: [state, value], traits: [effects], decode: decodeStore}
  - name: cond
    operands: [condition]
    results: ["results*"]
    attributes:
      then_branch: {kind: graph, required: true}
      else_branch: {kind: graph, required: true}
    decode: decodeCond
  # The body runs at least once. It returns whether to stop, and then the carried values.
  - name: loop
    operands: ["carried*"]
    results: ["results*"]
    attributes: {body: {kind: graph, required: true}}
    decode: decodeLoop
  - name: delegate
    operands: ["inputs*"]
    results: ["outputs*"]
    attributes:
      body: {kind: graph, required: true}
      # For each argument, the order in which the body sees its axes. Empty is contiguous.
      input_dim_orders: any
      output_dim_orders: any
      compile_specs: any
    ignore: [compile_specs]
    decode: decodeDelegate
  - name: opaque_delegate
    operands: ["inputs*"]
    results: ["outputs*"]
    traits: [open_attributes]
    unsupported: >-
      the backend stores its part of the model in a form that only its own runtime executes; export
      again with the XNNPACK or Vulkan partitioner, or with none
