// The parts of textual IR below a line: names, types, tensors and attributes.
#pragma once

#include "modelgraph/Support/HashedName.h"
#include "modelgraph/Support/StickyError.h"
#include "modelgraph/Writers/TextWriter.h"

#include "llvm/ADT/DenseMap.h"

namespace mg {

void printQuoted(raw_ostream &out, StringRef text);
/// Bare if the lexer would take it as one identifier, otherwise quoted.
void printIdentifier(raw_ostream &out, StringRef text, bool allowDots = true);

/// Spells names that may be empty or repeated: as 0, 1, ... and as x, x#1, ... in the order of
/// their first appearance.
class NameTable {
public:
  /// \p occurrence is the caller's record for the object: 0 until it is first printed, or 1 from
  /// the start if no other has its name.
  void print(raw_ostream &out, StringRef name, uint32_t &occurrence);

private:
  llvm::DenseMap<HashedName, uint32_t> counts;
};

class LiteralPrinter {
public:
  LiteralPrinter(raw_ostream &out, const TextOptions &options) : out(out), options(options) {}

  void printType(Type type);
  void printTensor(const Tensor &tensor);
  void printDict(Attrs entries);
  void printGraphName(const Graph &graph) {
    graphNames.print(out << '@', graph.name, graphOccurrences[&graph]);
  }

  /// The first failure to load weights that were asked for in full.
  Error takeError() { return status.takeError(); }

private:
  void printAttribute(const Attribute &attribute);
  void printQuantization(const Quantization &quantization);
  void printData(const Tensor &tensor);
  void printStrings(ArrayRef<StringRef> strings);
  void printBytes(const Tensor &tensor, Bytes bytes);
  void printElement(ElementType element, Bytes bytes, uint64_t index);
  void printElided(uint64_t size, uint64_t digest);

  raw_ostream &out;
  const TextOptions &options;
  NameTable graphNames;
  llvm::DenseMap<const Graph *, uint32_t> graphOccurrences;
  StickyError status;
};

} // namespace mg
