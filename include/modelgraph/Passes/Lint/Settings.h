// What a user may choose about a lint run. docs/configuration.md describes the keys of .mglint.yaml
// that fill it.
#pragma once

#include "modelgraph/IR/Schema.h"
#include "modelgraph/Support/Diagnostic.h"

#include "llvm/Support/GlobPattern.h"

#include <map>
#include <set>

namespace mg {

/// A shell-style pattern that keeps its own text.
class Glob {
public:
  static Expected<Glob> parse(StringRef text);
  bool matches(StringRef name) const { return pattern.match(name); }

private:
  Glob(std::shared_ptr<const std::string> text, llvm::GlobPattern pattern)
      : text(std::move(text)), pattern(std::move(pattern)) {}

  std::shared_ptr<const std::string> text; ///< #pattern points into it.
  llvm::GlobPattern pattern;
};

bool matchesAny(ArrayRef<Glob> globs, StringRef name);

/// Silences the findings that match each list that is not empty.
struct Exemption {
  std::vector<std::string> rules;
  std::vector<Glob> operators;
  std::vector<Glob> nodes;
  std::vector<Glob> values;
};

/// An input or output that the application relies on.
struct ExpectedPort {
  std::string name;
  /// Unknown accepts any.
  ElementType element = ElementType::Unknown;
  /// Each entry is a size, a name for a dynamic extent, or "?" for either.
  std::optional<std::vector<std::string>> shape;
};

struct LintSettings {
  /// If set, only these rules run.
  std::optional<std::set<std::string, std::less<>>> selected;
  std::set<std::string, std::less<>> ignored;
  /// Replaces whatever severity a rule gives its findings.
  std::map<std::string, Severity, std::less<>> severities;
  std::vector<Exemption> exemptions;

  /// The name of a runtime profile, or empty.
  std::string target;
  /// Schemas for operators that have none.
  std::vector<Dialect> customDialects;

  /// Bytes of the model and its side files.
  std::optional<uint64_t> maxFileSize;
  std::optional<uint64_t> maxParameters;
  std::optional<int64_t> minOpset;
  std::optional<int64_t> maxOpset;
  /// The least share of the work, from 0 to 1, that delegates must take.
  std::optional<double> minDelegateCoverage;
  /// Delegate calls in one method.
  uint64_t maxPartitions = 7;
  /// Bytes of memory that a model plans for its activations.
  uint64_t maxArenaBytes = uint64_t(1) << 30;

  /// The delegate backends that the application links. If not set, any may be.
  std::optional<std::vector<Glob>> backends;
  /// The operators that the application has kernels for, besides its runtime's standard ones.
  std::vector<Glob> kernels;
  /// The standard kernels that a selective build of ExecuTorch keeps. If not set, it has them all.
  std::optional<std::vector<Glob>> selectedKernels;

  std::optional<std::vector<ExpectedPort>> inputs;
  std::optional<std::vector<ExpectedPort>> outputs;

  bool isEnabled(StringRef rule) const;
};

} // namespace mg
