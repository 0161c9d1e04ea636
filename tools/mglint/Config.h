// .mglint.yaml, which docs/configuration.md describes.
#pragma once

#include "modelgraph/Passes/Lint/Settings.h"
#include "modelgraph/Support/Error.h"

#include <memory>

namespace mg::tool {

/// What applies to one file.
struct FileSettings {
  LintSettings lint;
  Severity failOn = Severity::Warning;
  bool allowLfsPointers = false;
  /// The opset to assume for a bare ONNX graph.
  std::optional<int64_t> assumedOpset;
  /// An absolute path, or empty.
  std::string baseline;
};

class Config {
public:
  /// On failure \p path becomes that of the file at fault, which may be one that it names.
  static Expected<std::unique_ptr<Config>> load(std::string &path);
  ~Config();

  // Paths are absolute. The settings point into this object.
  bool excludes(StringRef path) const;
  FileSettings settingsFor(StringRef path) const;

private:
  struct Contents;
  Config();
  std::unique_ptr<Contents> contents;
};

/// Errors that suggest what was meant.
Error checkRuleName(StringRef name);
Error checkTargetName(StringRef name);

} // namespace mg::tool
