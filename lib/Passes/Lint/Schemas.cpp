// Rules that hold nodes against the schemas of their operators.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Queries.h"
#include "modelgraph/IR/Verifier.h"

using namespace mg;
using namespace mg::lint;

/// Visits the first node of each operator that is used, with the number of its nodes.
static void forEachOperator(LintContext &lint, function_ref<void(const Node &, size_t)> visit) {
  for (const Operator *op : lint.model().operators())
    if (ArrayRef<const Node *> nodes = lint.nodesOf(*op); !nodes.empty())
      visit(*nodes.front(), nodes.size());
}

static void noteCount(Diagnostic &finding, size_t count) {
  if (count > 1)
    finding.note("{} nodes use it", count);
}

static void checkUnknownOperators(const Model &model, LintContext &lint) {
  for (const Problem &problem : lint.problems()) {
    if (problem.fault != Fault::UnknownOperator)
      continue;
    Diagnostic &finding = lint.report(problem);
    const Operator &op = problem.site.node->op();
    if (!model.isOnnx()) {
      finding.help("if a newer runtime defines it, describe it under 'schemas' in .mglint.yaml");
      continue;
    }
    for (StringRef other : {"onnx", "ai.onnx.ml", "com.microsoft"})
      if (const Dialect *dialect = findDialect(other);
          other != op.dialect && dialect && dialect->find(op.name))
        finding.note("{} has an operator of that name",
                     other == onnxDialect ? "the default domain" : other);
  }
}

const Rule rules::unknownOperator = {
    .name = "unknown-operator",
    .severity = Severity::Error,
    .check = checkUnknownOperators,
    .summary = "An operator does not exist in its operator set.",
    .why = "Runtimes refuse the model. The name is misspelt, too new or too old for the imported "
           "opset, or that of a local function that the model lacks. Operators that an application "
           "supplies come under custom-operator.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Gelu(%x) : f32[4]
  }
})",
    .hint = "correct the name or the domain, or export at an opset that has the operator",
};

/// Changing the opset number alone is the usual cause, so the versions that fit are named.
static void reportWithVersions(Fault fault, LintContext &lint) {
  for (const Problem &problem : lint.problems()) {
    if (problem.fault != fault)
      continue;
    Diagnostic &finding = lint.report(problem);
    const Node *node = problem.site.node;
    const Dialect *dialect = node && node->schema() ? findDialect(node->op().dialect) : nullptr;
    if (!dialect || !node->op().version)
      continue;
    auto fits = [&](const OpSchema &schema) {
      FaultSink sink;
      verifySchema(*node, schema, sink);
      return !sink.failed();
    };
    std::span<const OpSchema> versions = dialect->versionsOf(node->op().name);
    auto first = std::ranges::find_if(versions, fits);
    if (first == versions.end() || fits(*node->schema()))
      continue;
    int32_t until = std::prev(std::find_if_not(first, versions.end(), fits))->until;
    finding.note("the node has the form of {}",
                 until == INT32_MAX ? format("opset {} and later", first->since)
                                    : format("opsets {} to {}", first->since, until - 1));
  }
}

static void checkArity(const Model &, LintContext &lint) { reportWithVersions(Fault::Arity, lint); }

const Rule rules::wrongArity = {
    .name = "wrong-arity",
    .severity = Severity::Error,
    .check = checkArity,
    .summary = "A node or a body has too many or too few operands or results.",
    .why = "Runtimes refuse the model. It often follows a change of the opset number alone, since "
           "operators gain operands between versions.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Unsqueeze(%x) : f32[1,4]
  }
})",
    .hint = "give it the operands and results that its operator takes at this version",
};

static void checkAttributes(const Model &, LintContext &lint) {
  reportWithVersions(Fault::Attribute, lint);
}

const Rule rules::invalidAttribute = {
    .name = "invalid-attribute",
    .severity = Severity::Error,
    .check = checkAttributes,
    .summary = "An attribute is missing, unknown, of the wrong kind or out of range.",
    .why = "Runtimes refuse the model, or fail when they reach the node.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Elu(%x) {alpha = 1} : f32[4]
  }
})",
    .hint = "correct the attribute, or export the model again",
};

static void checkImports(const Model &model, LintContext &lint) {
  if (!isOnnxModel(model))
    return;
  llvm::DenseSet<StringRef> reported;
  forEachOperator(lint, [&](const Node &node, size_t) {
    const Operator &op = node.op();
    if (op.version || !reported.insert(op.dialect).second)
      return;
    bool isLocal = isInFunction(node.graph());
    bool isImplied = findDialect(op.dialect) && !model.opsets.empty() && !isLocal;
    lint.report(node, "{} comes from {}, which the {} does not import", op.name,
                op.isOnnx ? "the default domain" : format("domain '{}'", op.dialect),
                isLocal ? "function" : "model")
        .severity = isImplied ? Severity::Warning : Severity::Error;
  });
}

const Rule rules::missingOpsetImport = {
    .name = "missing-opset-import",
    .severity = Severity::Warning,
    .check = checkImports,
    .summary = "An ONNX node comes from a domain that the model does not import.",
    .why = "The ONNX checker refuses the model, and the version of the operator is anyone's guess. "
           "ONNX Runtime supplies the import for its own domains. For any other, in a function, or "
           "if there is no import at all, this is an error.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = "com.microsoft".Gelu(%x) : f32[4]
  }
})",
    .hint = "add the domain and its version to opset_import",
};

static bool takeSameArguments(const OpSchema &a, const OpSchema &b) {
  return a.operands.size() == b.operands.size() &&
         llvm::all_of(a.attributes, [&](const AttrSchema &attribute) {
           const AttrSchema *other = b.findAttribute(attribute.name);
           return other && other->defaultValue == attribute.defaultValue;
         });
}

static void checkFunctionOpsets(const Model &model, LintContext &lint) {
  llvm::DenseMap<StringRef, int64_t> imported;
  for (const Opset &opset : model.opsets)
    imported[dialectOfDomain(opset.domain)] = opset.version;
  forEachOperator(lint, [&](const Node &node, size_t count) {
    const Operator &op = node.op();
    auto version = imported.find(op.dialect);
    if (!op.schema || !op.version || version == imported.end() || op.version == version->second)
      return;
    const Dialect *dialect = findDialect(op.dialect);
    const OpSchema *inlined = dialect ? dialect->find(op.name, version->second) : op.schema;
    if (inlined == op.schema)
      return;
    FaultSink sink;
    if (inlined)
      verifySchema(node, *inlined, sink);
    Diagnostic &finding =
        lint.report(node,
                    "{} differs between opset {}, which the function imports, and the "
                    "model's opset {}",
                    displayName(node), *op.version, version->second);
    if (inlined && !sink.failed() && takeSameArguments(*op.schema, *inlined))
      finding.severity = Severity::Warning;
    noteCount(finding, count);
  });
}

const Rule rules::opsetConflict = {
    .name = "opset-conflict",
    .severity = Severity::Error,
    .check = checkFunctionOpsets,
    .summary = "A local function imports an opset in which an operator differs from the model's.",
    .why = "Runtimes inline the function under the model's opset, where the node is invalid or "
           "means something else. If it takes the same arguments in both, only the ONNX checker "
           "objects, and this is a warning.",
    .example = R"(
model onnx opset("" = 17, "local" = 1) {
  graph @main(%x: f32[4,1]) -> (%y) {
    %y = local.Drop(%x) meta {callee = @Drop} : f32[4]
  }
  function @Drop(%a) -> (%b) opset("" = 12) {
    %b = onnx.Squeeze(%a) {axes = [1]}
  }
})",
    .hint = "write the function for the opset that the model imports",
};

static void checkNewerOpsets(const Model &model, LintContext &lint) {
  llvm::DenseSet<StringRef> seen;
  forEachOperator(lint, [&](const Node &node, size_t) {
    const Operator &op = node.op();
    if (!op.version || !seen.insert(op.dialect).second)
      return;
    if (int64_t newest = newestKnownOpset(op.dialect); newest != 0 && *op.version > newest)
      lint.report({}, "the model imports {} at opset {}, and the newest that mglint knows is {}",
                  op.dialect, *op.version, newest);
  });
}

const Rule rules::newerOpset = {
    .name = "newer-opset",
    .severity = Severity::Note,
    .check = checkNewerOpsets,
    .summary = "An ONNX model imports an opset that is newer than mglint.",
    .why = "Its operators, operands and attributes cannot be held against their schemas.",
    .example = R"(
model onnx opset("" = 99) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "update mglint",
};

/// ONNX Runtime adds these to the default domain. Each has a schema from version 1, and the number
/// is the opset from which the standard has it too.
static constexpr std::pair<StringRef, int64_t> runtimeOperators[] = {
    {"Affine", INT64_MAX},
    {"Crop", INT64_MAX},
    {"DynamicSlice", INT64_MAX},
    {"GRUUnit", INT64_MAX},
    {"GivenTensorFill", INT64_MAX},
    {"ImageScaler", INT64_MAX},
    {"LayerNormalization", 17},
    {"MeanVarianceNormalization", 9},
    {"MemcpyFromHost", INT64_MAX},
    {"MemcpyToHost", INT64_MAX},
    {"ParametricSoftplus", INT64_MAX},
    {"Scale", INT64_MAX},
    {"ScaledTanh", INT64_MAX},
    {"SimplifiedLayerNormalization", INT64_MAX},
    {"ThresholdedRelu", 10},
};

static void checkNonstandardOperators(const Model &model, LintContext &lint) {
  if (!isOnnxModel(model) || !lint.settings().target.empty())
    return;
  forEachOperator(lint, [&](const Node &node, size_t count) {
    const Operator &op = node.op();
    if (!op.isOnnx || !op.schema || !op.version)
      return;
    for (auto [name, since] : runtimeOperators) {
      if (name != op.name || *op.version >= since)
        continue;
      Diagnostic &finding = lint.report(
          node, "{} is not a standard operator at opset {}; only ONNX Runtime defines it", name,
          *op.version);
      noteCount(finding, count);
      if (since != INT64_MAX)
        finding.help("export at opset {} or later", since);
    }
  });
}

const Rule rules::nonstandardOperator = {
    .name = "nonstandard-operator",
    .severity = Severity::Warning,
    .check = checkNonstandardOperators,
    .summary = "An operator in ONNX's default domain is one that only ONNX Runtime defines.",
    .why = "The ONNX checker and other runtimes refuse the model. With `--target onnxruntime` it "
           "is spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %gain = const f32[4] splat(1.0)
    %y = onnx.SimplifiedLayerNormalization(%x, %gain) : f32[4]
  }
})",
    .hint = "keep the model from before ONNX Runtime's optimiser, or set onnxruntime as the target",
};

static void checkCustomOperators(const Model &model, LintContext &lint) {
  forEachOperator(lint, [&](const Node &node, size_t count) {
    const Operator &op = node.op();
    bool isCustom = model.isOnnx() ? !findDialect(op.dialect) : op.dialect == "custom";
    if (!isCustom || op.schema || node.meta.get("callee") || node.meta.get("delegate") ||
        op.name.starts_with("Flex") || isSupplied(node, lint.settings()))
      return;
    if (!lint.isFaulty(node))
      noteCount(lint.report(node,
                            "{} is a custom operator with no known schema, so it is not checked",
                            displayName(node)),
                count);
  });
}

const Rule rules::customOperator = {
    .name = "custom-operator",
    .severity = Severity::Note,
    .check = checkCustomOperators,
    .summary = "An operator is not its format's own, and has no known schema.",
    .why = "The application must register a kernel for it, no delegate takes it, and shapes are "
           "not followed through it. Operators listed under `runtime: kernels` are spared.",
    .example = R"(
model onnx opset("" = 17, "com.example" = 1) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = "com.example".Warp(%x) : f32[4]
  }
})",
    .hint =
        "register its kernel in the application, and describe it under 'schemas' in .mglint.yaml",
};

static void checkFlexOperators(const Model &, LintContext &lint) {
  forEachOperator(lint, [&](const Node &node, size_t count) {
    StringRef name = node.op().name;
    if (node.op().dialect == "custom" && name.consume_front("Flex") &&
        !isSupplied(node, lint.settings()))
      noteCount(lint.report(node, "{} is the TensorFlow operator {}, which needs the Flex delegate",
                            displayName(node), name),
                count);
  });
}

const Rule rules::flexOperator = {
    .name = "flex-operator",
    .severity = Severity::Warning,
    .check = checkFlexOperators,
    .summary = "A TFLite or Circle model holds a TensorFlow operator.",
    .why = "The standard runtime refuses the model. The application must link the Flex delegate, "
           "which is many times the size of the runtime and does not exist for microcontrollers.",
    .example = R"(
model tflite {
  graph @main(%x: f32[4]) -> (%y) {
    %y = custom.FlexErf(%x) : f32[4]
  }
})",
    .hint = "rewrite it with built-in operators, or list Flex* under 'runtime: kernels' in "
            ".mglint.yaml",
};

static void checkCompiledPrograms(const Model &model, LintContext &lint) {
  if (model.format == "executorch") // Its delegates have rules of their own.
    return;
  forEachOperator(lint, [&](const Node &node, size_t count) {
    StringRef backend = node.meta.get("delegate").text();
    bool isProgram = node.op().dialect == "custom" || node.op().name == "Custom" ||
                     node.op().name == "RUN_MODEL";
    if (isProgram && !backend.empty() && !runsGraphs(node) && !node.op().name.starts_with("Flex"))
      noteCount(lint.report(node,
                            "{} is a program compiled for {}, whose operators are not checked",
                            displayName(node), backend),
                count);
  });
}

const Rule rules::compiledProgram = {
    .name = "compiled-program",
    .severity = Severity::Note,
    .check = checkCompiledPrograms,
    .summary = "A node holds a program that was compiled for an accelerator.",
    .why = "The model runs only with that hardware and its driver, such as an Edge TPU or an "
           "Ethos-U, and what the program computes cannot be seen.",
    .example = R"(
model tflite {
  graph @main(%x: i8[4]) -> (%y) {
    %y = custom."ethos-u"(%x) meta {delegate = "Ethos-U"} : i8[4]
  }
})",
    .hint = "also lint the model from before it was compiled",
};
