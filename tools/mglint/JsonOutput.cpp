// The formats written in JSON: mglint's own, and SARIF 2.1.0.

#include "Baseline.h"
#include "Common/Tool.h"
#include "Output.h"
#include "RuleDocs.h"

#include "modelgraph/Passes/Lint/Linter.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

using namespace mg;
using namespace mg::tool;
namespace json = llvm::json;

static void writeIfAny(json::OStream &out, StringRef key, StringRef text) {
  if (!text.empty())
    out.attribute(key, toUtf8(text));
}

static void writeLocation(json::OStream &out, const Location &location) {
  writeIfAny(out, "graph", location.graph);
  if (location.nodeIndex)
    out.attribute("index", *location.nodeIndex);
  writeIfAny(out, "operator", location.op);
  writeIfAny(out, "node", location.nodeName);
  writeIfAny(out, "value", location.value);
  if (location.position.line != 0) {
    out.attribute("line", location.position.line);
    out.attribute("column", location.position.column);
  }
}

static void writeFinding(json::OStream &out, const Diagnostic &diagnostic) {
  out.attribute("file", toUtf8(diagnostic.file));
  out.attribute("rule", diagnostic.rule);
  out.attribute("severity", toString(diagnostic.severity));
  out.attribute("message", toUtf8(diagnostic.message));
  out.attributeObject("location", [&] { writeLocation(out, diagnostic.location); });
  out.attributeArray("notes", [&] {
    for (const std::string &note : diagnostic.notes)
      out.value(toUtf8(note));
  });
  out.attribute("hint", toUtf8(diagnostic.hint));
  out.attribute("fixable", diagnostic.fixable);
}

void tool::printJson(raw_ostream &stream, ArrayRef<FileReport> reports) {
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("version", 1);
    out.attributeArray("findings", [&] {
      for (const FileReport &report : reports)
        for (const Diagnostic &diagnostic : report.diagnostics)
          out.object([&] { writeFinding(out, diagnostic); });
    });
    for (bool skipped : {false, true})
      out.attributeArray(skipped ? "skipped" : "checked", [&] {
        for (const FileReport &report : reports)
          if (report.skipped == skipped)
            out.value(toUtf8(report.path));
      });
  });
  stream << '\n';
}

static std::string uriOf(StringRef path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (char character : path) {
    if (llvm::isAlnum(character) || StringRef("/-._~").contains(character))
      uri += character;
    else
      uri += format("%{:02X}", unsigned(uint8_t(character)));
  }
  return uri;
}

/// In a SARIF message, brackets make links and braces make placeholders.
static std::string sarifText(StringRef text) {
  std::string result;
  for (auto [index, character] : llvm::enumerate(text)) {
    if (character == '{' || character == '}')
      result += character;
    else if (character == ']' && text.substr(index + 1).starts_with('('))
      result += '\\';
    result += character;
  }
  return result;
}

static json::Object sarifMessage(StringRef text) { return json::Object{{"text", sarifText(text)}}; }

static json::Object sarifRule(const Rule &rule) {
  return json::Object{
      {"id", rule.name},
      {"shortDescription", sarifMessage(rule.summary)},
      {"fullDescription", sarifMessage(rule.why)},
      {"help", sarifMessage(howToFix(rule))},
      {"defaultConfiguration", json::Object{{"level", toString(rule.severity)}}},
  };
}

static json::Object sarifLocation(const Diagnostic &diagnostic) {
  // Code scanning shows nothing without a line, so a binary file gets the first.
  TextPosition position = diagnostic.location.position;
  json::Object location{
      {"physicalLocation",
       json::Object{{"artifactLocation", json::Object{{"uri", uriOf(diagnostic.file)}}},
                    {"region", json::Object{{"startLine", std::max(position.line, 1U)},
                                            {"startColumn", std::max(position.column, 1U)}}}}}};
  if (std::string place = toString(diagnostic.location); !place.empty())
    location["logicalLocations"] = json::Array{json::Object{{"fullyQualifiedName", toUtf8(place)}}};
  return location;
}

static void writeSarifResults(json::OStream &out, const FileReport &report) {
  llvm::StringMap<unsigned> occurrences;
  for (const Diagnostic &diagnostic : report.diagnostics) {
    std::string identity = llvm::join(Baseline::identify(diagnostic), "\n");
    std::string fingerprint =
        format("{:016x}:{}", llvm::xxh3_64bits(identity), ++occurrences[identity]);
    out.value(json::Object{{"ruleId", diagnostic.rule},
                           {"level", toString(diagnostic.severity)},
                           {"message", sarifMessage(longMessage(diagnostic))},
                           {"locations", json::Array{sarifLocation(diagnostic)}},
                           {"partialFingerprints", json::Object{{"mglint/v1", fingerprint}}}});
  }
}

void tool::printSarif(raw_ostream &stream, ArrayRef<FileReport> reports) {
  json::Array rules;
  for (const Rule *rule : allRules())
    rules.push_back(sarifRule(*rule));
  json::Object driver{{"name", "mglint"}, {"version", version()}, {"rules", std::move(rules)}};

  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                             "sarif-schema-2.1.0.json");
    out.attribute("version", "2.1.0");
    out.attributeArray("runs", [&] {
      out.object([&] {
        out.attribute("tool", json::Object{{"driver", std::move(driver)}});
        out.attributeArray("results", [&] {
          for (const FileReport &report : reports)
            writeSarifResults(out, report);
        });
      });
    });
  });
  stream << '\n';
}
