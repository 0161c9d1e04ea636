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

namespace {

class FileWriter {
public:
  FileWriter(const Model &model, StringRef path, const OnnxOptions &options)
      : model(model), names(model), path(path), keepReferences(options.keepExternalReferences) {}

  Error write(bool external) const;

private:
  /// An encoder that has measured the model. Large tensors refer to \p dataPath, if there is one.
  ModelEncoder measure(StringRef dataPath) const;
  Expected<std::unique_ptr<OutputFile>> encode(ModelEncoder &encoder, OutputFile *data) const;
  Error commitModel(ModelEncoder encoder) const;
  Error writePair(ModelEncoder encoder, StringRef dataPath) const;
  Error replacePair(OutputFile &file, OutputFile &data) const;

  const Model &model;
  OnnxNames names;
  StringRef path;
  bool keepReferences;
};

} // namespace

ModelEncoder FileWriter::measure(StringRef dataPath) const {
  ModelEncoder encoder(model, names, llvm::sys::path::filename(dataPath), keepReferences);
  encoder.writeModel();
  return encoder;
}

/// The model's file, finished but not committed.
Expected<std::unique_ptr<OutputFile>> FileWriter::encode(ModelEncoder &encoder,
                                                         OutputFile *data) const {
  Expected<std::unique_ptr<OutputFile>> file = OutputFile::create(path);
  if (!file)
    return file;
  encoder.startWriting(**file, data);
  encoder.writeModel();
  if (Error error = encoder.takeError())
    return error;
  if (Error error = (*file)->finish())
    return error;
  return file;
}

Error FileWriter::commitModel(ModelEncoder encoder) const {
  Expected<std::unique_ptr<OutputFile>> file = encode(encoder, nullptr);
  return file ? (*file)->commit() : file.takeError();
}

/// Two files cannot be replaced at once, and an older model would load with the new data and
/// compute garbage. So it first gives way to a model that finds the new data under a second name.
/// Wherever the process stops, the model at the path is whole and has its own data.
Error FileWriter::replacePair(OutputFile &file, OutputFile &data) const {
  std::string secondName = uniqueSibling(path, "modelgraph-%%%%%%%%.data");
  Error interim = data.alsoName(secondName);
  if (!interim)
    interim = commitModel(measure(secondName));
  if (!interim) {
    // After a failure here the interim model remains, and needs the second name.
    for (OutputFile *next : {&data, &file})
      if (Error error = next->commit())
        return error;
  }
  std::ignore = fs::remove(secondName);
  return interim;
}

Error FileWriter::writePair(ModelEncoder encoder, StringRef dataPath) const {
  Expected<std::unique_ptr<OutputFile>> data = OutputFile::create(dataPath);
  if (!data)
    return data.takeError();
  Expected<std::unique_ptr<OutputFile>> file = encode(encoder, data->get());
  if (!file)
    return file.takeError();
  if (Error error = (*data)->finish())
    return error;
  if (fs::exists(path))
    return replacePair(**file, **data);

  // The data comes first, so that the model never appears without it.
  if (Error error = (*data)->commit())
    return error;
  Error error = (*file)->commit();
  if (error)
    std::ignore = fs::remove(dataPath);
  return error;
}

Error FileWriter::write(bool external) const {
  if (external && (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))))
    return invalid("a model with external data has to be written to a file");
  std::string dataPath = external ? chooseDataPath(model, path) : "";
  ModelEncoder encoder = measure(dataPath);
  if (Error error = encoder.takeError())
    return error;
  if (encoder.modelSize() > largestMessage)
    return external ? unsupported("even without its large tensors, the model is past protobuf's "
                                  "limit of 2 GiB")
                    : write(/*external=*/true);
  return encoder.dataSize() == 0 ? commitModel(std::move(encoder))
                                 : writePair(std::move(encoder), dataPath);
}

Error mg::writeOnnx(const Model &model, StringRef path, const OnnxOptions &options) {
  if (!model.isOnnx())
    return invalid("a {} model has to be lowered before it is written as ONNX", model.format);
  if (!model.mainGraph())
    return invalid("the model has no main graph");
  if (isReadBy(model, path) && !fs::equivalent(model.path, path))
    return invalid("'{}' holds the data of the input, so it cannot be the output", path);
  return FileWriter(model, path, options).write(options.externalData);
}
