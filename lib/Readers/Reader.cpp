#include "modelgraph/Readers/Reader.h"

#include "modelgraph/Support/Text.h"

using namespace mg;

namespace mg::formats {
#define FORMAT(name) extern const FileFormat name;
#include "Formats.def"
} // namespace mg::formats

static const FileFormat *detect(const MappedFile &file) {
  static constexpr const FileFormat *all[] = {
#define FORMAT(name) &formats::name,
#include "Formats.def"
  };
  for (const FileFormat *candidate : all)
    if (candidate->matches(file))
      return candidate;
  return nullptr;
}

bool mg::isLfsPointer(const MappedFile &file) {
  return StringRef(textPrefix(file.bytes(), 64)).starts_with("version https://git-lfs");
}

/// What a file is that is often mistaken for a model, or empty.
static StringRef describeImpostor(const MappedFile &file) {
  StringRef bytes = file.text();
  if (isLfsPointer(file))
    return "this is a Git LFS pointer, not the model; run git lfs pull";
  // Weights may start with any bytes.
  if (formats::onnxSideFile.matches(file))
    return {};
  if (bytes.empty())
    return "the file is empty";
  if (bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5 &&
      bytes.ends_with('.'))
    return "this is a Python pickle, which is never executed; export the model from its framework";
  if (bytes.starts_with("PK\x03\x04"))
    return "this is a ZIP archive, such as a PyTorch checkpoint; unpack it or export the model";
  if (bytes.starts_with("\x1f\x8b"))
    return "this is a gzip archive; unpack it first";
  std::string prefix = textPrefix(file.bytes(), 256);
  StringRef start = StringRef(prefix).ltrim();
  if (start.starts_with_insensitive("<!doctype html") || start.starts_with_insensitive("<html"))
    return "this is a web page, not a model; download the raw file";
  return {};
}

bool mg::looksLikeModel(const MappedFile &file) {
  return describeImpostor(file).empty() && detect(file) != nullptr;
}

Expected<std::unique_ptr<Model>> mg::readModel(std::unique_ptr<MappedFile> file,
                                               const ReadOptions &options) {
  if (StringRef impostor = describeImpostor(*file); !impostor.empty())
    return malformed("{}", impostor);
  const FileFormat *fileFormat = detect(*file);
  if (!fileFormat)
    return malformed("this is not an ONNX, Circle, TFLite, MindSpore Lite, ExecuTorch or Tengine "
                     "model, or textual IR");
  auto model = std::make_unique<Model>("");
  model->path = file->path();
  if (Error error = fileFormat->read(model->keep(std::move(file)), options, *model))
    return error;
  return model;
}

Expected<std::unique_ptr<Model>> mg::readModel(StringRef path, const ReadOptions &options) {
  Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
  if (!file)
    return file.takeError();
  return readModel(std::move(*file), options);
}
