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
  /// For the model's meta. Empty for a plain binary file.
  StringRef encoding;
  /// The file that the message was made from, if any. Only then do the two fields below count.
  Bytes source;
};

// The last field numbers are for transcoders. Each is a varint of two 32-bit halves, high first.
/// The line and column at which a message stood.
inline constexpr int positionField = (1 << 29) - 1;
/// In place of raw_data, its offset and length in the source file.
inline constexpr int viewField = positionField - 1;

Error readOnnxMessage(const OnnxMessage &message, const ReadOptions &options, Model &model);

/// Gives a model that was read without operator sets the ones that its nodes fit. The default
/// domain comes first.
void assumeOpsets(Model &model, std::optional<int64_t> requested);

} // namespace mg
