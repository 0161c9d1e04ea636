#include "Project.h"

#include "Paths.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
using namespace mg::tool;

Project::Project(Options options) : options(std::move(options)) {
  if (!this->options.config.empty())
    loadConfig(absolutePath(this->options.config));
}

const Config *Project::loadConfig(const std::string &path) {
  auto [entry, isNew] = configs.try_emplace(path);
  if (isNew) {
    std::string culprit = path;
    if (Error error = Config::load(culprit).moveInto(entry->second))
      failures.push_back(diagnose(std::move(error), displayPath(culprit)));
  }
  return entry->second.get();
}

const Project::Folder &Project::folderOf(StringRef absolute) {
  StringRef path = llvm::sys::path::parent_path(absolute);
  auto [entry, isNew] = folders.try_emplace(path);
  Folder &folder = entry->second;
  if (!isNew)
    return folder;
  if (!options.config.empty())
    folder.config = loadConfig(absolutePath(options.config));
  if (options.isolated)
    return folder;
  if (options.config.empty())
    if (std::string found = findUpwards(path, {".mglint.yaml", ".mglint.yml"}); !found.empty())
      folder.config = loadConfig(found);
  folder.baseline = findUpwards(path, {defaultBaselineName});
  return folder;
}

bool Project::excludes(StringRef path) {
  std::string absolute = absolutePath(path);
  const Config *config = folderOf(absolute).config;
  return config && config->excludes(absolute);
}

FileSettings Project::settingsFor(StringRef path) {
  std::string absolute = absolutePath(path);
  const Folder &folder = folderOf(absolute);
  FileSettings settings = folder.config ? folder.config->settingsFor(absolute) : FileSettings();
  if (!options.baseline.empty())
    settings.baseline = absolutePath(options.baseline);
  if (settings.baseline.empty())
    settings.baseline = folder.baseline;
  if (settings.baseline.empty() && options.createBaselines)
    settings.baseline = absolutePath(defaultBaselineName);
  return settings;
}

Baseline *Project::baselineFor(const FileSettings &settings) {
  const std::string &path = settings.baseline;
  if (path.empty())
    return nullptr;
  auto [entry, isNew] = baselines.try_emplace(path, path);
  if (isNew && (!options.createBaselines || llvm::sys::fs::exists(path)))
    if (Error error = entry->second.load())
      failures.emplace_back(diagnose(std::move(error), displayPath(path)))
          .help("mglint --write-baseline creates a baseline; delete a damaged one first");
  return &entry->second;
}
