#include "Discovery.h"

#include "Paths.h"
#include "modelgraph/Readers/Reader.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
using namespace mg::tool;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

namespace {

/// What an extension says about a file.
enum class Extension : uint8_t {
  Model,
  ModelOrText,  ///< A model, unless it is text: ".ms" is also MAXScript and troff.
  SharedBinary, ///< Only the content can tell.
  SharedText,
  Weights, ///< May be the external data of an ONNX model.
  Other,
};

} // namespace

static Extension classify(StringRef file) {
  return llvm::StringSwitch<Extension>(path::extension(file).lower())
      .Cases(".onnx", ".ort", ".onnxtxt", ".onnxtext", ".onnxjson", ".mgir", Extension::Model)
      .Cases(".circle", ".tflite", ".pte", ".bpte", ".tmfile", Extension::Model)
      .Case(".ms", Extension::ModelOrText)
      .Cases(".pb", ".lite", ".tfl", Extension::SharedBinary)
      .Cases(".json", ".pbtxt", ".prototxt", ".textproto", ".txtpb", Extension::SharedText)
      .Cases(".bin", ".data", ".weights", Extension::Weights)
      .Default(Extension::Other);
}

bool tool::isOtherKindOfFile(const MappedFile &file) {
  switch (classify(file.path())) {
  case Extension::Model:
  case Extension::Other:
    return false;
  case Extension::ModelOrText: {
    std::string start = textPrefix(file.bytes());
    bool isText = !start.empty() && start.find('\0') == std::string::npos;
    bool isFailedDownload = isLfsPointer(file) || StringRef(start).contains_insensitive("<html");
    return isText && !isFailedDownload && !looksLikeModel(file);
  }
  case Extension::SharedBinary:
    return !isLfsPointer(file) && !looksLikeModel(file);
  case Extension::SharedText:
  case Extension::Weights:
    break;
  }
  return !looksLikeModel(file);
}

/// Sorted by name. Links are not followed. A folder that cannot be listed gives nothing.
static std::optional<std::vector<fs::directory_entry>> entriesOf(StringRef folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder.empty() ? "." : folder, error, /*follow_symlinks=*/false);
       !error && next != fs::directory_iterator(); next.increment(error))
    entries.push_back(*next);
  if (error)
    return std::nullopt;
  llvm::sort(entries, [](const auto &a, const auto &b) { return a.path() < b.path(); });
  return entries;
}

static bool readsSideFile(StringRef modelPath, StringRef sideFile) {
  Expected<std::unique_ptr<Model>> model = readModel(modelPath);
  if (!model) {
    llvm::consumeError(model.takeError());
    return false;
  }
  return llvm::any_of(llvm::drop_begin((*model)->files()),
                      [&](const auto &file) { return fs::equivalent(file->path(), sideFile); });
}

/// The models that \p file holds data for, if it is a side file.
static std::vector<std::string> modelsOfSideFile(StringRef file) {
  auto siblings = [&](ArrayRef<StringRef> extensions) {
    std::vector<std::string> found;
    for (const auto &entry :
         entriesOf(path::parent_path(file)).value_or(std::vector<fs::directory_entry>()))
      if (llvm::is_contained(extensions, path::extension(entry.path()).lower()))
        found.push_back(path::remove_leading_dotslash(entry.path()).str());
    return found;
  };
  auto readers = [&](std::vector<std::string> models) {
    std::erase_if(models, [&](StringRef model) { return !readsSideFile(model, file); });
    return models;
  };

  StringRef namesake =
      file.ends_with_insensitive(".msw") ? file.drop_back() : onnxModelOfSideFile(file);
  if (!namesake.empty())
    return fs::exists(namesake) ? std::vector{namesake.str()} : readers(siblings({".onnx", ".ms"}));
  if (file.ends_with_insensitive(".ptd")) {
    // A program does not name its data, so a damaged file may belong to any of them.
    std::vector<std::string> programs = siblings({".pte", ".bpte"});
    std::vector<std::string> users = readers(programs);
    return users.empty() ? programs : users;
  }
  Extension extension = classify(file);
  if (extension == Extension::Weights || extension == Extension::Other)
    return readers(siblings({".onnx"}));
  return {};
}

/// Other people's packages are full of test models.
static bool holdsDependencies(StringRef folder) {
  StringRef name = path::filename(folder);
  return name.starts_with('.') || name == "node_modules" || name == "site-packages";
}

std::vector<std::string> tool::discoverFiles(ArrayRef<std::string> arguments,
                                             function_ref<bool(StringRef)> excludes) {
  std::vector<std::string> files;
  llvm::StringSet<> seen;
  auto add = [&](StringRef file) {
    if (!excludes(file) && seen.insert(absolutePath(file)).second)
      files.push_back(file.str());
  };
  auto walk = [&](StringRef root) {
    std::vector<fs::directory_entry> pending{
        fs::directory_entry(root, /*FollowSymlinks=*/true, fs::file_type::directory_file)};
    while (!pending.empty()) {
      fs::directory_entry entry = std::move(pending.back());
      pending.pop_back();
      StringRef name = path::remove_leading_dotslash(entry.path());
      if (entry.type() != fs::file_type::directory_file) {
        // macOS leaves a "._" twin of each file on other file systems.
        if (classify(name) < Extension::Weights && !path::filename(name).starts_with("._") &&
            !fs::is_directory(name))
          add(name);
      } else if (entry.path() == root || (!holdsDependencies(name) && !excludes(name))) {
        if (auto children = entriesOf(entry.path()))
          llvm::append_range(pending, llvm::reverse(*children));
        else
          add(entry.path()); // Opening it gives the finding.
      }
    }
  };

  for (const std::string &argument : arguments) {
    if (argument != "-" && fs::is_directory(argument)) {
      walk(argument);
      continue;
    }
    std::vector<std::string> models;
    if (argument != "-")
      models = modelsOfSideFile(argument);
    if (models.empty())
      add(argument);
    llvm::for_each(models, add);
  }
  return files;
}
