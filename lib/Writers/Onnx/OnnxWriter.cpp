// Chooses the files, and publishes them together.

#include "modelgraph/Writers/OnnxWriter.h"

#include "Onnx/ModelEncoder.h"

#include "modelgraph/Support/MappedFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mg;
namespace fs = llvm::sys::fs;

/// Protobuf reads no longer message.
static constexpr uint64_t largestMessage = INT32_MAX;

static bool isReadBy(const Model &model, StringRef path) {
  return fs::exists(path) && llvm::any_of(model.files(), [&](const auto &file) {
           return fs::equivalent(file->path(), path);
         });
}

/// A name beside \p path that the input does not depend on.
static std::string chooseDataPath(const Model &model, StringRef path) {
  std::string dataPath = format("{}.data", path);
  for (unsigned attempt = 1; isReadBy(model, dataPath); ++attempt)
    dataPath = format("{}.{}.data", path, attempt);
  return dataPath;
}

static Error writeFiles(ModelEncoder &encoder, StringRef path, StringRef dataPath) {
  Expected<std::unique_ptr<OutputFile>> file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  std::unique_ptr<OutputFile> data;
  if (encoder.dataSize() != 0)
    if (Error error = OutputFile::create(dataPath).moveInto(data))
      return error;

  encoder.startWriting(**file, data.get());
  encoder.writeModel();
  if (Error error = encoder.takeError())
    return error;
  if (Error error = (*file)->finish())
    return error;
  // The data comes first, so that the model never appears without it.
  if (Error error = data ? data->commit() : Error::success())
    return error;
  Error error = (*file)->commit();
  if (error && data)
    std::ignore = fs::remove(dataPath);
  return error;
}

Error mg::writeOnnx(const Model &model, StringRef path, const OnnxOptions &options) {
  if (!model.isOnnx())
    return invalid("a {} model has to be lowered before it is written as ONNX", model.format);
  if (!model.mainGraph())
    return invalid("the model has no main graph");
  if (isReadBy(model, path) && !fs::equivalent(model.path, path))
    return invalid("'{}' holds the data of the input, so it cannot be the output", path);

  OnnxNames names(model);
  for (bool external : {false, true}) {
    if (options.externalData && !external)
      continue;
    if (external && (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))))
      return invalid("a model with external data has to be written to a file");
    std::string dataPath = external ? chooseDataPath(model, path) : "";
    ModelEncoder encoder(model, names, llvm::sys::path::filename(dataPath),
                         options.keepExternalReferences);
    encoder.writeModel();
    if (Error error = encoder.takeError())
      return error;
    if (encoder.modelSize() <= largestMessage)
      return writeFiles(encoder, path, dataPath);
  }
  return unsupported("even without its large tensors, the model is past protobuf's limit of 2 GiB");
}
