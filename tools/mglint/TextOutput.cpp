// The formats made of lines: text for people, GitHub's workflow commands, and JUnit's XML.

#include "Output.h"

#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mg;
using namespace mg::tool;

bool FileReport::fails() const {
  return llvm::any_of(diagnostics, [&](const Diagnostic &found) { return fails(found); });
}

std::string tool::longMessage(const Diagnostic &diagnostic) {
  std::string text = escaped(diagnostic.message);
  auto addLine = [&](StringRef label, StringRef line) {
    if (!line.empty())
      text += format("\n{}{}", label, escaped(line));
  };
  addLine("at ", toString(diagnostic.location));
  for (const std::string &note : diagnostic.notes)
    addLine("note: ", note);
  addLine("help: ", diagnostic.hint);
  return text;
}

void tool::printText(raw_ostream &out, ArrayRef<FileReport> reports, bool fold) {
  for (const FileReport &report : reports) {
    std::map<std::pair<StringRef, Severity>, size_t> counts;
    for (const Diagnostic &diagnostic : report.diagnostics)
      if (++counts[{diagnostic.rule, diagnostic.severity}] <= repeatsShown || !fold)
        printDiagnostic(out, diagnostic);
    for (const auto &[kind, count] : counts)
      if (fold && count > repeatsShown)
        printDiagnostic(
            out, {report.path, kind.second, kind.first.str(),
                  format("{} more of this kind, which --show-all lists", count - repeatsShown)});
  }
}

void tool::printSummary(raw_ostream &out, ArrayRef<FileReport> reports) {
  size_t bySeverity[3] = {};
  size_t skipped = 0, accepted = 0, fixed = 0, fixable = 0;
  for (const FileReport &report : reports) {
    skipped += report.skipped;
    accepted += report.numAccepted;
    fixed += report.numFixed;
    for (const Diagnostic &diagnostic : report.diagnostics) {
      ++bySeverity[unsigned(diagnostic.severity)];
      fixable += diagnostic.fixable;
    }
  }
  SmallVector<std::string> found;
  for (Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    if (size_t count = bySeverity[unsigned(severity)])
      found.push_back(plural(count, toString(severity)));
  if (found.empty())
    found.push_back(accepted + fixed == 0 ? "no findings" : "no other findings");
  SmallVector<std::string> asides;
  for (auto [count, state] :
       {std::pair(fixed, "fixed"), {fixable, "fixable with --fix"}, {accepted, "in the baseline"}})
    if (count != 0)
      asides.push_back(format("{} {}", count, state));
  if (skipped != 0)
    asides.push_back(format("{} skipped", plural(skipped, "file")));

  out << "Checked " << plural(reports.size() - skipped, "model") << ": " << llvm::join(found, ", ");
  if (!asides.empty())
    out << " (" << llvm::join(asides, ", ") << ')';
  out << ".\n";
}

/// Percent-encodes what would end a workflow command's message, and the bytes of \p reserved.
static std::string githubEscaped(StringRef text, StringRef reserved = "") {
  std::string result;
  for (char character : text) {
    if (character == '%' || character == '\n' || reserved.contains(character))
      result += format("%{:02X}", unsigned(character));
    else
      result += character;
  }
  return result;
}

void tool::printGithub(raw_ostream &out, ArrayRef<FileReport> reports) {
  for (const FileReport &report : reports) {
    for (const Diagnostic &diagnostic : report.diagnostics) {
      Severity severity = diagnostic.severity;
      out << "::" << (severity == Severity::Note ? "notice" : toString(severity))
          << " file=" << githubEscaped(escaped(diagnostic.file), ":,");
      if (TextPosition position = diagnostic.location.position; position.line != 0)
        out << ",line=" << position.line << ",col=" << position.column;
      out << ",title=mglint (" << diagnostic.rule << ")::" << githubEscaped(longMessage(diagnostic))
          << '\n';
    }
  }
}

/// \p text must be free of control characters, which XML cannot hold.
static std::string xmlEscaped(StringRef text) {
  std::string result;
  llvm::raw_string_ostream out(result);
  llvm::printHTMLEscaped(text, out);
  return result;
}

static size_t numCases(const FileReport &report) {
  return report.skipped ? 0 : std::max<size_t>(report.diagnostics.size(), 1);
}

static size_t numFailures(const FileReport &report) {
  return llvm::count_if(report.diagnostics,
                        [&](const Diagnostic &found) { return report.fails(found); });
}

/// A suite for each file, and a case for each finding. A clean file has one case, which passes.
void tool::printJunit(raw_ostream &out, ArrayRef<FileReport> reports) {
  size_t cases = 0, failures = 0;
  for (const FileReport &report : reports) {
    cases += numCases(report);
    failures += numFailures(report);
  }
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      << format("<testsuites name=\"mglint\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n", cases,
                failures);
  for (const FileReport &report : reports) {
    if (report.skipped)
      continue;
    std::string file = xmlEscaped(escaped(report.path));
    out << format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n", file,
                  numCases(report), numFailures(report));
    if (report.diagnostics.empty())
      out << format("    <testcase classname=\"{}\" name=\"mglint\"/>\n", file);
    for (const Diagnostic &diagnostic : report.diagnostics) {
      std::string place = toString(diagnostic.location);
      std::string name = diagnostic.rule + (place.empty() ? "" : " at " + place);
      std::string details = xmlEscaped(longMessage(diagnostic));
      out << format("    <testcase classname=\"{}\" name=\"{}\">\n", file,
                    xmlEscaped(escaped(name)));
      if (report.fails(diagnostic))
        out << format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n",
                      diagnostic.severity, xmlEscaped(escaped(diagnostic.message)), details);
      else
        out << format("      <system-out>{}: {}</system-out>\n", diagnostic.severity, details);
      out << "    </testcase>\n";
    }
    out << "  </testsuite>\n";
  }
  out << "</testsuites>\n";
}
