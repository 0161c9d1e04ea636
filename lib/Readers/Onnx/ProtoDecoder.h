// Turns ONNX messages into IR. docs/formats/onnx.md lists the `meta` keys that keep whatever the IR
// has no other place for.
#pragma once

#include "Onnx/Messages.h"
#include "Onnx/Wire.h"
#include "SideFiles.h"

#include "modelgraph/Support/StickyError.h"

#include "onnx/onnx.pb.h"

namespace mg {

/// The fields that most messages have in some form, and those that modelgraph does not interpret.
struct Annotations {
  void addText(StringRef key, StringRef text) {
    if (!text.empty())
      entries.push_back({key, text});
  }

  SmallVector<NamedAttr, 2> entries;
  SmallVector<NamedAttr, 0> metadata;
  SmallVector<uint8_t, 0> otherFields;
  TextPosition position;
};

/// A message field that is not repeated. Protobuf merges its occurrences.
using Pieces = SmallVector<Bytes, 1>;

struct ValueInfo {
  StringRef name;
  Type type;
  Attrs meta;
  TextPosition position;
};

struct NamedTensor {
  StringRef name;
  Tensor *tensor = nullptr;
  TextPosition position;
};

/// Decodes the messages that name no values. Errors are sticky.
class ProtoDecoder {
public:
  ProtoDecoder(const OnnxMessage &message, const ReadOptions &options, Model &model)
      : model(model), message(message), sideFiles(model, options) {}

  wire::Fields fields(Bytes bytes) { return {bytes, damage}; }
  Bytes join(const Pieces &pieces);
  void readInts(const wire::Field &field, SmallVectorImpl<int64_t> &values);
  /// Whether a run of \p width-byte numbers is whole.
  bool checkRun(const wire::Field &field, size_t width);

  /// Takes a field that the caller has no use for. The numbers are those of the message's
  /// doc_string and metadata_props, or 0.
  void annotate(Annotations &annotations, const wire::Field &field, int doc, int metadata);
  Attrs finish(Annotations &annotations);
  const Tensor *byteTensor(Bytes bytes);
  NamedAttr readEntry(Bytes bytes);
  void readOpset(Bytes bytes, SmallVectorImpl<Opset> &opsets);

  Type readType(Bytes bytes, Annotations &annotations);
  ValueInfo readValueInfo(Bytes bytes);
  /// With \p keepName, the tensor's meta has the name too.
  NamedTensor readTensor(Bytes bytes, bool keepName);
  NamedTensor readSparseTensor(Bytes bytes, bool keepName);

  /// Whether \p depth is within the limit on nesting. If not, decoding fails.
  bool checkDepth(unsigned depth, StringRef what);
  void fail(std::string reason);
  bool failed() const { return damage || status.failed(); }
  Error takeError();

  Model &model;

private:
  struct TypeExtras;
  struct TensorFields;
  Type readType(Bytes bytes, TypeExtras &extras, unsigned depth);
  Type readTensorType(Bytes bytes, TypeExtras &extras);
  Type readContainerType(uint64_t number, Bytes bytes, TypeExtras &extras, unsigned depth);
  Type readOpaqueType(Bytes bytes);
  Type shaped(ElementType element, ArrayRef<Dim> dims);
  Tensor *readPayload(Bytes bytes, Type type, const TensorFields &found);
  Tensor *readTypedData(Bytes bytes, Type type);

  OnnxMessage message;
  SideFiles sideFiles;
  wire::Damage damage;
  StickyError status;
};

} // namespace mg
