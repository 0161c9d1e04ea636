#include "modelgraph/Support/Diagnostic.h"

#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;

StringRef mg::toString(Severity severity) {
  static constexpr StringLiteral names[] = {"note", "warning", "error"};
  return names[unsigned(severity)];
}

std::string mg::toString(const Location &location) {
  SmallVector<std::string, 3> parts;
  if (!location.graph.empty())
    parts.push_back(format("graph '{}'", location.graph));
  if (location.nodeIndex) {
    std::string name = location.nodeName.empty() ? "" : format(" '{}'", location.nodeName);
    parts.push_back(format("node {}{} ({})", *location.nodeIndex, name, location.op));
  }
  if (!location.value.empty())
    parts.push_back(format("value '{}'", location.value));
  return llvm::join(parts, ", ");
}

Diagnostic mg::diagnose(Error error, StringRef file, StringRef rule) {
  ModelError cause = ModelError::take(std::move(error));
  Diagnostic diagnostic{file.str(), Severity::Error, rule.str(), std::move(cause.message)};
  diagnostic.location.position = cause.position;
  return diagnostic;
}

void mg::printDiagnostic(raw_ostream &out, const Diagnostic &diagnostic) {
  static constexpr raw_ostream::Colors colors[] = {raw_ostream::CYAN, raw_ostream::MAGENTA,
                                                   raw_ostream::RED};
  writeEscaped(out.changeColor(raw_ostream::SAVEDCOLOR, /*Bold=*/true), diagnostic.file);
  if (TextPosition position = diagnostic.location.position; position.line != 0)
    out << ':' << position.line << ':' << position.column;
  out << ": ";
  out.changeColor(colors[unsigned(diagnostic.severity)], /*Bold=*/true)
      << toString(diagnostic.severity) << ": ";
  writeEscaped(out.resetColor(), diagnostic.message);
  if (!diagnostic.rule.empty())
    out << " [" << diagnostic.rule << ']';
  out << '\n';

  auto printLine = [&](StringRef label, StringRef text) {
    if (text.empty())
      return;
    writeEscaped(out << "  " << label, text);
    out << '\n';
  };
  printLine("at ", toString(diagnostic.location));
  printLine("| ", diagnostic.excerpt);
  for (const std::string &note : diagnostic.notes)
    printLine("note: ", note);
  printLine("help: ", diagnostic.hint);
}
