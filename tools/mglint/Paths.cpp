#include "Paths.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

static StringRef workingFolder() {
  static const llvm::SmallString<128> folder = [] {
    llvm::SmallString<128> found;
    return fs::current_path(found) ? llvm::SmallString<128>("/") : found;
  }();
  return folder;
}

std::string tool::joinPath(StringRef folder, StringRef file) {
  llvm::SmallString<128> joined(path::is_absolute(file) ? "" : folder);
  path::append(joined, file);
  return std::string(joined);
}

std::string tool::absolutePath(StringRef file) {
  llvm::SmallString<128> joined(joinPath(workingFolder(), file));
  path::remove_dots(joined, /*remove_dot_dot=*/true);
  return std::string(joined);
}

std::string tool::relativePath(StringRef file, StringRef folder) {
  auto [down, up] =
      std::mismatch(path::begin(file), path::end(file), path::begin(folder), path::end(folder));
  llvm::SmallString<128> way;
  for (; up != path::end(folder); ++up)
    path::append(way, "..");
  path::append(way, down, path::end(file));
  return std::string(way);
}

std::string tool::displayPath(StringRef file) {
  std::string relative = relativePath(file, workingFolder());
  return relative.size() < file.size() ? relative : file.str();
}

std::string tool::findUpwards(StringRef folder, ArrayRef<StringRef> names) {
  for (; !folder.empty(); folder = path::parent_path(folder))
    for (StringRef name : names)
      if (std::string candidate = joinPath(folder, name); fs::exists(candidate))
        return candidate;
  return {};
}
