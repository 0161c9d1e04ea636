#pragma once

#include "FlatBuffer/Reflection.h"
#include "SideFiles.h"
#include "circle/tflite_generated.h"

namespace mg::circle {

enum class Flavor : uint8_t { TFLite, Circle };

/// The binary schema of a flavour, for reflection and for parsing JSON.
Bytes binarySchema(Flavor flavor);

/// The FlatBuffer that a model in flatc's JSON stands for, and the flavour that it has.
Expected<std::pair<Bytes, Flavor>> compileJson(const MappedFile &file, Model &model);
bool looksLikeJsonModel(const MappedFile &file);

/// A verified file, and what the parts of the reader share.
///
/// Both flavours are read through TFLite's accessors. The few slots in which Circle differs are
/// listed in circle.fbs, and must only be touched after a look at #flavor.
class Source {
public:
  Source(Model &model, const ReadOptions &options, Bytes bytes, Flavor flavor);

  bool isCircle() const { return flavor == Flavor::Circle; }
  /// Data in the FlatBuffer or, if \p offset says so, after it.
  Expected<Bytes> payload(const flatbuffers::Vector<uint8_t> *inside, uint64_t offset,
                          uint64_t size) const;
  /// The data of an entry of Model.buffers. Empty if there is no such entry.
  Expected<Bytes> buffer(uint32_t index) const;
  /// The data of an entry of Model.external_buffers.
  Expected<Bytes> externalBuffer(uint32_t id);
  /// The name of the file that holds it, or empty.
  StringRef externalFile(uint32_t id) const;

  Model &model;
  Bytes bytes;
  Flavor flavor;
  const lite::tflite::Model &root;
  flat::Schema schema;
  flat::Budget budget;
  flat::AttributeReader attributes;

private:
  llvm::DenseMap<uint64_t, const lite::tflite::ExternalBuffer *> externalBuffers;
  SideFiles sideFiles;
};

/// Fills in the graphs, one for each subgraph.
Error readSubgraphs(Source &source);
/// Sets the model's meta, and the documentation of its graphs and their inputs and outputs.
Error readMetadata(Source &source);

struct Attachment {
  StringRef name;
  uint64_t size = 0;
  /// Empty if it is large or cannot be unpacked.
  StringRef contents;
};

/// The files of a ZIP archive at the end of \p file.
std::vector<Attachment> readAttachments(Model &model, Bytes file);

} // namespace mg::circle
