// The configurations and baselines around the files of one run.
#pragma once

#include "Baseline.h"
#include "Config.h"

#include "llvm/ADT/StringMap.h"

namespace mg::tool {

/// Loads each file once. What is wrong with one goes to errors(), and it then counts as absent.
class Project {
public:
  struct Options {
    /// Used for every file, in place of the nearest one.
    std::string config;
    std::string baseline;
    /// Looks for neither.
    bool isolated = false;
    bool createBaselines = false;
  };

  explicit Project(Options options);

  bool excludes(StringRef path);
  FileSettings settingsFor(StringRef path);
  /// Null if there is none.
  Baseline *baselineFor(const FileSettings &settings);

  const Diagnostics &errors() const { return failures; }

private:
  struct Folder {
    const Config *config = nullptr;
    std::string baseline;
  };
  const Folder &folderOf(StringRef absolute);
  const Config *loadConfig(const std::string &path);

  Options options;
  llvm::StringMap<Folder> folders;
  llvm::StringMap<std::unique_ptr<Config>> configs;
  llvm::StringMap<Baseline> baselines;
  Diagnostics failures;
};

} // namespace mg::tool
