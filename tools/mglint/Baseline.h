// The findings that a repository has accepted, so that only new ones fail.
#pragma once

#include "modelgraph/Support/Diagnostic.h"

#include <array>
#include <map>

namespace mg::tool {

inline constexpr StringLiteral defaultBaselineName = ".mglint-baseline.json";

/// Paths given to it are absolute, and it stores them relative to its own folder.
class Baseline {
public:
  explicit Baseline(std::string path) : path(std::move(path)) {}

  Error load();
  /// Also forgets the files that no longer exist.
  Error save() const;

  /// Removes the accepted findings of \p file from \p diagnostics.
  void filter(StringRef file, Diagnostics &diagnostics) const;
  /// Replaces what is accepted of \p file by its errors and warnings, and returns their number.
  size_t accept(StringRef file, const Diagnostics &diagnostics);

  /// What tells a finding from others: names, and never an index or a line.
  using Identity = std::array<std::string, 7>;
  static Identity identify(const Diagnostic &diagnostic);

private:
  std::string keyOf(StringRef file) const;
  void print(raw_ostream &out) const;

  std::string path;
  std::map<std::string, std::map<Identity, int64_t>> files;
};

} // namespace mg::tool
