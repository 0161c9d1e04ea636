// The parts of textual IR below a line: names, types, tensors and attributes.
#pragma once

#include "Text/Scanner.h"

#include "llvm/ADT/MapVector.h"

namespace mg {

class LiteralParser : public Scanner {
public:
  using Scanner::Scanner;

protected:
  /// A name and the number that tells its bearers apart. Unnamed things have only the number.
  using Symbol = std::pair<StringRef, uint64_t>;

  Symbol parseSymbol(StringRef sigil);
  /// A graph may be named before it is defined.
  Graph &parseGraphName();
  Type parseType();
  const Tensor *parseTensor();
  /// The entries are appended to \p entries, and what they point to is kept by the model.
  void parseDict(AttrVector &entries);
  Attrs parseDict();

  llvm::MapVector<Symbol, Graph *> graphs;

private:
  class Nested;

  ElementType parseElement();
  Type parseQuantization(Type stored);
  Tensor *parseData(Type type);
  Tensor *parseElements(Type type);
  Tensor *parseSplat(Type type);
  void parseElement(ElementType element, uint8_t *array, uint64_t index);
  Attribute parseAttribute();
  Attribute parseList(bool isGeneric);

  unsigned depth = 0;
};

} // namespace mg
