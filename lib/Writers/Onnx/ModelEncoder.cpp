#include "Onnx/ModelEncoder.h"

#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"
#include "modelgraph/Support/Version.h"

#include "onnx/onnx.pb.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

using namespace mg;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;

namespace {

struct Declaration {
  const Value *value = nullptr;
  Type type;
  Attrs meta;
};

} // namespace

/// Puts \p items in the order that the reader recorded under \p key, if that still fits them.
template <typename T>
static void restoreOrder(const Graph &graph, StringRef key, std::vector<T> &items) {
  const Tensor *recorded = graph.meta.get(key).tensor();
  std::optional<Ints> order = recorded ? recorded->toInts(items.size()) : std::nullopt;
  if (!order || order->size() != items.size())
    return;
  std::vector<bool> used(items.size());
  std::vector<T> ordered;
  for (uint64_t index : *order) {
    if (index >= items.size() || used[index])
      return;
    used[index] = true;
    ordered.push_back(items[index]);
  }
  items = std::move(ordered);
}

/// An entry of a value's `redeclared` list. Without a type it repeats the value's own declaration.
static Declaration redeclaration(const Value &value, Attrs entry) {
  if (Attribute type = entry.get("type"))
    return {&value, type.type(), entry};
  return {&value, value.declaredType(), value.meta};
}

void ModelEncoder::writeNode(const Node &node) {
  // A capture is written as the name of its owner's operand.
  node.forEachGraph([&](const Graph &body) {
    if (!body.captures().empty() && body.owner != &node)
      fail(invalid("graph '{}' has captures, so only one node can run it", names.of(body)));
  });
  for (const Value *operand : node.operands())
    wire.text(NodeProto::kInputFieldNumber, names.of(operand));
  for (const Value *result : node.results())
    wire.text(NodeProto::kOutputFieldNumber, names.of(result));
  wire.textIfAny(NodeProto::kNameFieldNumber, names.of(node));
  wire.text(NodeProto::kOpTypeFieldNumber, node.op().name);
  for (const NamedAttr &attr : node.attrs())
    writeAttribute(NodeProto::kAttributeFieldNumber, attr,
                   node.schema() ? node.schema()->findAttribute(attr.name) : nullptr, node.meta);
  wire.textIfAny(NodeProto::kDomainFieldNumber,
                 node.op().isOnnx ? node.meta.get("domain").text() : node.op().dialect);
  wire.textIfAny(NodeProto::kOverloadFieldNumber, node.meta.get("overload").text());
  writeAnnotations(node.meta, NodeProto::kDocStringFieldNumber,
                   NodeProto::kMetadataPropsFieldNumber);
}

void ModelEncoder::writeNodes(int number, const Graph &graph) {
  size_t count = 0;
  forEachInOrder(graph, [&](const Node &node) {
    wire.message(number, [&] { writeNode(node); });
    ++count;
  });
  if (count != graph.numNodes())
    fail(invalid("graph '{}' has a cycle", names.of(graph)));
}

void ModelEncoder::writeInitializers(const Graph &graph, bool sparse) {
  std::vector<const Value *> values;
  for (ArrayRef<Value *> list : {graph.inputs(), graph.declarations()}) {
    for (const Value *value : list) {
      if (value->kind() == Value::Kind::State)
        return fail(unsupported("{} is a variable, which ONNX lacks", describe(*value)));
      if (value->kind() == Value::Kind::Constant)
        needIrVersion(4);
      if (value->kind() != Value::Kind::Undefined && value->tensor())
        values.push_back(value);
    }
  }
  restoreOrder(graph, "initializer_order", values);
  for (const Value *value : values)
    if (isSparse(*value->tensor()) == sparse)
      writeTensor(sparse ? GraphProto::kSparseInitializerFieldNumber
                         : GraphProto::kInitializerFieldNumber,
                  *value->tensor(), names.of(value));
}

void ModelEncoder::writeInterface(const Graph &graph) {
  auto own = [&](const Value &value) -> Declaration {
    // A main graph must have types, so inference stands in for one that is left out.
    Type declared = value.declaredType();
    bool isInferred = lowered ? value.type().hasRank() || !declared.hasRank()
                              : declared.isUnknown() && graph.kind == Graph::Kind::Entry;
    return {&value, isInferred ? value.type() : declared, value.meta};
  };
  for (const Value *input : graph.inputs())
    writeValueInfo(GraphProto::kInputFieldNumber, names.of(input), own(*input).type, input->meta);

  llvm::DenseMap<std::pair<const Value *, int64_t>, Attrs> overrides;
  llvm::DenseSet<const Value *> seen;
  for (auto [index, output] : llvm::enumerate(graph.outputs())) {
    if (!output)
      return fail(invalid("output {} of graph '{}' is omitted", index, names.of(graph)));
    if (seen.insert(output).second)
      for (const Attribute &entry : output->meta.get("redeclared").list())
        if (Attribute position = entry.dict().get("output"))
          overrides[{output, position.integer()}] = entry.dict();
    Attrs entry = overrides.lookup({output, index});
    Declaration declaration = entry.empty() ? own(*output) : redeclaration(*output, entry);
    writeValueInfo(GraphProto::kOutputFieldNumber, names.of(output), declaration.type,
                   declaration.meta);
  }
}

void ModelEncoder::writeValueInfos(int number, const Graph &graph) {
  if (lowered)
    return;
  llvm::DenseSet<const Value *> interface;
  if (graph.kind != Graph::Kind::Function) {
    interface.insert(graph.inputs().begin(), graph.inputs().end());
    interface.insert(graph.outputs().begin(), graph.outputs().end());
  }
  std::vector<Declaration> declarations;
  graph.forEachValue([&](const Value &value) {
    ArrayRef<Attribute> more = value.meta.get("redeclared").list();
    bool hasOwn = !value.declaredType().isUnknown() || value.meta.size() > size_t(!more.empty());
    if (hasOwn && !interface.contains(&value))
      declarations.push_back({&value, value.declaredType(), value.meta});
    for (const Attribute &entry : more)
      if (entry.dict().get("value_info"))
        declarations.push_back(redeclaration(value, entry.dict()));
  });
  restoreOrder(graph, "value_info_order", declarations);
  for (const auto &[value, type, meta] : declarations)
    writeValueInfo(number, names.of(value), type, meta);
}

void ModelEncoder::writeGraph(int number, const Graph &graph) {
  // ONNX nests a copy at each use, which for shared graphs could grow without bound.
  if (!written.insert(&graph).second && depth != 1)
    return fail(invalid("graph '{}' is nested in more than one place", names.of(graph)));
  if (depth > limits::nesting)
    return fail(invalid("graphs are nested more than {} deep", limits::nesting));
  ++depth;
  wire.message(number, [&] {
    writeNodes(GraphProto::kNodeFieldNumber, graph);
    wire.text(GraphProto::kNameFieldNumber, names.of(graph));
    writeInitializers(graph, /*sparse=*/false);
    writeInterface(graph);
    writeValueInfos(GraphProto::kValueInfoFieldNumber, graph);
    for (const NamedAttr &entry : graph.meta.get("quantization").dict())
      wire.message(GraphProto::kQuantizationAnnotationFieldNumber, [&] {
        wire.text(onnx::TensorAnnotation::kTensorNameFieldNumber, entry.name);
        writeEntries(onnx::TensorAnnotation::kQuantParameterTensorNamesFieldNumber,
                     entry.value.dict());
      });
    writeInitializers(graph, /*sparse=*/true);
    writeAnnotations(graph.meta, GraphProto::kDocStringFieldNumber,
                     GraphProto::kMetadataPropsFieldNumber);
  });
  --depth;
}

void ModelEncoder::writeFunction(const Graph &function) {
  needIrVersion(function.meta.get("overload") ? 10 : 8);
  wire.text(FunctionProto::kNameFieldNumber, names.of(function));
  for (const Value *input : function.inputs())
    wire.text(FunctionProto::kInputFieldNumber, names.of(input));
  for (const Value *output : function.outputs())
    wire.text(FunctionProto::kOutputFieldNumber, names.of(output));
  ++depth;
  for (const NamedAttr &attr : function.meta.get("attributes").dict()) {
    if (attr.value) {
      needIrVersion(9);
      writeAttribute(FunctionProto::kAttributeProtoFieldNumber, attr, nullptr, function.meta);
    } else {
      wire.text(FunctionProto::kAttributeFieldNumber, attr.name);
    }
  }
  // A function has no initializers.
  for (const Value *value : function.declarations()) {
    if (!value->tensor())
      continue;
    wire.message(FunctionProto::kNodeFieldNumber, [&] {
      wire.text(NodeProto::kOutputFieldNumber, names.of(value));
      wire.text(NodeProto::kOpTypeFieldNumber, "Constant");
      NamedAttr attr{isSparse(*value->tensor()) ? "sparse_value" : "value", value->tensor()};
      writeAttribute(NodeProto::kAttributeFieldNumber, attr, nullptr, {});
    });
  }
  writeNodes(FunctionProto::kNodeFieldNumber, function);
  --depth;
  writeOpsets(FunctionProto::kOpsetImportFieldNumber, function.effectiveOpsets());
  wire.textIfAny(FunctionProto::kDomainFieldNumber, function.meta.get("domain").text());
  writeValueInfos(FunctionProto::kValueInfoFieldNumber, function);
  wire.textIfAny(FunctionProto::kOverloadFieldNumber, function.meta.get("overload").text());
  writeAnnotations(function.meta, FunctionProto::kDocStringFieldNumber,
                   FunctionProto::kMetadataPropsFieldNumber);
}

int64_t ModelEncoder::irVersion() const {
  if (int64_t stated = model.meta.get("ir_version").integer(); stated != 0 && !lowered)
    return stated;
  // The last operator set of each IR version from 3 on.
  static constexpr int64_t lastOpsets[] = {8, 9, 10, 11, 14, 18, 20, 22, 23, 24, 27};
  int64_t version = leastIrVersion;
  for (const Opset &opset : model.opsets)
    if (dialectOfDomain(opset.domain) == onnxDialect)
      version = std::max<int64_t>(
          version, 3 + (llvm::lower_bound(lastOpsets, opset.version) - std::begin(lastOpsets)));
  return version;
}

static std::string signatureToJson(Attrs signature) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  json.object([&] {
    json.attribute("key", toUtf8(signature.get("key").text()));
    for (StringRef side : {"inputs", "outputs"})
      json.attributeArray(side, [&] {
        for (const Attribute &name : signature.get(side).list())
          json.value(toUtf8(name.text()));
      });
  });
  return text;
}

/// The metadata of a converted model, whose keys the checker wants unique.
void ModelEncoder::writeProvenance() {
  llvm::StringSet<> keys;
  auto add = [&](StringRef key, Attribute value) {
    if (value && keys.insert(toUtf8(key)).second)
      writeEntries(ModelProto::kMetadataPropsFieldNumber, NamedAttr{key, value});
  };
  for (const auto &[key, value] : model.meta.get("metadata").dict())
    add(key, value);
  add("source_format", model.meta.get("source_format"));
  add("source_producer", model.meta.get("producer"));
  add("source_producer_version", model.meta.get("producer_version"));
  if (Attrs signature = model.mainGraph()->meta.get("signature").dict(); !signature.empty())
    add("signature", StringRef(signatureToJson(signature)));
}

static bool hasExternalData(const GraphProto &graph) {
  auto isExternal = [](const onnx::TensorProto &tensor) {
    return tensor.data_location() == onnx::TensorProto::EXTERNAL;
  };
  auto holdsExternal = [&](const onnx::AttributeProto &attribute) {
    return isExternal(attribute.t()) || (attribute.has_g() && hasExternalData(attribute.g()));
  };
  return llvm::any_of(graph.initializer(), isExternal) ||
         llvm::any_of(graph.node(), [&](const NodeProto &node) {
           return llvm::any_of(node.attribute(), holdsExternal);
         });
}

/// It is carried as bytes, so its references to side files could only dangle in another place.
void ModelEncoder::writeTrainingInfo(const Tensor &stored) {
  onnx::TrainingInfoProto training;
  if (!keepReferences && training.ParseFromArray(stored.view().data(), int(stored.view().size())) &&
      (hasExternalData(training.initialization()) || hasExternalData(training.algorithm())))
    fail(unsupported("training_info has external data, which cannot be copied; load it into the "
                     "model with the onnx package first"));
  wire.message(ModelProto::kTrainingInfoFieldNumber,
               [&] { writeStoredBytes(stored, "training_info"); });
}

void ModelEncoder::writeModel() {
  Attrs meta = model.meta;
  written.clear();
  // Measuring finds the version, which always takes one byte unless the model states it.
  wire.integer(ModelProto::kIrVersionFieldNumber, irVersion());
  if (lowered) {
    wire.text(ModelProto::kProducerNameFieldNumber, "modelgraph");
    wire.text(ModelProto::kProducerVersionFieldNumber, version());
  } else {
    wire.textIfAny(ModelProto::kProducerNameFieldNumber, meta.get("producer").text());
    wire.textIfAny(ModelProto::kProducerVersionFieldNumber, meta.get("producer_version").text());
    wire.textIfAny(ModelProto::kDomainFieldNumber, meta.get("domain").text());
    if (Attribute version = meta.get("model_version"))
      wire.integer(ModelProto::kModelVersionFieldNumber, version.integer());
  }
  writeAnnotations(meta, ModelProto::kDocStringFieldNumber, 0);
  writeGraph(ModelProto::kGraphFieldNumber, *model.mainGraph());
  writeOpsets(ModelProto::kOpsetImportFieldNumber, model.opsets);
  if (lowered)
    writeProvenance();
  else
    writeEntries(ModelProto::kMetadataPropsFieldNumber, meta.get("metadata").dict());
  for (const Attribute &training : meta.get("training_info").list())
    if (training.tensor())
      writeTrainingInfo(*training.tensor());
  for (const Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Function)
      wire.message(ModelProto::kFunctionsFieldNumber, [&] { writeFunction(*graph); });
}
