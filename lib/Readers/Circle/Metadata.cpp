// What a model says about itself: its description, metadata entries and attached files.

#include "Circle/Source.h"
#include "Notes.h"
#include "circle/metadata_bfbs_generated.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

using namespace mg;
using namespace mg::circle;
using Kind = Attribute::Kind;

static bool isText(StringRef bytes) {
  auto isControl = [](unsigned char byte) { return byte < ' ' && !llvm::isSpace(char(byte)); };
  return llvm::none_of(bytes, isControl) && llvm::json::isUTF8(bytes);
}

static void writeJson(llvm::json::OStream &out, const Attribute &value) {
  auto writeArray = [&](auto items) {
    out.array([&] {
      for (Attribute item : items)
        writeJson(out, item);
    });
  };
  switch (value.kind()) {
  case Kind::Dict:
    return out.object([&] {
      for (const NamedAttr &entry : value.dict()) {
        out.attributeBegin(entry.name);
        writeJson(out, entry.value);
        out.attributeEnd();
      }
    });
  case Kind::List:
    return writeArray(value.list());
  case Kind::Ints:
    return writeArray(value.ints());
  case Kind::Floats:
    return writeArray(value.floats());
  case Kind::Float:
    return std::isfinite(value.real()) ? out.rawValue(format("{}", float(value.real())))
                                       : out.value(nullptr);
  case Kind::Int:
    return out.value(value.integer());
  default:
    return out.value(toUtf8(value.text()));
  }
}

namespace {

class MetadataReader {
public:
  explicit MetadataReader(Source &source) : source(source), model(source.model) {}

  Error read();

private:
  void addText(StringRef key, StringRef text) {
    if (!text.empty() && isText(text) && keys.insert(key).second)
      texts.push_back({key, text});
  }
  Error readEntry(StringRef name, Bytes data);
  Error readModelMetadata(Bytes data);
  void document(Attrs &meta, const Attribute &description);

  Source &source;
  Model &model;
  llvm::StringSet<> keys;
  AttrVector texts;
  AttrVector binaries;
};

} // namespace

void MetadataReader::document(Attrs &meta, const Attribute &description) {
  if (Attribute doc = description.dict().get("description"))
    meta = model.with(meta, "doc", doc);
}

Error MetadataReader::readModelMetadata(Bytes data) {
  data = flat::aligned(model, data);
  flatbuffers::uoffset_t rootOffset = flat::makeVerifier(data).VerifyOffset(0);
  if (rootOffset == 0 || !flat::hasIdentifier(data, "M001"))
    return malformed("it is not a FlatBuffer with the identifier M001");
  flat::Schema schema(lite::metadata::ModelMetadataBinarySchema::data());
  AttrVector fields;
  if (Error error = flat::AttributeReader(model, schema, data, source.budget)
                        .read(*schema.findTable("ModelMetadata"), &data[rootOffset], fields))
    return error;

  for (StringRef key : {"name", "description", "version", "author", "license"})
    addText(key, Attrs(fields).get(key).text());
  // Whoever runs a converted model still needs the normalisation and the label files.
  std::string json;
  llvm::raw_string_ostream stream(json);
  llvm::json::OStream out(stream);
  writeJson(out, Attribute::ofDict(fields));
  addText("TFLITE_METADATA", model.save(json));

  for (auto [graph, about] :
       llvm::zip(model.graphs(), Attrs(fields).get("subgraph_metadata").list())) {
    document(graph->meta, about);
    for (auto [values, key] : {std::pair(graph->inputs(), "input_tensor_metadata"),
                               std::pair(graph->outputs(), "output_tensor_metadata")})
      for (auto [value, description] : llvm::zip(values, about.dict().get(key).list()))
        document(value->meta, description);
  }
  return Error::success();
}

Error MetadataReader::readEntry(StringRef name, Bytes data) {
  if (Error error = source.budget.charge(name.size() + data.size()))
    return error;
  // Runtimes do not need it, so damage here does not stop the model from being read.
  if (name == "TFLITE_METADATA") {
    if (Error error = readModelMetadata(data))
      addNote(model, format("TFLITE_METADATA is ignored: {}", toString(std::move(error))));
  } else if (StringRef text = asText(data).rtrim('\0'); isText(text)) {
    addText(name, text);
  } else if (keys.insert(name).second) {
    Type type = model.staticType(ElementType::U8, int64_t(data.size()));
    binaries.push_back({name, model.viewTensor(type, data)});
  }
  return Error::success();
}

Error MetadataReader::read() {
  for (const lite::Metadata *entry : flat::items(source.root.metadata())) {
    StringRef name = flat::text(entry->name());
    Expected<Bytes> data = source.buffer(entry->buffer());
    if (Error error = data ? readEntry(name, *data) : data.takeError())
      return addContext(std::move(error), "metadata '{}'", name);
  }
  AttrVector sizes;
  for (const Attachment &attachment : readAttachments(model, source.bytes)) {
    sizes.push_back({attachment.name, attachment.size});
    addText(model.save(format("attachment:{}", attachment.name)), attachment.contents);
  }

  AttrVector meta = {{"version", source.root.version()}};
  if (StringRef doc = flat::text(source.root.description()); !doc.empty())
    meta.push_back({"doc", doc});
  for (auto [key, entries] :
       {std::pair("metadata", Attrs(texts)), std::pair("binary_metadata", Attrs(binaries)),
        std::pair("attachments", Attrs(sizes))})
    if (!entries.empty())
      meta.push_back({key, Attribute::ofDict(entries)});
  llvm::append_range(meta, model.meta);
  model.meta = model.clone(meta);
  return Error::success();
}

Error circle::readMetadata(Source &source) { return MetadataReader(source).read(); }
