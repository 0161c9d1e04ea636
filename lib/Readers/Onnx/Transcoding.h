// What the other encodings share. Each builds a message of the generated classes.
#pragma once

#include "Onnx/Messages.h"

#include "onnx/onnx.pb.h"

namespace mg {

using ProtoMessage = google::protobuf::Message;

std::unique_ptr<ProtoMessage> createRoot(OnnxRoot root);

/// Records where \p message stood, if it is of a kind that findings point at.
void markPosition(ProtoMessage &message, TextPosition position);

/// Reads a ModelProto, GraphProto or TensorProto that was made from \p file.
Error readTranscoded(std::unique_ptr<ProtoMessage> message, StringRef encoding,
                     const MappedFile &file, const ReadOptions &options, Model &model);

} // namespace mg
