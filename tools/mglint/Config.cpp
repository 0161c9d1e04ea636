// yaml-cpp reports by exceptions, so this file is built with them. None leaves it.

#include "Config.h"

#include "Common/Tool.h"
#include "Paths.h"
#include "modelgraph/IR/Metadata/SchemaParser.h"
#include "modelgraph/IR/Target.h"
#include "modelgraph/Passes/Lint/Linter.h"

#include "modelgraph/Support/Suggest.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <yaml-cpp/yaml.h>

using namespace mg;
using namespace mg::tool;

Error tool::checkRuleName(StringRef name) {
  if (findRule(name))
    return Error::success();
  std::string suggestion = didYouMean(
      name, llvm::to_vector(llvm::map_range(allRules(), [](auto *rule) { return rule->name; })));
  return invalid("there is no rule '{}'{}", name,
                 suggestion.empty() ? "; see mglint --list-rules" : suggestion);
}

static Error checkChoice(StringRef what, StringRef name, ArrayRef<StringRef> choices) {
  if (llvm::is_contained(choices, name))
    return Error::success();
  std::string suggestion = didYouMean(name, choices);
  return invalid("unknown {} '{}'{}", what, name,
                 suggestion.empty() ? "; expected one of: " + llvm::join(choices, ", ")
                                    : suggestion);
}

Error tool::checkTargetName(StringRef name) {
  SmallVector<StringRef> names{"onnxruntime"};
  for (const Target &target : Target::all())
    names.push_back(target.name());
  return checkChoice("target", name, names);
}

[[noreturn]] static void reject(const YAML::Node &node, const std::string &message) {
  throw YAML::Exception(node.Mark(), message);
}

static void require(const YAML::Node &node, Error error) {
  if (error)
    reject(node, llvm::toString(std::move(error)));
}

static Error toError(const YAML::Exception &exception) {
  return makeError(ModelError::Kind::Invalid, exception.msg,
                   {uint32_t(exception.mark.line + 1), uint32_t(exception.mark.column + 1)});
}

// Values.

static std::string textOf(const YAML::Node &node) {
  if (!node.IsScalar())
    reject(node, "expected a single value");
  return node.Scalar();
}

/// A lone value stands for a list of one.
static std::vector<YAML::Node> itemsOf(const YAML::Node &node) {
  if (node.IsNull())
    return {};
  return node.IsSequence() ? std::vector<YAML::Node>(node.begin(), node.end()) : std::vector{node};
}

static void forEachEntry(const YAML::Node &map,
                         function_ref<void(const YAML::Node &, const YAML::Node &)> visit) {
  if (!map.IsMap() && !map.IsNull())
    reject(map, "expected lines of the form 'key: value'");
  llvm::StringSet<> seen;
  for (const auto &entry : map) {
    if (!seen.insert(textOf(entry.first)).second)
      reject(entry.first, format("'{}' is given twice", entry.first.Scalar()));
    visit(entry.first, entry.second);
  }
}

namespace {
struct Key {
  StringRef name;
  std::function<void(const YAML::Node &)> read;
};
} // namespace

/// A key with no value is as good as absent.
static void readKeys(const YAML::Node &map, ArrayRef<Key> keys) {
  auto names = llvm::to_vector(llvm::map_range(keys, [](const Key &key) { return key.name; }));
  forEachEntry(map, [&](const YAML::Node &key, const YAML::Node &value) {
    require(key, checkChoice("key", key.Scalar(), names));
    if (!value.IsNull())
      keys[llvm::find(names, key.Scalar()) - names.begin()].read(value);
  });
}

static std::string ruleOf(const YAML::Node &node) {
  require(node, checkRuleName(textOf(node)));
  return node.Scalar();
}

static std::set<std::string, std::less<>> rulesOf(const YAML::Node &list) {
  std::set<std::string, std::less<>> names;
  for (const YAML::Node &item : itemsOf(list))
    names.insert(ruleOf(item));
  return names;
}

static Severity severityOf(const YAML::Node &node, ArrayRef<StringRef> allowed) {
  require(node, checkChoice("severity", textOf(node), allowed));
  return node.Scalar() == "error"     ? Severity::Error
         : node.Scalar() == "warning" ? Severity::Warning
                                      : Severity::Note;
}

static bool flagOf(const YAML::Node &node) {
  bool flag = false;
  if (!YAML::convert<bool>::decode(node, flag))
    reject(node, "expected true or false");
  return flag;
}

static int64_t integerOf(const YAML::Node &node) {
  int64_t number = 0;
  if (StringRef(textOf(node)).getAsInteger(10, number) || number < 0)
    reject(node, format("expected a whole number, not '{}'", node.Scalar()));
  return number;
}

using Unit = std::pair<StringRef, double>;

/// A number, times the unit that may follow it.
static double quantityOf(const YAML::Node &node, ArrayRef<Unit> units, StringRef examples) {
  std::string text = textOf(node);
  std::erase(text, '_');
  StringRef digits = text;
  while (!digits.empty() && !llvm::isDigit(digits.back()))
    digits = digits.drop_back();
  StringRef suffix = StringRef(text).drop_front(digits.size()).trim();
  const Unit *unit =
      llvm::find_if(units, [&](const Unit &unit) { return unit.first.equals_insensitive(suffix); });
  double number = 0;
  if (digits.getAsDouble(number) || !(number >= 0) || (!suffix.empty() && unit == units.end()))
    reject(node, format("expected a value such as {}, not '{}'", examples, node.Scalar()));
  return suffix.empty() ? number : number * unit->second;
}

static uint64_t countOf(const YAML::Node &node, ArrayRef<Unit> units, StringRef examples) {
  return std::llround(std::min(quantityOf(node, units, examples), 1e18));
}

static Glob globOf(const YAML::Node &node, StringRef pattern) {
  Expected<Glob> glob = Glob::parse(pattern);
  require(node, glob.takeError());
  return std::move(*glob);
}

static std::vector<Glob> globsOf(const YAML::Node &list) {
  std::vector<Glob> globs;
  for (const YAML::Node &item : itemsOf(list))
    globs.push_back(globOf(item, textOf(item)));
  return globs;
}

/// Patterns for "/" followed by a relative path. As in .gitignore, one with no inner slash applies
/// at any depth, and one that matches a folder covers all that it holds.
static std::vector<Glob> pathGlobsOf(const YAML::Node &list) {
  std::vector<Glob> globs;
  for (const YAML::Node &item : itemsOf(list)) {
    std::string text = textOf(item);
    std::ranges::replace(text, '\\', '/');
    StringRef pattern = StringRef(text).rtrim('/');
    bool isAnchored = pattern.contains('/');
    pattern.consume_front("./");
    std::string whole = format("{}/{}{{,/*}}", isAnchored ? "" : "*",
                               llvm::join(llvm::split(pattern.ltrim('/'), "**/"), "{,*/}"));
    globs.push_back(globOf(item, whole));
  }
  return globs;
}

/// "f32[batch,3,?]", "f32" or "[batch,3]".
static ExpectedPort portOf(const YAML::Node &name, const YAML::Node &type) {
  ExpectedPort port{name.Scalar()};
  if (type.IsSequence()) {
    port.shape.emplace();
    for (const YAML::Node &extent : type)
      port.shape->push_back(extent.IsScalar() ? extent.Scalar() : "?");
    return port;
  }
  std::string text = type.IsNull() ? "" : textOf(type);
  auto [element, extents] = StringRef(text).split('[');
  if (!element.trim().empty()) {
    static constexpr StringRef spellings[] = {
#define ELEMENT_TYPE(name, spelling, category, bits, onnx) spelling,
#include "modelgraph/IR/ElementTypes.def"
    };
    require(type, checkChoice("element type", element.trim(), spellings));
    port.element = *parseElementType(element.trim());
  }
  if (element.size() == text.size())
    return port;
  if (!extents.consume_back("]"))
    reject(type, format("expected a type such as \"f32[batch,3]\", not '{}'", text));
  port.shape.emplace();
  if (!extents.trim().empty())
    for (StringRef extent : llvm::split(extents, ','))
      port.shape->push_back(extent.trim().str());
  return port;
}

static std::vector<ExpectedPort> portsOf(const YAML::Node &map) {
  std::vector<ExpectedPort> ports;
  forEachEntry(map, [&](const YAML::Node &name, const YAML::Node &type) {
    ports.push_back(portOf(name, type));
  });
  return ports;
}

// Sections.

static Exemption exemptionOf(const YAML::Node &map) {
  Exemption exemption;
  readKeys(map,
           {{"rules", [&](auto &v) { llvm::copy(rulesOf(v), back_inserter(exemption.rules)); }},
            {"operators", [&](auto &v) { exemption.operators = globsOf(v); }},
            {"nodes", [&](auto &v) { exemption.nodes = globsOf(v); }},
            {"values", [&](auto &v) { exemption.values = globsOf(v); }}});
  if (exemption.operators.empty() && exemption.nodes.empty() && exemption.values.empty())
    reject(map, "an exemption needs 'operators', 'nodes' or 'values'; to turn a rule off "
                "everywhere, list it under 'ignore'");
  return exemption;
}

static void readBudgets(const YAML::Node &map, LintSettings &lint) {
  static constexpr Unit sizes[] = {{"B", 1},         {"KB", 1e3},      {"MB", 1e6},     {"GB", 1e9},
                                   {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};
  static constexpr Unit counts[] = {{"K", 1e3}, {"M", 1e6}, {"B", 1e9}, {"G", 1e9}};
  auto readCoverage = [&](const YAML::Node &value) {
    lint.minDelegateCoverage = quantityOf(value, {{"%", 0.01}}, "90% or 0.9");
    if (lint.minDelegateCoverage > 1)
      reject(value, format("expected a share such as 90% or 0.9, not '{}'", value.Scalar()));
  };
  readKeys(
      map,
      {{"file-size", [&](auto &v) { lint.maxFileSize = countOf(v, sizes, "500 KB or 2 GiB"); }},
       {"parameters", [&](auto &v) { lint.maxParameters = countOf(v, counts, "25000 or 1.5M"); }},
       {"min-opset", [&](auto &v) { lint.minOpset = integerOf(v); }},
       {"max-opset", [&](auto &v) { lint.maxOpset = integerOf(v); }},
       {"arena-size", [&](auto &v) { lint.maxArenaBytes = countOf(v, sizes, "64 MiB"); }},
       {"partitions", [&](auto &v) { lint.maxPartitions = integerOf(v); }},
       {"delegate-coverage", readCoverage}});
}

static void readSeverities(const YAML::Node &map, LintSettings &lint) {
  forEachEntry(map, [&](const YAML::Node &rule, const YAML::Node &severity) {
    std::string name = ruleOf(rule);
    if (textOf(severity) == "off") {
      lint.ignored.insert(name);
      return;
    }
    lint.severities[name] = severityOf(severity, {"error", "warning", "note", "off"});
    lint.ignored.erase(name);
  });
}

/// The keys that an override may have too. Each changes \p file.
static std::vector<Key> settingKeys(FileSettings &file) {
  LintSettings &lint = file.lint;
  return {
      {"select", [&](auto &v) { lint.selected = rulesOf(v); }},
      {"ignore", [&](auto &v) { lint.ignored.merge(rulesOf(v)); }},
      {"severity", [&](auto &v) { readSeverities(v, lint); }},
      {"exempt",
       [&](auto &v) { llvm::transform(itemsOf(v), back_inserter(lint.exemptions), exemptionOf); }},
      {"fail-on", [&](auto &v) { file.failOn = severityOf(v, {"error", "warning"}); }},
      {"allow-lfs-pointers", [&](auto &v) { file.allowLfsPointers = flagOf(v); }},
      {"opset", [&](auto &v) { file.assumedOpset = integerOf(v); }},
      {"target",
       [&](auto &v) {
         lint.target = textOf(v) == "none" ? "" : v.Scalar();
         if (v.Scalar() != "none")
           require(v, checkTargetName(lint.target));
       }},
      {"budgets", [&](auto &v) { readBudgets(v, lint); }},
      {"runtime",
       [&](auto &map) {
         readKeys(map, {{"backends", [&](auto &v) { lint.backends = globsOf(v); }},
                        {"kernels", [&](auto &v) { lint.kernels = globsOf(v); }},
                        {"selected-kernels", [&](auto &v) { lint.selectedKernels = globsOf(v); }}});
       }},
      {"interface",
       [&](auto &map) {
         readKeys(map, {{"inputs", [&](auto &v) { lint.inputs = portsOf(v); }},
                        {"outputs", [&](auto &v) { lint.outputs = portsOf(v); }}});
       }},
  };
}

/// Changes \p file, and returns the patterns of the files that the override is for.
static std::vector<Glob> readOverride(const YAML::Node &map, FileSettings &file) {
  std::vector<Glob> files;
  std::vector<Key> keys = settingKeys(file);
  keys.push_back({"files", [&](auto &v) { files = pathGlobsOf(v); }});
  readKeys(map, keys);
  if (files.empty())
    reject(map, "an override needs 'files'");
  return files;
}

/// For the usual mistakes, yaml-cpp has only words such as "illegal map value".
static StringRef findLikelyMistake(StringRef text) {
  if (text.contains("\n\t"))
    return "; YAML is indented with spaces, not tabs";
  if (text.contains("\xC2\xA0"))
    return "; the file holds a no-break space";
  if (llvm::Regex("[-:,[] *\\*").match(text))
    return "; put a pattern that starts with * in quotes";
  return llvm::Regex(": +[a-z0-9]+\\[").match(text) ? "; put a type such as f32[1,3] in quotes"
                                                    : "";
}

static Expected<YAML::Node> parseYaml(std::string text) try {
  // yaml-cpp does not end a comment at a lone carriage return.
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n')
      text[at] = '\n';
  // YAML::Load would silently stop before a second document.
  YAML::Node document = YAML::Load(text);
  size_t next = text.find("\n---", std::max(document.Mark().pos, 0));
  if (next != std::string::npos && !StringRef(text).substr(next + 4).trim().empty())
    return makeError(ModelError::Kind::Invalid,
                     "expected one YAML document, but a second starts here",
                     {uint32_t(StringRef(text).take_front(next).count('\n') + 2), 1});
  return document;
} catch (YAML::Exception &exception) {
  exception.msg += findLikelyMistake(text);
  return toError(exception);
}

static Expected<YAML::Node> loadYaml(StringRef path) {
  Expected<std::string> text = readText(path);
  return text ? parseYaml(std::move(*text)) : text.takeError();
}

struct Config::Contents {
  bool matches(ArrayRef<Glob> globs, StringRef path) const {
    return matchesAny(globs, "/" + relativePath(path, folder));
  }

  std::string folder;
  FileSettings base;
  std::vector<Glob> excluded;
  std::vector<std::pair<std::vector<Glob>, YAML::Node>> overrides;
  SchemaSet schemas;
};

Config::Config() : contents(std::make_unique<Contents>()) {}
Config::~Config() = default;

Expected<std::unique_ptr<Config>> Config::load(std::string &path) try {
  Expected<YAML::Node> document = loadYaml(path);
  if (!document)
    return document.takeError();
  std::unique_ptr<Config> config(new Config);
  Contents &contents = *config->contents;
  contents.folder = llvm::sys::path::parent_path(absolutePath(path));
  auto pathOf = [&](const YAML::Node &node) {
    return absolutePath(joinPath(contents.folder, textOf(node)));
  };

  std::vector<YAML::Node> overrides;
  std::vector<YAML::Node> schemas;
  std::vector<Key> keys = settingKeys(contents.base);
  keys.push_back({"exclude", [&](auto &v) { contents.excluded = pathGlobsOf(v); }});
  keys.push_back({"baseline", [&](auto &v) { contents.base.baseline = pathOf(v); }});
  keys.push_back({"overrides", [&](auto &v) { overrides = itemsOf(v); }});
  keys.push_back({"schemas", [&](auto &v) { schemas = itemsOf(v); }});
  readKeys(*document, keys);

  for (const YAML::Node &entry : overrides) {
    FileSettings scratch; // Mistakes show now, whether or not a file matches.
    contents.overrides.emplace_back(readOverride(entry, scratch), entry);
  }
  for (const YAML::Node &entry : schemas) {
    std::string source = entry.IsScalar() ? pathOf(entry) : path;
    Expected<YAML::Node> schema = entry.IsScalar() ? loadYaml(source) : entry;
    if (Error error = schema ? contents.schemas.add(*schema) : schema.takeError()) {
      path = source;
      return error;
    }
  }
  contents.base.lint.customDialects = contents.schemas.dialects();
  for (const Dialect &dialect : contents.base.lint.customDialects)
    if (!dialect.extends.empty() && !findDialect(dialect.extends))
      return invalid("'{}' extends '{}', which is not a built-in dialect", dialect.name,
                     dialect.extends);
  return config;
} catch (const YAML::Exception &exception) {
  return toError(exception);
}

bool Config::excludes(StringRef path) const { return contents->matches(contents->excluded, path); }

FileSettings Config::settingsFor(StringRef path) const {
  FileSettings file = contents->base;
  for (const auto &[files, entry] : contents->overrides)
    if (contents->matches(files, path))
      readOverride(entry, file);
  return file;
}
