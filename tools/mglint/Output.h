// The formats that findings are printed in.
#pragma once

#include "modelgraph/Support/Diagnostic.h"

namespace mg::tool {

/// What became of one file.
struct FileReport {
  std::string path;
  Diagnostics diagnostics;
  /// The least severity that fails the run.
  Severity failOn = Severity::Warning;
  bool skipped = false;
  /// Findings that the baseline accepts, and that --fix repaired.
  size_t numAccepted = 0;
  size_t numFixed = 0;
  /// For --diff.
  std::string diff;

  bool fails(const Diagnostic &diagnostic) const { return diagnostic.severity >= failOn; }
  bool fails() const;
};

/// How many findings of one rule and severity the text format shows for a file before it folds the
/// rest.
inline constexpr size_t repeatsShown = 5;

void printText(raw_ostream &out, ArrayRef<FileReport> reports, bool fold);
/// "Checked 2 models: 1 error, 3 warnings."
void printSummary(raw_ostream &out, ArrayRef<FileReport> reports);

void printJson(raw_ostream &out, ArrayRef<FileReport> reports);
void printSarif(raw_ostream &out, ArrayRef<FileReport> reports);
void printGithub(raw_ostream &out, ArrayRef<FileReport> reports);
void printJunit(raw_ostream &out, ArrayRef<FileReport> reports);

/// The message, location, notes and hint on lines of their own, with control characters escaped.
std::string longMessage(const Diagnostic &diagnostic);

} // namespace mg::tool
