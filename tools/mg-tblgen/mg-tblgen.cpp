// Compiles metadata/ to constant tables, because parsing YAML is too slow for start-up.

#include "OperatorPage.h"
#include "OptionTables.h"

#include "modelgraph/IR/Metadata/SchemaParser.h"
#include "modelgraph/Support/MappedFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <set>

using namespace mg;
namespace cl = llvm::cl;

namespace {

enum class Action : uint8_t { Schemas, Index, Decoders, Docs };

/// Spells schemas as C++ initialisers. Equal arrays are written once.
class TableWriter {
public:
  explicit TableWriter(raw_ostream &out) : out(out) {}

  template <typename Range> std::string array(StringRef type, const Range &items) {
    if (items.empty())
      return "nullptr, size_t(0)";
    std::string body;
    for (const auto &item : items)
      body += format("  {},\n", spell(item));
    auto [entry, isNew] = arrays.try_emplace(type.str() + body, arrays.size());
    if (isNew)
      out << format("constexpr {} table{}[] = {{\n{}}};\n", type, entry->second, body);
    return format("table{}, {}", entry->second, items.size());
  }

private:
  template <typename Range> std::string span(StringRef type, const Range &items) {
    return items.empty() ? "{}" : format("{{{}}}", array(type, items));
  }

  static std::string spell(int64_t value) {
    return value == INT64_MIN ? "INT64_MIN" : format("int64_t({})", value);
  }

  static std::string spell(double value) {
    if (std::isinf(value))
      return value < 0 ? "-__builtin_inf()" : "__builtin_inf()";
    return format("{:a}", value);
  }

  static std::string spell(StringRef text) {
    std::string escaped;
    llvm::raw_string_ostream(escaped).write_escaped(text);
    return format("{{\"{}\", {}}}", escaped, text.size());
  }

  std::string spell(const Attribute &value) {
    switch (value.kind()) {
    case Attribute::Kind::Bool:
      return format("Attribute({})", value.integer() != 0);
    case Attribute::Kind::Int:
      return format("Attribute({})", spell(value.integer()));
    case Attribute::Kind::Float:
      return format("Attribute({}({}))", value.isSinglePrecision() ? "float" : "double",
                    spell(value.real()));
    case Attribute::Kind::String:
      return format("Attribute(StringRef{})", spell(value.text()));
    case Attribute::Kind::Enum:
      return format("Attribute::ofEnum({})", spell(value.text()));
    case Attribute::Kind::Ints:
      return format("Attribute::ofInts({})", array("int64_t", value.ints()));
    case Attribute::Kind::Floats:
      return format("Attribute::ofFloats({}, {})", array("double", value.floats()),
                    value.isSinglePrecision());
    case Attribute::Kind::List:
      return format("Attribute::ofList({})", array("Attribute", value.list()));
    default:
      return "Attribute()";
    }
  }

  static std::string spell(const TypeSet &set) {
    return format("{{{}, {:#x}, {:#x}, {:#x}, {:#x}, {:#x}, {}}}", spell(set.name), set.tensors,
                  set.sparseTensors, set.sequences, set.optionalTensors, set.optionalSequences,
                  set.others);
  }

  static std::string spell(const PortSchema &port) {
    return format("{{{}, PortSchema::Count({}), {}, {}}}", spell(port.name), int(port.count),
                  int(port.typeVariable), port.heterogeneous);
  }

  std::string spell(const AttrSchema &attribute) {
    return format("{{{}, Attribute::Kind({}), Attribute::Kind({}), {}, {}, {}, {}, {}}}",
                  spell(attribute.name), int(attribute.kind), int(attribute.itemKind),
                  attribute.required, attribute.ignored, spell(attribute.defaultValue),
                  span("StringRef", attribute.choices), spell(attribute.wire));
  }

  std::string spell(const OpSchema &op) {
    return format("{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}", spell(op.name),
                  op.since, op.until, op.code, int(op.traits), span("PortSchema", op.operands),
                  span("PortSchema", op.results), span("AttrSchema", op.attributes),
                  span("TypeSet", op.types), spell(op.options), spell(op.decoder), spell(op.sameAs),
                  spell(op.unsupported));
  }

  std::string spell(const Dialect &dialect) {
    return format("{{{}, {}, {}}}", spell(dialect.name), spell(dialect.extends),
                  span("OpSchema", dialect.operators));
  }

  raw_ostream &out;
  std::map<std::string, size_t> arrays;
};

/// The YAML files of one folder of metadata/, which is also the namespace of their decoders.
struct Group {
  SchemaSet schemas;
  std::vector<Dialect> dialects;
};

using Groups = std::map<std::string, Group>;

} // namespace

static void writeSchemas(Groups &groups, raw_ostream &out) {
  out << "#include \"modelgraph/IR/Schema.h\"\nnamespace mg::tables {\n";
  TableWriter writer(out);
  for (auto &[name, group] : groups) {
    std::string table = writer.array("Dialect", group.dialects);
    out << format("extern const Dialect *const {} = std::span({}).data();\n", name, table);
  }
  out << "}\n";
}

static void writeIndex(Groups &groups, raw_ostream &out) {
  out << "#include \"modelgraph/IR/Schema.h\"\nnamespace mg::tables {\n";
  for (auto &[name, group] : groups)
    out << format("extern const Dialect *const {};\n", name);
  out << "}\nllvm::ArrayRef<const mg::Dialect *> mg::allDialects() {\n"
         "  static const std::initializer_list<const Dialect *> dialects = {\n";
  for (auto &[name, group] : groups)
    for (size_t index = 0; index < group.dialects.size(); ++index)
      out << format("    tables::{} + {},\n", name, index);
  out << "  };\n  return dialects;\n}\n";
}

static void writeDecoders(Groups &groups, raw_ostream &out) {
  for (auto &[name, group] : groups) {
    for (const Dialect &dialect : group.dialects) {
      std::set<StringRef> decoders;
      for (const OpSchema &op : dialect.operators)
        if (!op.decoder.empty() && decoders.insert(op.decoder).second)
          out << format("DECODER(\"{}\", {}, {})\n", dialect.name, name, op.decoder);
    }
  }
  out << "#undef DECODER\n";
}

static void writeDocs(Groups &groups, raw_ostream &out) {
  std::vector<Dialect> dialects;
  for (auto &[name, group] : groups)
    llvm::append_range(dialects, group.dialects);
  writeOperatorPage(dialects, out);
}

static Error load(StringRef path, OptionTables &options, Groups &groups) {
  Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
  if (!file)
    return file.takeError();
  Group &group = groups[llvm::sys::path::filename(llvm::sys::path::parent_path(path)).str()];
  Error error = group.schemas.addText((*file)->text(), [&](StringRef schemaFile, StringRef table) {
    return options.attributesOf(schemaFile, table);
  });
  group.dialects = group.schemas.dialects();
  return error;
}

int main(int argc, char **argv) {
  cl::opt<Action> action(cl::Required,
                         cl::values(clEnumValN(Action::Schemas, "schemas", "Operator schemas"),
                                    clEnumValN(Action::Index, "index", "The list of dialects"),
                                    clEnumValN(Action::Decoders, "decoders", "The decode column"),
                                    clEnumValN(Action::Docs, "docs", "The page of operators")));
  cl::opt<std::string> schemaFolder("I", cl::desc("The folder of .fbs files"), cl::Required);
  cl::opt<std::string> outputPath("o", cl::desc("The file to write"), cl::Required);
  cl::list<std::string> inputs(cl::Positional, cl::desc("<YAML files>"));
  cl::ParseCommandLineOptions(argc, argv);

  OptionTables options(schemaFolder);
  Groups groups;
  for (const std::string &path : inputs) {
    if (Error error = load(path, options, groups)) {
      ModelError cause = ModelError::take(std::move(error));
      llvm::errs() << format("{}:{}: error: {}\n", path, cause.position.line, cause.message);
      return 1;
    }
  }
  constexpr std::array writers = {writeSchemas, writeIndex, writeDecoders, writeDocs};
  llvm::ExitOnError("mg-tblgen: ")(llvm::writeToOutput(outputPath, [&](raw_ostream &out) {
    if (action != Action::Docs)
      out << "// Generated by mg-tblgen from metadata/.\n";
    writers[unsigned(action.getValue())](groups, out);
    return Error::success();
  }));
  return 0;
}
