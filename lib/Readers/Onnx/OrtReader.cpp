// ONNX Runtime's .ort format: an optimised ONNX model as a FlatBuffer.

#include "FlatBuffer/FlatBuffer.h"
#include "Onnx/Transcoding.h"

#include "modelgraph/Support/StickyError.h"

#include "onnx/ort_generated.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace mg;
using flat::items;
using onnx::AttributeProto;
using onnx::TensorProto;

namespace {

/// The verifier has bounded the number of tables and their depth. The budget bounds the rest.
class OrtTranscoder {
public:
  explicit OrtTranscoder(Bytes file) : file(file), budget(file.size()) {}

  Error convert(const ort::Model &from, onnx::ModelProto &to);

private:
  bool charge(uint64_t elements);
  std::string copy(const flatbuffers::String *text) {
    return charge(flat::text(text).size() + 1) ? flat::text(text).str() : "";
  }
  template <typename From, typename To> void copyAll(const From *from, To *to);

  void convert(const ort::TypeInfo *from, onnx::TypeProto &to);
  void convert(const ort::Shape &from, onnx::TensorShapeProto &to);
  void convert(const ort::Tensor *from, TensorProto &to);
  void convert(const ort::Attribute &from, AttributeProto &to);
  void convert(const ort::Node &from, onnx::NodeProto &to);
  void convert(const ort::Graph &from, const std::string &name, onnx::GraphProto &to);
  void declareValues(const ort::Graph &from, onnx::GraphProto &to);

  Bytes file;
  flat::Budget budget;
  StickyError status;
  llvm::StringSet<> usedDialects = {onnxDialect};
  bool initializersAreConstant = false;
};

} // namespace

bool OrtTranscoder::charge(uint64_t elements) {
  if (!status.failed())
    status.check(budget.charge(elements));
  return !status.failed();
}

template <typename From, typename To> void OrtTranscoder::copyAll(const From *from, To *to) {
  if (!charge(flat::size(from)))
    return;
  for (auto item : items(from)) {
    if constexpr (std::is_arithmetic_v<decltype(item)>)
      to->Add(item);
    else
      to->Add(copy(item));
  }
}

static TensorProto::DataType toDataType(int32_t number) {
  return TensorProto::DataType_IsValid(number) ? TensorProto::DataType(number)
                                               : TensorProto::UNDEFINED;
}

void OrtTranscoder::convert(const ort::Shape &from, onnx::TensorShapeProto &to) {
  if (!charge(flat::size(from.dim())))
    return;
  for (const ort::Dimension *dimension : items(from.dim())) {
    onnx::TensorShapeProto::Dimension &dim = *to.add_dim();
    dim.set_denotation(copy(dimension->denotation()));
    const ort::Extent *extent = dimension->value();
    if (extent && extent->dim_type() == ort::ExtentKind::Number)
      dim.set_dim_value(extent->dim_value());
    else if (extent && extent->dim_type() == ort::ExtentKind::Name)
      dim.set_dim_param(copy(extent->dim_param()));
  }
}

void OrtTranscoder::convert(const ort::TypeInfo *from, onnx::TypeProto &to) {
  if (!from)
    return;
  to.set_denotation(copy(from->denotation()));
  if (const ort::TensorType *tensor = from->value_as_TensorType()) {
    to.mutable_tensor_type()->set_elem_type(toDataType(tensor->elem_type()));
    if (tensor->shape())
      convert(*tensor->shape(), *to.mutable_tensor_type()->mutable_shape());
  } else if (const ort::SequenceType *sequence = from->value_as_SequenceType()) {
    convert(sequence->elem_type(), *to.mutable_sequence_type()->mutable_elem_type());
  } else if (const ort::MapType *map = from->value_as_MapType()) {
    to.mutable_map_type()->set_key_type(toDataType(map->key_type()));
    convert(map->value_type(), *to.mutable_map_type()->mutable_value_type());
  }
}

void OrtTranscoder::convert(const ort::Tensor *from, TensorProto &to) {
  if (!from)
    return;
  to.set_name(copy(from->name()));
  to.set_doc_string(copy(from->doc_string()));
  to.set_data_type(toDataType(from->data_type()));
  copyAll(from->dims(), to.mutable_dims());
  copyAll(from->string_data(), to.mutable_string_data());
  if (Bytes data = flat::bytes(from->raw_data()); !data.empty() && charge(data.size()))
    to.mutable_unknown_fields()->AddVarint(viewField,
                                           uint64_t(data.data() - file.data()) << 32 | data.size());
}

void OrtTranscoder::convert(const ort::Attribute &from, AttributeProto &to) {
  to.set_name(copy(from.name()));
  to.set_doc_string(copy(from.doc_string()));
  if (AttributeProto::AttributeType_IsValid(from.type()))
    to.set_type(AttributeProto::AttributeType(from.type()));
  if (from.type() == AttributeProto::FLOAT)
    to.set_f(from.f());
  if (from.type() == AttributeProto::INT)
    to.set_i(from.i());
  if (from.s())
    to.set_s(copy(from.s()));
  if (from.t())
    convert(from.t(), *to.mutable_t());
  if (from.g())
    convert(*from.g(), to.name(), *to.mutable_g());
  copyAll(from.floats(), to.mutable_floats());
  copyAll(from.ints(), to.mutable_ints());
  copyAll(from.strings(), to.mutable_strings());
  for (const ort::Tensor *tensor : items(from.tensors()))
    convert(tensor, *to.add_tensors());
  for (const ort::Graph *graph : items(from.graphs()))
    convert(*graph, copy(from.name()), *to.add_graphs());
}

void OrtTranscoder::convert(const ort::Node &from, onnx::NodeProto &to) {
  to.set_name(copy(from.name()));
  to.set_doc_string(copy(from.doc_string()));
  to.set_domain(copy(from.domain()));
  to.set_op_type(copy(from.op_type()));
  usedDialects.insert(dialectOfDomain(to.domain()));
  copyAll(from.inputs(), to.mutable_input());
  copyAll(from.outputs(), to.mutable_output());
  for (const ort::Attribute *attribute : items(from.attributes()))
    convert(*attribute, *to.add_attribute());
}

/// One list has the types of all values, among them outer ones and ones that were optimised away.
void OrtTranscoder::declareValues(const ort::Graph &from, onnx::GraphProto &to) {
  llvm::StringMap<const ort::ValueInfo *> types;
  for (const ort::ValueInfo *info : items(from.node_args()))
    types[copy(info->name())] = info;
  auto declare = [&](const std::string &name, onnx::ValueInfoProto &declaration) {
    declaration.set_name(name);
    if (const ort::ValueInfo *info = types.lookup(name); info && charge(64)) {
      declaration.set_doc_string(copy(info->doc_string()));
      convert(info->type(), *declaration.mutable_type());
    }
  };
  if (!charge(uint64_t(flat::size(from.inputs())) + flat::size(from.outputs())))
    return;

  llvm::StringSet<> constants;
  if (initializersAreConstant)
    for (const TensorProto &initializer : to.initializer())
      constants.insert(initializer.name());
  for (const flatbuffers::String *stored : items(from.inputs()))
    if (std::string name = copy(stored); !constants.contains(name))
      declare(name, *to.add_input());
  for (const flatbuffers::String *name : items(from.outputs()))
    declare(copy(name), *to.add_output());
  for (const onnx::ValueInfoProto &output : to.output())
    types.erase(output.name());
  for (const onnx::NodeProto &node : to.node())
    for (const std::string &name : node.output())
      if (const ort::ValueInfo *info = types.lookup(name); info && info->type() && !name.empty())
        declare(name, *to.add_value_info());
}

void OrtTranscoder::convert(const ort::Graph &from, const std::string &name, onnx::GraphProto &to) {
  to.set_name(name);
  for (const ort::Tensor *tensor : items(from.initializers()))
    convert(tensor, *to.add_initializer());
  for (const ort::SparseTensor *tensor : items(from.sparse_initializers())) {
    onnx::SparseTensorProto &sparse = *to.add_sparse_initializer();
    convert(tensor->values(), *sparse.mutable_values());
    convert(tensor->indices(), *sparse.mutable_indices());
    copyAll(tensor->dims(), sparse.mutable_dims());
  }
  for (const ort::Node *node : items(from.nodes()))
    convert(*node, *to.add_node());
  declareValues(from, to);
}

Error OrtTranscoder::convert(const ort::Model &from, onnx::ModelProto &to) {
  // The optimiser adds initializers that are not inputs, which ONNX allows from IR version 4 on.
  initializersAreConstant = from.ir_version() < 4;
  to.set_ir_version(std::max<int64_t>(from.ir_version(), 4));
  to.set_producer_name(copy(from.producer_name()));
  to.set_producer_version(copy(from.producer_version()));
  to.set_domain(copy(from.domain()));
  // The runtime's mark for a model with no version.
  if (from.model_version() != INT64_MAX)
    to.set_model_version(from.model_version());
  to.set_doc_string(copy(from.doc_string()));
  for (const ort::Entry *stored : items(from.metadata_props())) {
    onnx::StringStringEntryProto &entry = *to.add_metadata_props();
    entry.set_key(copy(stored->key()));
    entry.set_value(copy(stored->value()));
  }
  if (from.graph()) {
    convert(*from.graph(), "main", *to.mutable_graph());
    to.mutable_graph()->set_doc_string(copy(from.graph_doc_string()));
  }
  // The file lists every domain that the runtime knew.
  for (const ort::Opset *stored : items(from.opset_import())) {
    if (std::string domain = copy(stored->domain()); usedDialects.erase(dialectOfDomain(domain))) {
      onnx::OperatorSetIdProto &opset = *to.add_opset_import();
      opset.set_domain(domain);
      opset.set_version(stored->version());
    }
  }
  return status.takeError();
}

static bool matches(const MappedFile &file) {
  // Some files have zeros in place of the identifier.
  return flat::hasIdentifier(file.bytes(), ort::SessionIdentifier()) ||
         (file.path().ends_with_insensitive(".ort") &&
          flat::hasIdentifier(file.bytes(), StringRef("\0\0\0\0", 4)));
}

static Error readOrt(const MappedFile &file, const ReadOptions &options, Model &model) {
  Expected<const ort::Session *> session =
      flat::verifyRoot<ort::Session>(file.bytes(), ".ort model");
  if (!session)
    return session.takeError();
  if (!(*session)->model())
    return malformed("this .ort file holds no model");
  auto whole = std::make_unique<onnx::ModelProto>();
  if (Error error = OrtTranscoder(file.bytes()).convert(*(*session)->model(), *whole))
    return error;
  return readTranscoded(std::move(whole), "ort", file, options, model);
}

namespace mg::formats {
extern const FileFormat onnxRuntime = {matches, readOrt};
} // namespace mg::formats
