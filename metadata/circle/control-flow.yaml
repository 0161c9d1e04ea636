dialect: tflite
fbs: circle/options.fbs
anchors:
  - &graph {kind: graph, required: true}
  - &entries [i32, i64, f32, string]
operators:
  - name: IF
    operands: ["condition:bool", "inputs*"]
    results: ["outputs*"]
    options: IfOptions
    attributes: {then_subgraph_index: *graph, else_subgraph_index: *graph}
    decode: decodeIf
  - name: WHILE
    operands: ["inputs*"]
    results: ["outputs*"]
    options: WhileOptions
    attributes: {cond_subgraph_index: *graph, body_subgraph_index: *graph}
    decode: decodeWhile
  - name: CALL
    operands: ["inputs*"]
    results: ["outputs*"]
    options: CallOptions
    attributes: {subgraph: *graph}
    decode: decodeCall
  - name: CALL_ONCE
    traits: [effects]
    options: CallOnceOptions
    attributes: {init_subgraph_index: *graph}
    decode: decodeCallOnce
  - name: STABLEHLO_WHILE
    operands: ["inputs*"]
    results: ["outputs*"]
    options: StablehloWhileOptions
    attributes: {cond_subgraph_index: *graph, body_subgraph_index: *graph}
    decode: decodeWhile
  - name: STABLEHLO_CASE
    operands: [index, "inputs*"]
    results: ["outputs*"]
    options: StablehloCaseOptions
    attributes: {branch_subgraph_indices: {kind: graphs, required: true}}
    decode: decodeCase
  - name: STABLEHLO_COMPOSITE
    operands: ["inputs*"]
    results: ["outputs*"]
    options: StableHLOCompositeOptions
    attributes: {decomposition_subgraph_index: *graph, composite_attributes: any}
    ignore: [name, composite_attributes, composite_attributes_format, version]
    decode: decodeComposite

  # Resources.
  - name: VAR_HANDLE
    results: ["resource:resource"]
    options: VarHandleOptions
    decode: decodeVarHandle
  - {name: READ_VARIABLE, operands: [resource], results: [value], decode: decodeReadVariable}
  - name: ASSIGN_VARIABLE
    operands: [resource, value]
    traits: [effects]
    decode: decodeAssignVariable
  - name: HASHTABLE
    results: ["resource:resource"]
    options: HashtableOptions
    ignore: [key_dtype, value_dtype]
    decode: decodeHashtable
  - name: HASHTABLE_IMPORT
    operands: [resource, "keys:K", "values:V"]
    types: {K: *entries, V: *entries}
    traits: [effects]
    decode: decodeHashtableImport
  - name: HASHTABLE_FIND
    operands: [resource, "keys:K", "default_value:V"]
    results: ["values:V"]
    types: {K: *entries, V: *entries}
    decode: decodeHashtableFind
  - {name: HASHTABLE_SIZE, operands: [resource], results: ["size:i64"], decode: decodeHashtableSize}

  # Codes that stand for no computation.
  - name: DELEGATE
    operands: ["inputs*"]
    results: ["outputs*"]
    traits: [open_attributes]
    unsupported: it stands for nodes that a runtime has replaced, and the file does not hold them
  - name: PLACEHOLDER_FOR_GREATER_OP_CODES
    operands: ["inputs*"]
    results: ["outputs*"]
    traits: [open_attributes]
    unsupported: it only marks an operator whose real code is in another field, which the file lacks
