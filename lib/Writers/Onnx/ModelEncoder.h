#pragma once

#include "Onnx/ProtoEncoder.h"

namespace mg {

/// Encodes the messages that name values: the model, graphs, functions, nodes and attributes.
class ModelEncoder : public ProtoEncoder {
public:
  ModelEncoder(const Model &model, const OnnxNames &names, StringRef dataLocation,
               bool keepReferences)
      : ProtoEncoder(model, dataLocation, keepReferences), names(names) {}

  /// Called once to measure and once to write.
  void writeModel();

private:
  int64_t irVersion() const;
  void writeProvenance();
  void writeTrainingInfo(const Tensor &stored);
  void writeGraph(int number, const Graph &graph);
  void writeFunction(const Graph &function);
  void writeInitializers(const Graph &graph, bool sparse);
  void writeInterface(const Graph &graph);
  void writeValueInfos(int number, const Graph &graph);
  void writeNodes(int number, const Graph &graph);
  void writeNode(const Node &node);
  void writeAttribute(int number, const NamedAttr &attr, const AttrSchema *schema, Attrs ownerMeta);
  int attributeType(const Attribute &value, const AttrSchema *schema, Attrs meta) const;
  void writeItem(int type, const Attribute &value, Attrs meta);

  const OnnxNames &names;
  llvm::DenseSet<const Graph *> written;
  unsigned depth = 0;
};

} // namespace mg
