// Every ONNX encoding is read by way of the binary one, so that they all mean the same.
#pragma once

#include "modelgraph/Readers/Reader.h"

namespace mg {

/// The messages that are found as files.
enum class OnnxRoot : uint8_t { Model, Graph, Tensor };

struct OnnxMessage {
  OnnxRoot root = OnnxRoot::Model;
  /// They must outlive the model.
  Bytes bytes;
  /// Whether #positionField is in use.
  bool hasPositions = false;
};

/// The last field number. With it a text encoding marks where a message stood, as a varint with the
/// line in its high half and the column in its low half.
inline constexpr int positionField = (1 << 29) - 1;

Error readOnnxMessage(const OnnxMessage &message, const ReadOptions &options, Model &model);

/// Gives a model that was read without operator sets the ones that its nodes fit.
void assumeOpsets(Model &model, std::optional<int64_t> requested);

/// Adds to what the user is told of how the file was read.
void addNote(Model &model, StringRef note);

} // namespace mg
