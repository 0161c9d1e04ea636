// Rules about the kernels, delegates and tensors of an ExecuTorch program.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/Sequence.h"

using namespace mg;

static bool isProgram(const Model &model) { return model.format == "executorch"; }

/// Whether it is in the portable or the quantized library. Every build has the prim operators.
static bool isSelectable(const Operator &op) {
  static constexpr StringLiteral libraries[] = {"aten", "dim_order_ops", "et_copy",
                                                "quantized_decomposed"};
  static constexpr StringLiteral prims[] = {"_local_scalar_dense", "sym_numel", "sym_size.int"};
  return op.schema && !op.schema->decoder.empty() && !op.schema->has(OpSchema::Nonstandard) &&
         llvm::is_contained(libraries, op.dialect) && !llvm::is_contained(prims, op.name);
}

/// Whether no standard library has it, and the configuration gives it no schema.
static bool isUnknownKernel(const Operator &op, const LintSettings &settings) {
  if (!op.schema)
    return op.dialect != "vulkan" && !op.dialect.starts_with("coreml");
  return op.schema->has(OpSchema::Nonstandard) &&
         llvm::none_of(settings.customDialects, [&](const Dialect &dialect) {
           return dialect.name == op.dialect && dialect.find(op.name);
         });
}

static void checkKernels(const Model &model, LintContext &lint) {
  if (!isProgram(model))
    return;
  const LintSettings &settings = lint.settings();
  for (const Operator *op : model.operators()) {
    bool isUnknown = isUnknownKernel(*op, settings);
    bool needsSelection = settings.selectedKernels && isSelectable(*op);
    if (!(isUnknown || needsSelection) || lint.nodesOf(*op).empty())
      continue;
    const Node &call = *lint.nodesOf(*op).front();
    std::string name = format("{}::{}", op->dialect, op->name);
    auto isIn = [&](ArrayRef<Glob> list) {
      return matchesAny(list, name) || matchesAny(list, displayName(call));
    };
    if (isIn(settings.kernels) || (needsSelection && isIn(*settings.selectedKernels)))
      continue;
    if (isUnknown)
      lint.report(call, "{} is in none of the portable, quantized and prim libraries", name);
    else
      lint.report(call, "{} is not among the kernels that the runtime's build selects", name)
          .help("add it to the build, and to 'selected-kernels'")
          .severity = Severity::Error;
  }
}

const Rule rules::missingKernel = {
    .name = "missing-kernel",
    .severity = Severity::Warning,
    .check = checkKernels,
    .summary =
        "A program calls a kernel that is in no standard library, or that the build leaves out.",
    .why = "Unless the application links one, the method fails when it is loaded. Kernels that the "
           "configuration lists, or gives a schema for, are spared. A standard kernel that "
           "`selected-kernels` omits is an error.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) {
    %y = aten.erfinv.out(%x) : f32[4]
  }
})",
    .hint = "link a library that has it and list it under 'kernels', or replace the operator",
};

namespace {

/// The heavy CPU kernels of each method, with those in its branches and loops.
class HeavyKernels {
public:
  struct Method {
    const Graph *graph = nullptr;
    bool delegates = false;
    const Node *firstDequantization = nullptr;
    uint64_t count = 0;
    std::map<StringRef, uint64_t> byName;

    std::string describe() const;
  };

  explicit HeavyKernels(const Model &model);

  std::vector<Method> methods;
  bool anyDelegates = false;
};

} // namespace

HeavyKernels::HeavyKernels(const Model &model) {
  static constexpr StringLiteral heavy[] = {"addmm.out", "bmm.out", "convolution.out", "mm.out"};
  for (const Graph *entry : isProgram(model) ? model.graphs() : ArrayRef<Graph *>()) {
    if (entry->kind != Graph::Kind::Entry)
      continue;
    Method &method = methods.emplace_back();
    method.graph = entry;
    llvm::DenseSet<const Graph *> seen;
    for (SmallVector<const Graph *> pending = {entry}; !pending.empty();) {
      for (const Node &node : pending.pop_back_val()->nodes()) {
        const Operator &op = node.op();
        if (op.dialect == "aten" && llvm::is_contained(heavy, op.name)) {
          ++method.count;
          ++method.byName[op.name];
        } else if (op.dialect == "quantized_decomposed" && op.name.starts_with("dequantize")) {
          if (!method.firstDequantization)
            method.firstDequantization = &node;
        } else if (node.meta.get("delegate")) {
          anyDelegates = method.delegates = true;
        } else {
          node.forEachGraph([&](Graph &body) {
            if (seen.insert(&body).second)
              pending.push_back(&body);
          });
        }
      }
    }
  }
}

std::string HeavyKernels::Method::describe() const {
  std::string text;
  for (auto [name, calls] : byName)
    text += format("{}{} aten.{}", text.empty() ? "" : ", ", calls, name);
  return text;
}

static void checkNoDelegate(const Model &, LintContext &lint) {
  constexpr uint64_t fewest = 4;
  for (const HeavyKernels::Method &method : lint.analysis<HeavyKernels>().methods)
    if (!method.delegates && method.count >= fewest)
      lint.report(*method.graph, "'{}' uses no delegate, and runs {} on CPU kernels",
                  method.graph->name, method.describe());
}

const Rule rules::noDelegate = {
    .name = "no-delegate",
    .severity = Severity::Note,
    .check = checkNoDelegate,
    .summary = "A method with 4 or more convolutions or matrix products uses no delegate.",
    .why =
        "The portable kernels are written for clarity, and are many times slower than a backend.",
    .example = "'forward' uses no delegate, and runs 4 aten.convolution.out on CPU kernels",
    .hint = "pass a partitioner, such as XnnpackPartitioner, to to_edge_transform_and_lower",
};

static void checkQuantizedOnCpu(const Model &, LintContext &lint) {
  const HeavyKernels &kernels = lint.analysis<HeavyKernels>();
  for (const HeavyKernels::Method &method : kernels.methods) {
    if (!method.firstDequantization || method.count == 0)
      continue;
    Diagnostic &finding =
        lint.report(*method.firstDequantization,
                    "'{}' dequantises outside any delegate, and computes {} in floating point",
                    method.graph->name, method.describe());
    if (!kernels.anyDelegates)
      finding.severity = Severity::Note;
  }
}

const Rule rules::quantizedOnCpu = {
    .name = "quantized-on-cpu",
    .severity = Severity::Warning,
    .check = checkQuantizedOnCpu,
    .summary = "A quantised layer is computed in floating point by CPU kernels.",
    .why =
        "It is slower than the float model, and needs the quantized kernel library as well. In a "
        "program with no delegate at all this is a note.",
    .example = R"(model executorch {
  graph @forward(%q: i8[4,4]) -> (%y) {
    %x = quantized_decomposed.dequantize_per_tensor.out(%q) {scale = 0.5, zero_point = 0, quant_min = -128, quant_max = 127} : f32[4,4]
    %y = aten.mm.out(%x, %x) : f32[4,4]
  }
})",
    .hint = "quantise with the quantizer of the backend that the model is lowered to",
};

static void checkPayloads(const Model &, LintContext &lint) {
  lint.forEachNode("executorch", {"opaque_delegate"}, [&](const Node &call) {
    if (Attribute damage = call.attr("damage"))
      lint.report(call, "the payload of {} is damaged: {}", call.meta.get("delegate").text(),
                  damage.text());
  });
}

const Rule rules::damagedDelegate = {
    .name = "damaged-delegate",
    .severity = Severity::Error,
    .check = checkPayloads,
    .summary = "The payload of a delegate cannot be decoded.",
    .why = "The program loads, and the backend fails when the method does.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) {
    %y = executorch.opaque_delegate(%x) {damage = "no value has the id 7"} meta {delegate = "XnnpackBackend"} : f32[4]
  }
})",
    .hint = "export the model again",
};

static void checkBorder(const Node &call, ArrayRef<Value *> outside, ArrayRef<Value *> inside,
                        StringRef side, LintContext &lint) {
  ArrayRef<Attribute> orders = call.attr(format("{}_dim_orders", side)).list();
  for (auto [position, outer, inner] : llvm::zip(llvm::seq(outside.size()), outside, inside)) {
    if (!outer || !inner || !outer->declaredType().hasRank())
      continue;
    Type type = outer->declaredType();
    ArrayRef<int64_t> order = position < orders.size() ? orders[position].ints() : std::nullopt;
    Shape seen(order.empty() ? type.dims() : ArrayRef<Dim>());
    for (int64_t axis : order)
      seen.push_back(type.dim(axis));
    // Backends give a scalar one axis.
    Type expected = inner->declaredType();
    if (!expected.hasRank() || std::min(type.rank(), expected.rank()) == 0 ||
        (seen.size() == expected.dims().size() &&
         std::ranges::equal(seen, expected.dims(), std::not_fn(provablyDiffer))))
      continue;
    Diagnostic &finding =
        lint.report(Site(call, outer), "the delegate sees {} {} as {}, but declares it as {}", side,
                    position, ArrayRef(seen), expected.dims());
    if (!order.empty())
      finding.note("the tensor is {} with dim_order {}", type, order);
  }
}

static void checkDelegateShapes(const Model &, LintContext &lint) {
  lint.forEachNode("executorch", {"delegate"}, [&](const Node &call) {
    if (const Graph *body = call.attr("body").graph()) {
      checkBorder(call, call.operands(), body->inputs(), "input", lint);
      checkBorder(call, call.results(), body->outputs(), "output", lint);
    }
  });
}

const Rule rules::delegateShape = {
    .name = "delegate-shape",
    .severity = Severity::Error,
    .check = checkDelegateShapes,
    .summary = "A delegate's argument does not have the shape that its graph declares.",
    .why =
        "XNNPACK sees sizes in memory order. A channels-last tensor with one channel gets an order "
        "that puts the channel elsewhere, and the convolution then reads the wrong cells.",
    .example = R"(model executorch {
  graph @forward(%x: f32[1,1,8,8]) -> (%y) {
    %y = executorch.delegate(%x) {body = @body, input_dim_orders = [[0, 2, 1, 3]]} meta {delegate = "XnnpackBackend"} : f32[1,8,8,1]
  }
  delegate @body(%a: f32[1,8,8,1]) -> (%b) {
    %b = xnnpack.XNNAbs(%a) : f32[1,8,8,1]
  }
})",
    .hint = "export with a contiguous example input",
};

static bool isChannelsLast(ArrayRef<int64_t> order) {
  return order == ArrayRef<int64_t>({0, 2, 3, 1}) || order == ArrayRef<int64_t>({0, 2, 3, 4, 1});
}

static void checkDimOrders(const Model &model, LintContext &lint) {
  if (!isProgram(model))
    return;
  // Results inherit an order, so each is reported where it first appears.
  llvm::DenseSet<std::pair<const Graph *, ArrayRef<int64_t>>> reported;
  for (const Value *value : lint.analysis<lint::Survey>().reordered) {
    ArrayRef<int64_t> order = value->meta.get("dim_order").ints();
    if (!order.empty() && !isChannelsLast(order) &&
        reported.insert({&value->graph(), order}).second)
      lint.report(*value, "{} has dim_order {}, which is neither contiguous nor channels-last",
                  describe(*value), order);
  }
}

const Rule rules::dimOrder = {
    .name = "dim-order",
    .severity = Severity::Warning,
    .check = checkDimOrders,
    .summary = "A tensor's memory order is neither contiguous nor channels-last.",
    .why = "Most kernels refuse any other order. The exporter derives it from strides, so a "
           "channels-last tensor with one channel gets [0,2,1,3].",
    .example = R"(model executorch {
  graph @forward(%x: f32[1,1,8,8] meta {dim_order = [0, 2, 1, 3]}) -> (%y) {
    %y = aten.relu.out(%x) : f32[1,1,8,8]
  }
})",
    .hint = "call .contiguous() on the tensor before exporting",
};

static void checkState(const Graph &graph, LintContext &lint) {
  if (!isProgram(lint.model()))
    return;
  for (const Value *value : graph.declarations())
    if (value->kind() == Value::Kind::State && !value->initialValue() &&
        !value->meta.get("supplied"))
      lint.report(*value, "{} {} is read, but no input, instruction or stored value fills it",
                  describe(*value), value->type());
}

const Rule rules::stateUninitialised = {
    .name = "state-uninitialised",
    .severity = Severity::Warning,
    .check = checkState,
    .summary = "A mutable buffer has no stored initial value.",
    .why = "The exporter drops it by default, so the first call reads whatever the arena holds. A "
           "cache whose unwritten part is masked can still leak NaN.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) {
    %total = state : f32[4]
    %y = aten.add.out(%total, %x) : f32[4]
    executorch.store(%total, %y)
  }
})",
    .hint = "add InitializedMutableBufferPass to the passes of ExecutorchBackendConfig",
};
