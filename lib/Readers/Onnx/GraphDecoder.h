#pragma once

#include "Onnx/NameScope.h"

namespace mg {

/// Decodes the messages that name values: graphs, functions, nodes and attributes.
class GraphDecoder : public ProtoDecoder {
public:
  using ProtoDecoder::ProtoDecoder;

  void readProgram(Bytes mainGraph, ArrayRef<Bytes> functionList);

private:
  /// The graphs of one node. They get their types only after it has bound their captures.
  using Bodies = SmallVector<std::unique_ptr<NameScope>, 0>;
  /// Domain, name and overload.
  using OperatorKey = std::tuple<StringRef, StringRef, StringRef>;
  struct Target {
    const Operator *op = nullptr;
    Graph *callee = nullptr;
  };
  struct FunctionFields;
  struct AttributeFields;
  /// The attributes of a node, or the defaults of a function.
  struct AttributeList {
    AttrVector attrs;
    SmallVector<NamedAttr, 0> meta;
    Bodies bodies;
  };

  void readGraph(Bytes bytes, NameScope &scope);
  void readInputs(ArrayRef<Bytes> inputs, ArrayRef<wire::Field> initializers, NameScope &scope);
  NamedAttr readQuantizationAnnotation(Bytes bytes);
  FunctionFields declareFunction(Bytes bytes);
  void readFunction(FunctionFields &function);
  void readNodes(ArrayRef<Bytes> nodes, NameScope &scope);
  void readNode(Bytes bytes, NameScope &scope, ArrayRef<Value *> &announced);
  Target findTarget(const Graph &graph, StringRef domain, StringRef name, StringRef overload);

  void readAttribute(Bytes bytes, NameScope &scope, AttributeList &list);
  AttributeFields scanAttribute(Bytes bytes);
  Attribute readAttributeValue(AttributeFields &found, NameScope &scope, Bodies &bodies);
  Attribute readItem(int type, Bytes bytes, Annotations &annotations, NameScope &scope,
                     Bodies &bodies);
  void finishAttributes(AttributeList &list, Annotations &annotations);

  llvm::DenseMap<OperatorKey, Graph *> functions;
  /// For the present main graph or function, whose imports decide. Most nodes have only a name.
  llvm::DenseMap<StringRef, Target> plainTargets;
  llvm::DenseMap<OperatorKey, Target> targets;
};

} // namespace mg
