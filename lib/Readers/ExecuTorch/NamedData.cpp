#include "ExecuTorch/NamedData.h"

#include "ExecuTorch/Status.h"
#include "ExecuTorch/Tensors.h"
#include "SideFiles.h"

#include "executorch/data_generated.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
using namespace mg::executorch;

char NamedDataError::ID = 0;

namespace {

class DataFileReader {
public:
  DataFileReader(Bytes file, Model &model) : file(file), model(model), budget(file.size()) {}
  Expected<std::vector<Blob>> read();

private:
  template <typename Root> const Root *readNamedData();
  template <typename Layout> void describe(Blob &blob, const Layout &layout) {
    blob.type = model.staticType(toElementType(layout.scalar_type()), status.sizes(layout.sizes()));
    blob.dimOrder = status.sizes(layout.dim_order());
  }
  Bytes segment(const ptd::DataSegment *entry);

  Bytes file;
  Model &model;
  flat::Budget budget;
  Status status{budget};
  Bytes segmentArea;
  std::vector<Blob> blobs;
};

} // namespace

Bytes DataFileReader::segment(const ptd::DataSegment *entry) {
  if (entry)
    return status.check(slice(segmentArea, entry->offset(), entry->size()));
  status.fail("an entry names a segment that does not exist");
  return {};
}

template <typename Root> const Root *DataFileReader::readNamedData() {
  const Root *root = status.check(flat::verifyRoot<Root>(file, "ExecuTorch data file"));
  if (!root)
    return nullptr;
  for (const ptd::NamedData *entry : flat::items(root->named_data())) {
    Blob &blob = blobs.emplace_back();
    blob.key = status.text(entry->key());
    blob.bytes = segment(flat::at(root->segments(), entry->segment_index()));
    if (entry->tensor_layout())
      describe(blob, *entry->tensor_layout());
  }
  return root;
}

Expected<std::vector<Blob>> DataFileReader::read() {
  constexpr size_t headerEnd = 48;
  constexpr size_t segmentBaseAt = 32;
  if (!flat::hasIdentifier(file, "FT01") || file.size() < headerEnd ||
      asText(file.slice(8, 4)) != "FH01")
    return malformed("this is not an ExecuTorch data file, or its header is cut off");
  segmentArea = file.drop_front(std::min(loadAt<uint64_t>(&file[segmentBaseAt]), file.size()));

  // Only the old root has a fourth field.
  flatbuffers::Verifier verifier = flat::makeVerifier(file);
  const auto *table = flatbuffers::GetRoot<flatbuffers::Table>(file.data());
  bool isOld = verifier.VerifyOffset(0) && table->VerifyTableStart(verifier) &&
               table->CheckField(ptd::OldFlatTensor::VT_SEGMENTS);
  if (!isOld) {
    readNamedData<ptd::FlatTensor>();
  } else if (const auto *root = readNamedData<ptd::OldFlatTensor>()) {
    for (const ptd::TensorMetadata *tensor : flat::items(root->tensors())) {
      Blob &blob = blobs.emplace_back();
      blob.key = status.text(tensor->fully_qualified_name());
      describe(blob, *tensor);
      uint64_t size = blob.type.byteSize().value_or(UINT64_MAX);
      Bytes whole = segment(flat::at(root->segments(), tensor->segment_index()));
      blob.bytes = status.check(slice(whole, tensor->offset(), size));
    }
  }
  if (status.failed())
    return status.takeError();
  return std::move(blobs);
}

Expected<std::vector<Blob>> executorch::readDataFile(Bytes file, Model &model) {
  return DataFileReader(file, model).read();
}

Error NamedData::addFile(StringRef path) {
  Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
  Expected<std::vector<Blob>> blobs =
      file ? readDataFile(model.keep(std::move(*file)).bytes(), model) : file.takeError();
  if (!blobs)
    return addContext(blobs.takeError(), "'{}'", path);
  for (const Blob &blob : *blobs)
    named.try_emplace(blob.key, blob);
  return Error::success();
}

Error NamedData::addNeighbour(StringRef name) {
  Expected<std::string> path = locateBeside(programPath, name);
  Expected<std::unique_ptr<MappedFile>> file = path ? MappedFile::open(*path) : path.takeError();
  Expected<std::vector<Blob>> blobs =
      file ? readDataFile((*file)->bytes(), model) : file.takeError();
  if (!blobs)
    return blobs.takeError();
  for (const Blob &blob : *blobs)
    if (auto &holders = (*neighbours)[blob.key]; holders.empty() || holders.back().fileName != name)
      holders.push_back({name, blob});
  unusedFiles[name] = std::move(*file);
  return Error::success();
}

void NamedData::openNeighbours() {
  namespace fs = llvm::sys::fs;
  StringRef folder = llvm::sys::path::parent_path(programPath);
  std::vector<StringRef> names;
  std::error_code failure;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, failure), end;
       !failure && entry != end; entry.increment(failure))
    if (StringRef(entry->path()).ends_with(".ptd") && fs::is_regular_file(entry->path()))
      names.push_back(model.save(llvm::sys::path::filename(entry->path())));
  llvm::sort(names);

  neighbours.emplace();
  for (StringRef name : names)
    if (Error error = addNeighbour(name))
      unreadable = format("; cannot read '{}': {}", name, toString(std::move(error)));
}

Bytes NamedData::use(const Holder &holder) {
  if (std::unique_ptr<MappedFile> &file = unusedFiles[holder.fileName])
    model.keep(std::move(file));
  return holder.blob.bytes;
}

static bool fits(const Blob &blob, Type wanted) {
  return !elementsConflict(blob.type, wanted) && !shapesConflict(blob.type, wanted);
}

Expected<Bytes> NamedData::find(StringRef key, Type wanted) {
  if (auto entry = named.find(key); entry != named.end()) {
    if (!fits(entry->second, wanted))
      return llvm::make_error<NamedDataError>(
          format("the data file holds '{}' as {}", key, entry->second.type));
    return entry->second.bytes;
  }
  if (!neighbours)
    openNeighbours();

  auto holders = neighbours->lookup(key);
  llvm::erase_if(holders, [&](const Holder &holder) { return !fits(holder.blob, wanted); });
  if (holders.empty())
    return llvm::make_error<NamedDataError>(format(
        "no .ptd file beside the program holds '{}' (name one with --data){}", key, unreadable));
  for (const Holder &holder : holders)
    if (llvm::sys::path::stem(holder.fileName) == llvm::sys::path::stem(programPath))
      return use(holder);
  Bytes first = use(holders.front());
  for (const Holder &other : llvm::drop_begin(holders)) {
    if (use(other) != first)
      return llvm::make_error<NamedDataError>(
          format("'{}' and '{}' hold different data for '{}' (name one with --data)",
                 holders.front().fileName, other.fileName, key));
  }
  addOwn(key, first);
  return first;
}
