// yaml-cpp reports by exceptions, so this library is built with them. None leaves it.

#include "modelgraph/IR/Metadata/SchemaParser.h"

#include "llvm/ADT/StringSwitch.h"

#include <yaml-cpp/yaml.h>

using namespace mg;
using Kind = Attribute::Kind;

[[noreturn]] static void reject(const YAML::Node &node, const std::string &message) {
  throw YAML::Exception(node.Mark(), message);
}

static Error toError(const YAML::Exception &exception) {
  TextPosition position{uint32_t(exception.mark.line + 1), uint32_t(exception.mark.column + 1)};
  return makeError(ModelError::Kind::Invalid, exception.msg, position);
}

static void checkKeys(const YAML::Node &map, ArrayRef<StringRef> known) {
  if (!map.IsMap())
    reject(map, "expected a mapping");
  for (const auto &entry : map)
    if (!llvm::is_contained(known, entry.first.Scalar()))
      reject(entry.first, format("unknown key '{}'", entry.first.Scalar()));
}

/// The items of a list that may be absent.
static std::vector<YAML::Node> itemsOf(const YAML::Node &list) {
  if (!list)
    return {};
  if (!list.IsSequence())
    reject(list, "expected a list");
  return {list.begin(), list.end()};
}

/// The entries of a mapping that may be absent.
static std::vector<std::pair<YAML::Node, YAML::Node>> entriesOf(const YAML::Node &map) {
  if (!map)
    return {};
  if (!map.IsMap())
    reject(map, "expected a mapping");
  return {map.begin(), map.end()};
}

namespace {

class RowParser {
public:
  explicit RowParser(llvm::BumpPtrAllocator &arena) : arena(arena) {}

  /// Empty if the node is absent.
  StringRef text(const YAML::Node &node) const {
    return node ? StringRef(node.as<std::string>()).copy(arena) : StringRef();
  }
  OpSchema parse(const YAML::Node &row, std::vector<AttrSchema> attributes);

private:
  template <typename T> std::span<const T> save(const std::vector<T> &items) const {
    ArrayRef<T> copy = ArrayRef(items).copy(arena);
    return {copy.data(), copy.size()};
  }
  TypeSet parseTypeSet(const YAML::Node &name, const YAML::Node &members) const;
  std::vector<PortSchema> parsePorts(const YAML::Node &list, std::vector<TypeSet> &types) const;
  AttrSchema parseAttribute(const YAML::Node &name, const YAML::Node &description) const;
  Attribute parseDefault(const YAML::Node &value, Kind kind, Kind itemKind, bool single) const;

  llvm::BumpPtrAllocator &arena;
};

} // namespace

TypeSet RowParser::parseTypeSet(const YAML::Node &name, const YAML::Node &members) const {
  TypeSet set;
  set.name = text(name);
  for (const YAML::Node &member : itemsOf(members)) {
    StringRef spelling = member.Scalar();
    if (spelling == "other") {
      set.others = true;
      continue;
    }
    uint64_t &mask = spelling.consume_front("optional<seq<") ? set.optionalSequences
                     : spelling.consume_front("optional<")   ? set.optionalTensors
                     : spelling.consume_front("seq<")        ? set.sequences
                     : spelling.consume_front("sparse<")     ? set.sparseTensors
                                                             : set.tensors;
    std::optional<ElementType> element = parseElementType(spelling.rtrim('>'));
    if (!element)
      reject(member, format("unknown type '{}'", member.Scalar()));
    mask |= uint64_t(1) << unsigned(*element);
  }
  return set;
}

std::vector<PortSchema> RowParser::parsePorts(const YAML::Node &list,
                                              std::vector<TypeSet> &types) const {
  std::vector<PortSchema> ports;
  for (const YAML::Node &item : itemsOf(list)) {
    auto [name, variable] = text(item).split(':');
    PortSchema &port = ports.emplace_back();
    port.count = name.consume_back("?")   ? PortSchema::Count::Optional
                 : name.consume_back("*") ? PortSchema::Count::ZeroOrMore
                 : name.consume_back("+") ? PortSchema::Count::OneOrMore
                                          : PortSchema::Count::One;
    port.name = name;
    port.heterogeneous = variable.consume_front("~");
    if (variable.empty())
      continue;
    auto set = std::ranges::find(types, variable, &TypeSet::name);
    if (set == types.end()) {
      if (!parseElementType(variable))
        reject(item, format("'{}' is neither under types nor an element type", variable));
      set = types.insert(
          set, parseTypeSet(YAML::Node(variable.str()), YAML::Node(std::vector{variable.str()})));
    }
    port.typeVariable = int8_t(set - types.begin());
  }
  return ports;
}

Attribute RowParser::parseDefault(const YAML::Node &value, Kind kind, Kind itemKind,
                                  bool single) const {
  switch (kind) {
  case Kind::Bool:
    return value.as<bool>();
  case Kind::Int:
    return value.as<int64_t>();
  case Kind::Float:
    return single ? Attribute(value.as<float>()) : Attribute(value.as<double>());
  case Kind::String:
    return text(value);
  case Kind::Enum:
    return Attribute::ofEnum(text(value));
  case Kind::Ints: {
    std::span<const int64_t> items = save(value.as<std::vector<int64_t>>());
    return Attribute::ofInts(items.data(), items.size());
  }
  case Kind::Floats: {
    std::span<const double> items = save(value.as<std::vector<double>>());
    return Attribute::ofFloats(items.data(), items.size(), single);
  }
  case Kind::List: {
    std::vector<Attribute> items;
    for (const YAML::Node &item : itemsOf(value))
      items.push_back(parseDefault(item, itemKind, Kind::None, single));
    return Attribute::ofList(save(items).data(), items.size());
  }
  default:
    reject(value, "this kind of attribute has no default");
  }
}

AttrSchema RowParser::parseAttribute(const YAML::Node &name, const YAML::Node &description) const {
  if (!description.IsScalar())
    checkKeys(description, {"kind", "default", "required", "choices", "wire"});
  const YAML::Node kind = description.IsScalar() ? description : description["kind"];
  using Kinds = std::pair<Kind, Kind>;
  auto kinds = llvm::StringSwitch<std::optional<Kinds>>(text(kind))
                   .Case("any", Kinds())
                   .Case("bool", Kinds(Kind::Bool, {}))
                   .Case("int", Kinds(Kind::Int, {}))
                   .Cases("float", "double", Kinds(Kind::Float, {}))
                   .Case("string", Kinds(Kind::String, {}))
                   .Case("enum", Kinds(Kind::Enum, {}))
                   .Case("tensor", Kinds(Kind::Tensor, {}))
                   .Case("type", Kinds(Kind::Type, {}))
                   .Case("graph", Kinds(Kind::Graph, {}))
                   .Case("ints", Kinds(Kind::Ints, {}))
                   .Cases("floats", "doubles", Kinds(Kind::Floats, {}))
                   .Case("strings", Kinds(Kind::List, Kind::String))
                   .Case("tensors", Kinds(Kind::List, Kind::Tensor))
                   .Case("types", Kinds(Kind::List, Kind::Type))
                   .Case("graphs", Kinds(Kind::List, Kind::Graph))
                   .Default(std::nullopt);
  if (!kinds)
    reject(description, format("unknown attribute kind '{}'", text(kind)));

  AttrSchema attribute;
  attribute.name = text(name);
  std::tie(attribute.kind, attribute.itemKind) = *kinds;
  if (description.IsScalar())
    return attribute;
  attribute.required = description["required"] && description["required"].as<bool>();
  attribute.wire = text(description["wire"]);
  if (const YAML::Node value = description["default"])
    attribute.defaultValue =
        parseDefault(value, attribute.kind, attribute.itemKind, text(kind).starts_with("float"));
  std::vector<StringRef> choices;
  for (const YAML::Node &choice : itemsOf(description["choices"]))
    choices.push_back(text(choice));
  attribute.choices = save(choices);
  return attribute;
}

OpSchema RowParser::parse(const YAML::Node &row, std::vector<AttrSchema> attributes) {
  OpSchema op;
  op.name = text(row["name"]);
  if (op.name.empty())
    reject(row, "an operator needs a name");
  for (auto [key, field] :
       {std::pair("since", &op.since), {"until", &op.until}, {"code", &op.code}})
    if (row[key])
      *field = row[key].as<int32_t>();
  for (const YAML::Node &trait : itemsOf(row["traits"])) {
    int bit = llvm::StringSwitch<int>(trait.Scalar())
                  .Case("effects", OpSchema::Effects)
                  .Case("random", OpSchema::Random)
                  .Case("nonstandard", OpSchema::Nonstandard)
                  .Case("open_attributes", OpSchema::OpenAttributes)
                  .Default(0);
    if (bit == 0)
      reject(trait, format("unknown trait '{}'", trait.Scalar()));
    op.traits |= bit;
  }

  std::vector<TypeSet> types;
  for (const auto &[name, members] : entriesOf(row["types"]))
    types.push_back(parseTypeSet(name, members));
  op.operands = save(parsePorts(row["operands"], types));
  op.results = save(parsePorts(row["results"], types));
  op.types = save(types);

  for (const auto &[name, description] : entriesOf(row["attributes"])) {
    AttrSchema attribute = parseAttribute(name, description);
    std::erase_if(attributes, [&](const AttrSchema &old) { return old.name == attribute.name; });
    attributes.push_back(attribute);
  }
  for (const YAML::Node &name : itemsOf(row["ignore"])) {
    auto attribute = std::ranges::find(attributes, StringRef(name.Scalar()), &AttrSchema::name);
    if (attribute == attributes.end())
      reject(name, format("{} has no attribute '{}'", op.name, name.Scalar()));
    attribute->ignored = true;
  }
  op.attributes = save(attributes);

  op.options = text(row["options"]);
  op.decoder = text(row["decode"]);
  op.sameAs = text(row["same_as"]);
  if (!op.sameAs.empty() && !op.sameAs.consume_front("onnx."))
    reject(row["same_as"], "expected an ONNX operator, such as onnx.Tanh");
  op.unsupported = text(row["unsupported"]);
  return op;
}

Error SchemaSet::add(const YAML::Node &document, OptionsResolver resolveOptions) try {
  checkKeys(document, {"dialect", "extends", "fbs", "anchors", "operators"});
  RowParser parser(arena);
  StringRef dialect = parser.text(document["dialect"]);
  if (dialect.empty())
    reject(document, "the key 'dialect' is missing");
  Entry &entry = entries[dialect];
  if (document["extends"])
    entry.extends = parser.text(document["extends"]);

  for (const YAML::Node &row : itemsOf(document["operators"])) {
    checkKeys(row, {"name", "since", "until", "code", "traits", "operands", "results", "types",
                    "options", "attributes", "ignore", "decode", "same_as", "unsupported"});
    std::vector<AttrSchema> options;
    if (const YAML::Node table = row["options"]) {
      if (!resolveOptions)
        reject(table, "list the attributes under 'attributes'");
      auto resolved = resolveOptions(parser.text(document["fbs"]), table.Scalar());
      if (!resolved)
        reject(table, llvm::toString(resolved.takeError()));
      options = std::move(*resolved);
    }
    OpSchema op = parser.parse(row, std::move(options));
    auto key = [](const OpSchema &schema) { return std::pair(schema.name, schema.since); };
    auto place = std::ranges::lower_bound(entry.operators, key(op), std::less(), key);
    if (place != entry.operators.end() && key(*place) == key(op))
      reject(row, format("'{}' is defined twice", op.name));
    entry.operators.insert(place, op);
  }

  // Each version ends where the next begins.
  for (auto [older, newer] :
       llvm::zip(entry.operators, llvm::drop_begin(entry.operators, !entry.operators.empty())))
    if (older.name == newer.name)
      older.until = std::min(older.until, newer.since);
  return Error::success();
} catch (const YAML::Exception &exception) {
  return toError(exception);
}

Error SchemaSet::addText(StringRef yaml, OptionsResolver resolveOptions) try {
  return add(YAML::Load(yaml.str()), resolveOptions);
} catch (const YAML::Exception &exception) {
  return toError(exception);
}

std::vector<Dialect> SchemaSet::dialects() const {
  std::vector<Dialect> list;
  list.reserve(entries.size());
  for (const auto &[name, entry] : entries)
    list.push_back({name, entry.extends, entry.operators});
  return list;
}
