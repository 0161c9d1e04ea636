#include "Onnx/ExternalData.h"

#include "SideFile.h"

using namespace mg;

Expected<Bytes> ExternalData::open(StringRef location) {
  if (auto known = byLocation.find(location); known != byLocation.end())
    return known->second;
  Expected<std::string> name = locateSideFile(model.path, location, options);
  if (!name)
    return addContext(name.takeError(), "external data file '{}'", location);
  if (!byPath.contains(*name)) {
    Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(*name);
    if (!file)
      return addContext(file.takeError(), "external data file '{}'", location);
    if (isLfsPointer(**file))
      return invalid("external data file '{}' is a Git LFS pointer; run git lfs pull", location);
    byPath[*name] = model.keep(std::move(*file)).bytes();
  }
  return byLocation[location] = byPath[*name];
}

Expected<Bytes> ExternalData::find(Attrs entries, std::optional<uint64_t> size) {
  StringRef location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const auto &[key, value] : entries) {
    if (key == "location")
      location = value.text();
    else if ((key == "offset" || key == "length") &&
             value.text().getAsInteger(10, key == "offset" ? offset : length))
      return invalid("the external data's {} '{}' is not a number of bytes", key, value.text());
  }
  if (location.empty())
    return invalid("the data is marked as external, but has no location");
  Expected<Bytes> file = open(location);
  if (!file)
    return file;
  if (length == 0)
    length = size.value_or(file->size() - std::min<uint64_t>(offset, file->size()));
  if (offset > file->size() || length > file->size() - offset)
    return invalid("external data file '{}' has {}, too few for {} at offset {}", location,
                   plural(file->size(), "byte"), length, offset);
  return file->slice(offset, length);
}
