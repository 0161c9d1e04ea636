#include "SideFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
using Path = llvm::SmallString<256>;

/// With every link followed. Empty if there is no such file.
static Path resolve(StringRef file) {
  Path resolved;
  return fs::real_path(file.empty() ? "." : file, resolved) ? Path() : resolved;
}

static bool isInside(StringRef file, StringRef folder) {
  return !folder.empty() && file.consume_front(folder.rtrim('/')) && file.starts_with("/");
}

Expected<std::string> mg::locateSideFile(StringRef modelPath, StringRef name,
                                         const ReadOptions &options) {
  for (const std::string &given : options.dataFiles)
    if (path::filename(given) == path::filename(name))
      return given;
  StringRef folder = path::parent_path(modelPath);
  Path beside(folder);
  path::append(beside, name);
  Path file = name.contains('\0') ? Path() : resolve(beside);
  Path relative(name);
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  // Download caches link a model and its data into one other folder.
  bool escapes = path::is_absolute(name) || *path::begin(relative) == ".." ||
                 (!file.empty() && !isInside(file, resolve(folder)) &&
                  !isInside(file, path::parent_path(resolve(modelPath))));
  if (escapes)
    return malformed("it is outside the model's folder; name it with --data");
  if (!fs::is_regular_file(file))
    return malformed("it is not beside the model; name it with --data");
  return std::string(file);
}

Expected<std::unique_ptr<MappedFile>> mg::openSideFile(StringRef modelPath, StringRef name,
                                                       const ReadOptions &options) {
  Expected<std::string> place = locateSideFile(modelPath, name, options);
  Expected<std::unique_ptr<MappedFile>> file = place ? MappedFile::open(*place) : place.takeError();
  if (!file)
    return addContext(file.takeError(), "cannot open '{}'", name);
  return file;
}
