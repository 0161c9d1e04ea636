// One record for everything that a tool says about a model. Every output format renders the same
// record, and escapes the model's text in its own way.
#pragma once

#include "modelgraph/Support/Error.h"

#include <vector>

namespace mg {

enum class Severity : uint8_t { Note, Warning, Error };

StringRef toString(Severity severity);

/// A place in the model's own terms. Any part may be absent.
struct Location {
  std::string graph;
  std::optional<uint32_t> nodeIndex;
  std::string op;
  std::string nodeName;
  std::string value;
  /// Only in a text encoding.
  TextPosition position;
};

/// "graph 'main', node 7 (CONV_2D), value 'conv'".
std::string toString(const Location &location);

struct Diagnostic {
  std::string file;
  Severity severity = Severity::Error;
  std::string rule;
  std::string message;
  Location location;
  std::vector<std::string> notes;
  /// What to do about it.
  std::string hint;
  /// The node as a line of textual IR, or empty.
  std::string excerpt;
  /// Whether mglint --fix repairs it.
  bool fixable = false;

  template <typename... Args> Diagnostic &note(Pattern<const Args &...> text, const Args &...args) {
    notes.push_back(mg::format(text, args...));
    return *this;
  }
  template <typename... Args> Diagnostic &help(Pattern<const Args &...> text, const Args &...args) {
    hint = mg::format(text, args...);
    return *this;
  }
};

using Diagnostics = std::vector<Diagnostic>;

/// Consumes \p error.
Diagnostic diagnose(Error error, StringRef file, StringRef rule = {});

/// Prints in Clang's style, with colour if the stream has it.
void printDiagnostic(raw_ostream &out, const Diagnostic &diagnostic);

} // namespace mg
