#include "Baseline.h"

#include "Common/Tool.h"
#include "Paths.h"

#include "modelgraph/Support/Json.h"
#include "modelgraph/Support/OutputFile.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
using namespace mg::tool;
namespace json = llvm::json;

static constexpr int64_t formatVersion = 1;
static constexpr StringLiteral fields[] = {"rule", "severity", "graph",  "operator",
                                           "node", "value",    "message"};

Baseline::Identity Baseline::identify(const Diagnostic &diagnostic) {
  const Location &at = diagnostic.location;
  bool isNamed = !at.nodeName.empty() || !at.value.empty();
  return {diagnostic.rule,
          toString(diagnostic.severity).str(),
          toUtf8(at.graph),
          toUtf8(at.op),
          toUtf8(at.nodeName),
          toUtf8(at.value),
          isNamed ? "" : toUtf8(diagnostic.message)};
}

/// Exporters number the names that they make up, so one more node renames all that follow.
static Baseline::Identity withoutNumbers(Baseline::Identity identity) {
  for (std::string &field : identity) {
    std::string kept;
    for (char character : field) {
      if (!llvm::isDigit(character))
        kept += character;
      else if (kept.ends_with('_')) // The first of "Add", "Add_1" has no number.
        kept.pop_back();
    }
    field = std::move(kept);
  }
  return identity;
}

std::string Baseline::keyOf(StringRef file) const {
  return toUtf8(relativePath(file, llvm::sys::path::parent_path(path)));
}

void Baseline::filter(StringRef file, Diagnostics &diagnostics) const {
  auto accepted = files.find(keyOf(file));
  if (accepted == files.end())
    return;
  auto consume = [](std::map<Identity, int64_t> &counts, const Identity &identity) {
    auto entry = counts.find(identity);
    if (entry == counts.end() || entry->second <= 0)
      return false;
    --entry->second;
    return true;
  };
  // Exact matches go first, so that it is the new finding that remains among similar ones.
  std::map<Identity, int64_t> exact = accepted->second;
  std::erase_if(diagnostics, [&](const Diagnostic &d) { return consume(exact, identify(d)); });
  std::map<Identity, int64_t> loose;
  for (const auto &[identity, count] : exact)
    loose[withoutNumbers(identity)] += count;
  std::erase_if(diagnostics,
                [&](const Diagnostic &d) { return consume(loose, withoutNumbers(identify(d))); });
}

size_t Baseline::accept(StringRef file, const Diagnostics &diagnostics) {
  std::map<Identity, int64_t> &counts = files[keyOf(file)];
  counts.clear();
  size_t total = 0;
  for (const Diagnostic &diagnostic : diagnostics) {
    if (diagnostic.severity != Severity::Note) {
      ++counts[identify(diagnostic)];
      ++total;
    }
  }
  return total;
}

Error Baseline::load() {
  Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  Expected<json::Value> document = parseJson(*text);
  if (!document)
    return addContext(document.takeError(), "this is not a baseline");

  const json::Object *root = document->getAsObject();
  std::optional<int64_t> version = root ? root->getInteger("version") : std::nullopt;
  if (version && version != formatVersion)
    return unsupported("the baseline has version {}, and this mglint reads version {}", *version,
                       formatVersion);
  const json::Array *findings = version ? root->getArray("findings") : nullptr;
  if (!findings)
    return malformed("this is not a baseline: it lacks 'version' or 'findings'");
  for (auto [index, item] : llvm::enumerate(*findings)) {
    const json::Object *entry = item.getAsObject();
    if (!entry || !entry->getString("file") || !entry->getString("rule"))
      return malformed("finding {} of the baseline lacks 'file' or 'rule'", index + 1);
    Identity identity;
    for (auto [field, name] : llvm::zip(identity, fields))
      field = entry->getString(name).value_or("");
    files[entry->getString("file")->str()][identity] +=
        std::clamp<int64_t>(entry->getInteger("count").value_or(1), 0, INT32_MAX);
  }
  return Error::success();
}

Error Baseline::save() const {
  return writeFile(path, [&](raw_ostream &out) {
    print(out);
    return Error::success();
  });
}

/// One sorted line for each finding keeps diffs and merges small.
void Baseline::print(raw_ostream &out) const {
  out << "{\n  \"version\": " << formatVersion << ",\n  \"findings\": [";
  llvm::ListSeparator comma(",");
  for (const auto &[name, counts] : files) {
    if (!llvm::sys::fs::exists(joinPath(llvm::sys::path::parent_path(path), name)))
      continue;
    for (const auto &[identity, count] : counts) {
      json::OStream entry(out << comma << "\n    ");
      entry.objectBegin();
      entry.attribute("file", name);
      for (auto [field, key] : llvm::zip(identity, fields))
        if (!field.empty())
          entry.attribute(key, field);
      if (count != 1)
        entry.attribute("count", count);
      entry.objectEnd();
    }
  }
  out << "\n  ]\n}\n";
}
