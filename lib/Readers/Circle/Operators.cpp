#include "Circle/Operators.h"

#include "FlatBuffer/FlexBuffer.h"
#include "Notes.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mg;
using namespace mg::circle;
using lite::BuiltinOperator;

/// Every node prints its operator's name, so a longer one is cut.
static constexpr size_t longestName = 1024;

OperatorReader::OperatorReader(Source &source)
    : source(source), model(source.model), firstUnion(*source.schema.findEnum("BuiltinOptions")),
      secondUnion(*source.schema.findEnum("BuiltinOptions2")) {
  for (const lite::OperatorCode *stored : flat::items(source.root.operator_codes()))
    codes.push_back(readCode(*stored));
}

/// The code began as a byte, and older files have only that. Circle's own operators are negative,
/// so TFLite's rule of taking the larger field would turn them into ADD.
static BuiltinOperator builtinOf(const lite::OperatorCode &stored, Flavor flavor) {
  auto narrow = BuiltinOperator(stored.deprecated_builtin_code());
  if (flavor == Flavor::TFLite)
    return std::max(narrow, stored.builtin_code());
  bool isUnset =
      narrow == BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES || narrow == BuiltinOperator::ADD;
  return isUnset ? stored.builtin_code() : narrow;
}

static bool namesGraphs(const reflection::Field *field) {
  StringRef name = flat::text(field->name());
  return name.ends_with("subgraph_index") || name == "subgraph" ||
         name == "branch_subgraph_indices" || name == "called_computations";
}

OperatorCode OperatorReader::readCode(const lite::OperatorCode &stored) {
  OperatorCode code;
  code.builtin = builtinOf(stored, source.flavor);
  bool isCustom = code.builtin == BuiltinOperator::CUSTOM;
  StringRef name =
      isCustom ? flat::text(stored.custom_code()) : lite::EnumNameBuiltinOperator(code.builtin);
  if (name.empty())
    name = isCustom ? "CUSTOM" : model.save(format("BUILTIN_{}", int(code.builtin)));
  code.op = &model.getOperator(isCustom ? "custom" : model.format, name.take_front(longestName));

  if (const OpSchema *schema = code.op->schema; schema && !schema->options.empty())
    code.options = source.schema.findTable(schema->options);
  code.mayRunGraphs =
      !code.options || llvm::any_of(flat::items(code.options->fields()), namesGraphs);

  if (stored.version() != 1)
    code.meta = model.with(code.meta, "version", stored.version());
  StringRef delegate = llvm::StringSwitch<StringRef>(name)
                           .Case("edgetpu-custom-op", "EdgeTPU")
                           .Case("ethos-u", "Ethos-U")
                           .Case("RUN_MODEL", "ONE")
                           .Default("");
  if (!delegate.empty())
    code.meta = model.with(code.meta, "delegate", delegate);
  return code;
}

/// An index that is out of range stays a number, for the verifier to report.
Attribute OperatorReader::graphAt(int64_t index) const {
  return uint64_t(index) < model.graphs().size() ? Attribute(model.graphs()[index]) : index;
}

void OperatorReader::resolveGraphs(const reflection::Object &type, AttrVector &attrs) {
  for (const reflection::Field *field : flat::items(type.fields())) {
    if (!namesGraphs(field))
      continue;
    StringRef name = flat::text(field->name());
    Attribute stored = Attrs(attrs).get(name);
    llvm::erase_if(attrs, [&](const NamedAttr &attr) { return attr.name == name; });
    SmallVector<Attribute> graphs;
    for (int64_t index : stored.ints())
      graphs.push_back(graphAt(index));
    if (field->type()->base_type() != reflection::Vector)
      attrs.push_back({name, graphAt(stored.integer())});
    else if (!graphs.empty())
      attrs.push_back({name, model.clone(Attribute::ofList(graphs))});
  }
}

/// Whether a stored table can be read as the one that the operator takes.
bool OperatorReader::fits(const reflection::Object &stored, const OperatorCode &code) {
  if (&stored == code.options || flat::size(stored.fields()) == 0)
    return &stored == code.options;
  // Circle renames the fields of one table, and its first schema gave another a different tag.
  StringRef name = flat::nameOf(stored);
  StringRef wanted = code.op->schema->options;
  if ((name == "BatchMatMulOptions" && wanted == "CircleBatchMatMulOptions") ||
      (name == "UniqueOptions" && wanted == "InstanceNormOptions"))
    return true;
  if (noted.insert(code.op).second)
    addNote(model, format("{} is stored with {}, which runtimes ignore", code.op->name, name));
  return false;
}

Error OperatorReader::readBuiltinOptions(const reflection::Object *type, const void *table,
                                         const OperatorCode &code, AttrVector &attrs) {
  // Runtimes take a table of the wrong type for an absent one.
  if (code.op->schema) {
    table = type && table && fits(*type, code) ? table : nullptr;
    type = code.options;
  }
  if (!type)
    return Error::success();
  if (Error error = source.attributes.read(*type, table, attrs))
    return error;
  if (code.mayRunGraphs)
    resolveGraphs(*type, attrs);
  for (NamedAttr &attr : attrs)
    if (attr.name == "composite_attributes")
      if (Attribute decoded = flat::readFlexBuffer(model, asBytes(attr.value.text())))
        attr.value = decoded;
  return Error::success();
}

Error OperatorReader::readCustomOptions(const lite::Operator &stored, const OperatorCode &code,
                                        AttrVector &attrs) {
  Expected<Bytes> bytes =
      source.payload(stored.custom_options(), stored.large_custom_options_offset(),
                     stored.large_custom_options_size());
  if (!bytes || bytes->empty())
    return bytes.takeError();
  if (code.meta.get("delegate")) { // A compiled program, which may be as large as the model.
    Type type = model.staticType(ElementType::U8, int64_t(bytes->size()));
    attrs.push_back({"custom_options", model.viewTensor(type, *bytes)});
    return Error::success();
  }
  if (Error error = source.budget.charge(bytes->size()))
    return error;

  // MediaPipe stores a C struct, although the format field says FlexBuffers.
  if (code.op->name == "Convolution2DTransposeBias" && bytes->size() >= 3 * sizeof(int32_t)) {
    auto field = [&](int index) { return loadAt<int32_t>(bytes->data(), index); };
    Attribute padding = field(0) == 1   ? Attribute::ofEnum("SAME")
                        : field(0) == 2 ? Attribute::ofEnum("VALID")
                                        : field(0);
    attrs.append({{"padding", padding}, {"stride_w", field(1)}, {"stride_h", field(2)}});
    return Error::success();
  }
  Attribute decoded = flat::readFlexBuffer(model, *bytes);
  if (decoded.kind() == Attribute::Kind::Dict)
    llvm::append_range(attrs, decoded.dict());
  else if (code.op->name.starts_with("Flex") && decoded.list().size() == 2)
    attrs.push_back({"node_def", decoded.list()[1]});
  else
    attrs.push_back({"custom_options", asText(*bytes)});
  return Error::success();
}

Error OperatorReader::readOptions(const lite::Operator &stored, const OperatorCode &code,
                                  AttrVector &attrs) {
  if (code.builtin == BuiltinOperator::CUSTOM)
    return readCustomOptions(stored, code, attrs);
  if (const auto *type = source.schema.member(secondUnion, int(stored.builtin_options_2_type())))
    return readBuiltinOptions(type, stored.builtin_options_2(), code, attrs);
  const auto *type = source.schema.member(firstUnion, int(stored.builtin_options_type()));
  return readBuiltinOptions(type, type ? stored.builtin_options() : nullptr, code, attrs);
}
