// Turns IR into ONNX messages. docs/formats/onnx.md lists the `meta` keys that it writes back.
#pragma once

#include "Onnx/OnnxNames.h"
#include "Onnx/WireWriter.h"

#include "modelgraph/Support/StickyError.h"

namespace mg {

/// Encodes the messages that name no values. Errors are sticky.
class ProtoEncoder {
public:
  /// If \p dataLocation is not empty, large tensors go to the file of that name.
  ProtoEncoder(const Model &model, StringRef dataLocation, bool keepReferences)
      : model(model), lowered(model.isLowered()), keepReferences(keepReferences),
        dataLocation(dataLocation) {}

  uint64_t modelSize() const { return wire.size(); }
  uint64_t dataSize() const { return dataOffset; }
  /// Ends the pass that measures. Without \p data, external tensors are only referred to.
  void startWriting(OutputFile &file, OutputFile *data);
  Error takeError() { return status.takeError(); }

protected:
  /// Writes prose, which in a converted model has yet to be made UTF-8.
  void writeText(int number, StringRef text);
  void writeEntry(int number, StringRef key, StringRef value);
  void writeEntries(int number, Attrs entries);
  /// The numbers are those of the message's doc_string and metadata_props, or 0.
  void writeAnnotations(Attrs meta, int doc, int metadata);
  void writeStoredBytes(const Tensor &tensor, StringRef name);
  void writeOpsets(int number, ArrayRef<Opset> opsets);

  void writeType(int number, Type type, Attrs meta);
  void writeValueInfo(int number, StringRef name, Type type, Attrs meta);
  /// Whether it is written as a SparseTensorProto.
  bool isSparse(const Tensor &tensor) const {
    return tensor.storage() == Tensor::Storage::Sparse && !lowered;
  }
  /// An empty \p name stands for the one in the tensor's meta.
  void writeTensor(int number, const Tensor &tensor, StringRef name = {});

  void fail(Error error) { status.check(std::move(error)); }
  bool failed() const {
    return status.failed() || (file && file->failed()) || (data && data->failed());
  }
  void needIrVersion(int64_t version) { leastIrVersion = std::max(leastIrVersion, version); }

  const Model &model;
  const bool lowered;
  const bool keepReferences;
  WireWriter wire;
  /// The oldest that has everything written so far.
  int64_t leastIrVersion = 3;

private:
  void writeTypeFields(Type type, ArrayRef<Attribute> &denotations, Attrs meta);
  void writeDenseFields(const Tensor &tensor, StringRef name);
  void writeExternalData(const Tensor &tensor, StringRef name, uint64_t size);
  void load(const Tensor &tensor, StringRef name, function_ref<void(Bytes)> use);
  int32_t dataTypeOf(ElementType element, Attrs meta);

  StringRef dataLocation;
  OutputFile *file = nullptr;
  OutputFile *data = nullptr;
  uint64_t dataOffset = 0;
  StickyError status;
};

} // namespace mg
