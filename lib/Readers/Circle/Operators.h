#pragma once

#include "Circle/Source.h"

#include "llvm/ADT/DenseSet.h"

namespace mg::circle {

/// An entry of Model.operator_codes.
struct OperatorCode {
  const Operator *op = nullptr;
  lite::BuiltinOperator builtin{};
  /// The table that its row in metadata/ names, if any.
  const reflection::Object *options = nullptr;
  bool mayRunGraphs = true;
  /// What every node of this code has.
  Attrs meta;
};

/// Reads which operator a node is, and its options.
class OperatorReader {
public:
  explicit OperatorReader(Source &source);

  /// Null if there is no such entry.
  const OperatorCode *code(uint32_t index) const {
    return index < codes.size() ? &codes[index] : nullptr;
  }
  Error readOptions(const lite::Operator &stored, const OperatorCode &code, AttrVector &attrs);

private:
  OperatorCode readCode(const lite::OperatorCode &stored);
  Error readBuiltinOptions(const reflection::Object *type, const void *table,
                           const OperatorCode &code, AttrVector &attrs);
  Error readCustomOptions(const lite::Operator &stored, const OperatorCode &code,
                          AttrVector &attrs);
  Attribute graphAt(int64_t index) const;
  void resolveGraphs(const reflection::Object &type, AttrVector &attrs);
  bool fits(const reflection::Object &stored, const OperatorCode &code);

  Source &source;
  Model &model;
  const reflection::Enum &firstUnion;
  const reflection::Enum &secondUnion;
  std::vector<OperatorCode> codes;
  llvm::DenseSet<const Operator *> noted;
};

} // namespace mg::circle
