#include "SideFiles.h"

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

static Path withoutDots(StringRef name) {
  Path plain(name);
  path::remove_dots(plain, /*remove_dot_dot=*/true);
  return plain;
}

Expected<std::string> mg::locateBeside(StringRef modelPath, StringRef name) {
  StringRef folder = path::parent_path(modelPath);
  Path beside(folder);
  path::append(beside, name);
  Path file = name.contains('\0') ? Path() : resolve(beside);
  // Download caches link a model and its data into one other folder.
  bool escapes = path::is_absolute(name) || *path::begin(withoutDots(name)) == ".." ||
                 (!file.empty() && !isInside(file, resolve(folder)) &&
                  !isInside(file, path::parent_path(resolve(modelPath))));
  if (escapes)
    return malformed("it is outside the model's folder; name it with --data");
  if (!fs::is_regular_file(file))
    return malformed("it is not beside the model; name it with --data");
  return std::string(file);
}

/// How many of their last components two paths have in common.
static size_t commonTail(StringRef a, StringRef b) {
  size_t count = 0;
  for (auto x = path::rbegin(a), y = path::rbegin(b);
       x != path::rend(a) && y != path::rend(b) && *x == *y; ++x, ++y)
    ++count;
  return count;
}

Expected<std::string> SideFiles::locate(StringRef name) {
  Path plain = withoutDots(name);
  auto likeness = [&](StringRef given) { return commonTail(given, plain); };
  auto given = std::ranges::max_element(options.dataFiles, std::less(), likeness);
  if (given == options.dataFiles.end() || likeness(*given) == 0)
    return locateBeside(model.path, name);
  // Files of one name in two folders hold different weights.
  if (StringRef first = takenFor.try_emplace(*given, plain.str()).first->second; first != plain)
    return malformed("--data '{}' already stands for '{}'; give each file with its folder", *given,
                     first);
  return *given;
}

Expected<Bytes> SideFiles::map(StringRef path) {
  if (auto known = byPath.find(path); known != byPath.end())
    return known->second;
  Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
  if (!file)
    return file.takeError();
  if (isLfsPointer(**file))
    return malformed("it is a Git LFS pointer; run git lfs pull");
  return byPath[path] = model.keep(std::move(*file)).bytes();
}

Expected<Bytes> SideFiles::open(StringRef name) {
  if (auto known = byName.find(name); known != byName.end())
    return known->second;
  Expected<std::string> place = locate(name);
  Expected<Bytes> bytes = place ? map(*place) : place.takeError();
  if (!bytes)
    return addContext(bytes.takeError(), "external data file '{}'", name);
  return byName[name] = *bytes;
}

Expected<Bytes> SideFiles::slice(StringRef name, uint64_t offset, uint64_t size) {
  Expected<Bytes> file = open(name);
  if (!file)
    return file;
  if (offset > file->size() || size > file->size() - offset)
    return invalid("external data file '{}' has {}, too few for {} at offset {}", name,
                   plural(file->size(), "byte"), size, offset);
  return file->slice(offset, size);
}

const Tensor *mg::missingExternal(Model &model, Type type, StringRef name, Error cause) {
  Tensor *tensor = model.missingTensor(type, toString(std::move(cause)));
  NamedAttr location{"location", name};
  tensor->meta = model.with({}, "external", Attribute::ofDict(name.empty() ? Attrs() : location));
  return tensor;
}
