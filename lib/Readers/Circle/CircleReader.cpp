// TFLite and Circle, in binary and as JSON.

#include "Circle/Source.h"
#include "circle/circle_bfbs_generated.h"
#include "circle/circle_generated.h"
#include "circle/tflite_bfbs_generated.h"

using namespace mg;
using namespace mg::circle;

Bytes circle::binarySchema(Flavor flavor) {
  using CircleSchema = lite::circle::ModelBinarySchema;
  using TFLiteSchema = lite::tflite::ModelBinarySchema;
  return flavor == Flavor::Circle ? Bytes(CircleSchema::data(), CircleSchema::size())
                                  : Bytes(TFLiteSchema::data(), TFLiteSchema::size());
}

Source::Source(Model &model, const ReadOptions &options, Bytes bytes, Flavor flavor)
    : model(model), bytes(bytes), flavor(flavor), root(*lite::tflite::GetModel(bytes.data())),
      schema(binarySchema(flavor).data()), budget(bytes.size()),
      attributes(model, schema, bytes, budget), sideFiles(model, options) {
  if (!isCircle())
    for (const lite::tflite::ExternalBuffer *entry : flat::items(root.external_buffers()))
      externalBuffers.try_emplace(entry->id(), entry);
}

Expected<Bytes> Source::payload(const flatbuffers::Vector<uint8_t> *inside, uint64_t offset,
                                uint64_t size) const {
  // Writers put 1 where they have yet to fill an offset in.
  if (flat::size(inside) != 0 || offset <= 1)
    return flat::bytes(inside);
  Expected<Bytes> appended = slice(bytes, offset, size);
  return appended ? std::move(appended) : addContext(appended.takeError(), "the file is truncated");
}

Expected<Bytes> Source::buffer(uint32_t index) const {
  const lite::Buffer *entry = flat::at(root.buffers(), index);
  return entry ? payload(entry->data(), entry->offset(), entry->size()) : Bytes();
}

StringRef Source::externalFile(uint32_t id) const {
  const lite::tflite::ExternalBuffer *entry = externalBuffers.lookup(id);
  const auto *group = entry ? flat::at(root.external_buffer_groups(), entry->group()) : nullptr;
  return group ? flat::text(group->name()) : StringRef();
}

Expected<Bytes> Source::externalBuffer(uint32_t id) {
  StringRef name = externalFile(id);
  if (name.empty())
    return malformed("the model does not say where external buffer {} is", id);
  if (Error error = budget.charge(name.size()))
    return error;
  const lite::tflite::ExternalBuffer *entry = externalBuffers.lookup(id);
  return sideFiles.slice(name, entry->offset(), entry->length());
}

static Error read(Bytes bytes, Flavor flavor, const ReadOptions &options, Model &model) {
  bool isCircle = flavor == Flavor::Circle;
  if (Error error = isCircle
                        ? flat::verifyRoot<lite::circle::Model>(bytes, "Circle model").takeError()
                        : flat::verifyRoot<lite::tflite::Model>(bytes, "TFLite model").takeError())
    return error;
  model.format = isCircle ? "circle" : "tflite";
  Source source(model, options, bytes, flavor);
  if (Error error = readSubgraphs(source))
    return error;
  return readMetadata(source);
}

static bool isCircleFile(const MappedFile &file) {
  return flat::hasIdentifier(file.bytes(), lite::circle::ModelIdentifier());
}

static bool isBinaryModel(const MappedFile &file) {
  return isCircleFile(file) || flat::hasIdentifier(file.bytes(), lite::tflite::ModelIdentifier());
}

static Error readBinary(const MappedFile &file, const ReadOptions &options, Model &model) {
  return read(flat::aligned(model, file.bytes()),
              isCircleFile(file) ? Flavor::Circle : Flavor::TFLite, options, model);
}

static Error readJson(const MappedFile &file, const ReadOptions &options, Model &model) {
  Expected<std::pair<Bytes, Flavor>> compiled = compileJson(file, model);
  if (!compiled)
    return compiled.takeError();
  return read(compiled->first, compiled->second, options, model);
}

namespace mg::formats {
extern const FileFormat circleBinary = {isBinaryModel, readBinary};
extern const FileFormat circleJson = {looksLikeJsonModel, readJson};
} // namespace mg::formats
