# Every key of the first release.
select: [dead-value, unused-input, unused-constant, over-budget, interface-mismatch, no-kernel,
         invalid-attribute, wrong-arity, reader-note, low-coverage, fragmented, huge-arena,
         missing-backend, missing-kernel]
ignore: unused-constant
severity: {unused-input: note, reader-note: warning, huge-arena: error}
exempt:
  - {rules: dead-value, values: "debug_*"}
  - {rules: [dead-value], operators: "{Sin,Cos}", nodes: ["probe[0-9]?"]}
fail-on: error
target: onnxruntime-1.26
opset: 17
allow-lfs-pointers: true
exclude: [vendor/, "models/**/old.mgir"]
baseline: accepted.json
budgets:
  file-size: 1 MiB
  parameters: 1.5K
  min-opset: 18
  max-opset: 20
  delegate-coverage: 90%
  partitions: 1
  arena-size: 1 KB
runtime:
  backends: [Xnnpack*]
  kernels: ["vendor::*"]
  selected-kernels: ["aten::sin.out"]
schemas:
  - ops/vendor.yaml
  - dialect: com.example
    anchors: [&floats [f32, f16]]
    operators:
      - name: Warp
        since: 1
        operands: ["image:T", "mask?:bool"]
        results: ["warped:T"]
        types: {T: *floats}
        attributes:
          radius: {kind: int, required: true}
          mode: {kind: string, default: edge, choices: [edge, zero]}
overrides:
  - files: models/net.mgir
    interface:
      inputs: {x: "f32[batch,?]", wide: [4], spare: }
      outputs: {y: f16}
  - files: [./models/lab]
    target: none
    severity: {dead-value: off}
    budgets: {file-size: 100 B, min-opset: 1, max-opset: 16}
