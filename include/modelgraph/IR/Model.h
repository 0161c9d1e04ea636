#pragma once

#include "modelgraph/IR/Graph.h"
#include "modelgraph/Support/Arena.h"

#include <deque>

namespace mg {

class MappedFile;

/// A model's graphs, and the owner of everything that they point to: the arena, the symbols and
/// the mapped files. Different models may be used on different threads.
class Model {
public:
  explicit Model(StringRef format);
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  ~Model();

  /// "onnx", "circle", "tflite", "mslite", "executorch" or "tengine".
  StringRef format;
  /// The file that it was read from.
  std::string path;
  ArrayRef<Opset> opsets;
  /// Producer, version, metadata and the like. docs/textual-ir.md lists the shared keys.
  Attrs meta;

  bool isOnnx() const { return format == onnxDialect; }
  /// Whether it was converted from another format, and so has no ONNX file to be true to.
  bool isLowered() const { return bool(meta.get("source_format")); }

  // Graphs.

  Graph &createGraph(StringRef name, Graph::Kind kind);
  ArrayRef<Graph *> graphs() const { return graphList; }
  void setGraphs(std::vector<Graph *> graphs) { graphList = std::move(graphs); }
  /// The first Entry graph, or null.
  Graph *mainGraph() const;
  /// Upper bounds on the ids given out so far.
  uint32_t numValueIds() const { return nextValueId; }
  uint32_t numNodeIds() const { return nextNodeId; }

  /// Interns an operator. Graph::getOperator() finds the version.
  const Operator &getOperator(StringRef dialect, StringRef name,
                              std::optional<int64_t> version = {});
  /// Every operator interned so far, by id. Passes may replace the schemas.
  ArrayRef<Operator *> operators() const { return operatorList; }

  // Types.

  Dim symbol(StringRef name) { return dimContext.symbol(name); }
  Dim freshSymbol(StringRef prefix) { return dimContext.freshSymbol(prefix); }
  Type tensorType(ElementType element, ArrayRef<Dim> dims);
  Type staticType(ElementType element, ArrayRef<int64_t> extents);
  Type quantizedType(Type stored, const Quantization &quantization);
  Type sequenceType(Type item);
  Type optionalType(Type item);
  Type mapType(ElementType key, Type value);
  Type opaqueType(StringRef name);

  // Tensors. A view must outlive the model, which a mapped file that it keeps does.

  Tensor *viewTensor(Type type, Bytes bytes);
  Tensor *stringTensor(Type type, ArrayRef<StringRef> strings);
  /// Costs nothing until it is loaded, and nothing afterwards.
  Tensor *computedTensor(Type type, Tensor::Producer producer);
  Tensor *sparseTensor(Type type, const Tensor *values, const Tensor *indices);
  Tensor *elidedTensor(Type type, uint64_t size, uint64_t digest);
  Tensor *missingTensor(Type type, StringRef reason);
  /// The same data under another type, as after a reshape.
  Tensor *retypeTensor(const Tensor &tensor, Type type);
  /// Copies \p values, converted to the element type.
  Tensor *intTensor(Type type, ArrayRef<int64_t> values);
  Tensor *realTensor(Type type, ArrayRef<double> values);

  // Storage.

  /// Keeps \p file open as long as the model, and returns it.
  const MappedFile &keep(std::unique_ptr<MappedFile> file);
  ArrayRef<std::unique_ptr<MappedFile>> files() const { return mappedFiles; }

  /// Uninitialised room for objects that need no destructor.
  template <typename T> MutableArrayRef<T> allocate(size_t count) {
    return {count ? arena.allocate<T>(count) : nullptr, count};
  }
  template <typename T> ArrayRef<T> saveArray(ArrayRef<T> values) {
    MutableArrayRef<T> copy = allocate<T>(values.size());
    std::uninitialized_copy(values.begin(), values.end(), copy.begin());
    return copy;
  }
  StringRef save(StringRef text) {
    return {saveArray(ArrayRef(text.data(), text.size())).data(), text.size()};
  }
  /// Copies everything that the attribute points to, apart from tensors and graphs.
  Attribute clone(Attribute attribute);
  Attrs clone(Attrs attrs);
  /// \p attrs with one entry replaced, added, or (by None) removed.
  Attrs with(Attrs attrs, StringRef name, Attribute value);

private:
  friend class Checkpoint;
  friend class Graph;
  friend class Node;
  friend class Value;
  struct Tables;
  const Operator &internOperator(StringRef dialect, StringRef name, std::optional<int64_t> version);
  const Type *saveType(Type type);
  Type withDetail(Type::Kind kind, Type base, const TypeDetail &detail);
  Tensor *createTensor(Type type, Tensor::Contents contents);

  Arena arena;
  /// For types and operators, which outlast a Checkpoint.
  Arena sharedArena;
  // Passes walk these in order, which the processor can prefetch only if nothing lies in between.
  Arena nodeArena;
  Arena valueArena;
  Arena operandArena;
  DimContext dimContext;
  std::unique_ptr<Tables> tables;
  std::deque<Tensor::Producer> producers;
  std::vector<Graph *> graphList;
  std::vector<Operator *> operatorList;
  std::vector<std::unique_ptr<MappedFile>> mappedFiles;
  uint32_t nextValueId = 0;
  uint32_t nextNodeId = 0;
};

/// The dialect of an ONNX domain: "onnx" for the default domain, otherwise the domain itself.
StringRef dialectOfDomain(StringRef domain);

} // namespace mg
