#include "Onnx/Messages.h"

#include "modelgraph/IR/Verifier.h"

#include "llvm/ADT/MapVector.h"

using namespace mg;

/// New enough for nearly every operator, and old enough for the runtimes in use.
static constexpr int64_t preferredOpset = 21;

static bool takesTypes(const OpSchema &schema, std::span<const PortSchema> ports,
                       ArrayRef<Value *> values) {
  for (auto [index, value] : llvm::enumerate(values)) {
    const PortSchema *port = OpSchema::portAt(ports, index);
    if (value && port && port->typeVariable >= 0 &&
        !schema.types[port->typeVariable].allows(value->type()))
      return false;
  }
  return true;
}

static size_t countMisfits(Model &model, ArrayRef<Node *> nodes, int64_t version) {
  return llvm::count_if(nodes, [&](Node *node) {
    node->setOp(model.getOperator(node->op().dialect, node->op().name, version));
    const OpSchema *schema = node->schema();
    if (!schema)
      return true;
    FaultSink sink;
    verifySchema(*node, sink);
    return sink.takeFailure() || !takesTypes(*schema, schema->operands, node->operands()) ||
           !takesTypes(*schema, schema->results, node->results());
  });
}

/// The version that the most nodes fit. Ties go to the preferred one, then to those before it.
static int64_t bestVersion(Model &model, StringRef dialect, ArrayRef<Node *> nodes) {
  int64_t newest = 1;
  if (const Dialect *known = findDialect(dialect))
    for (const OpSchema &schema : known->operators)
      newest = std::max<int64_t>(newest, schema.since);
  int64_t first = std::min(newest, preferredOpset);
  int64_t best = first;
  size_t fewest = SIZE_MAX;
  for (int64_t step = 0; step < newest && fewest != 0; ++step) {
    int64_t version = step < first ? first - step : step + 1;
    if (size_t misfits = countMisfits(model, nodes, version); misfits < fewest) {
      best = version;
      fewest = misfits;
    }
  }
  return best;
}

void mg::assumeOpsets(Model &model, std::optional<int64_t> requested) {
  llvm::MapVector<StringRef, std::vector<Node *>> byDialect;
  byDialect[onnxDialect];
  for (Graph *graph : model.graphs())
    if (graph->opsets.empty())
      for (Node &node : graph->nodes())
        byDialect[node.op().dialect].push_back(&node);

  SmallVector<Opset> opsets;
  for (const auto &[dialect, nodes] : byDialect) {
    bool isDefault = dialect == onnxDialect;
    int64_t version = isDefault && requested ? *requested : bestVersion(model, dialect, nodes);
    opsets.push_back({isDefault ? "" : dialect, version});
    for (Node *node : nodes)
      node->setOp(model.getOperator(dialect, node->op().name, version));
  }
  model.opsets = model.saveArray<Opset>(opsets);
}
