#pragma once

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Layout.h"

namespace mg::tengine {

/// A whole graph has one layout.
inline Layout layoutOf(const OpReader &op) {
  bool isLast = op.node().graph().meta.get("layout").text() == "NHWC";
  return isLast ? Layout::ChannelsLast : Layout::ChannelsFirst;
}

inline Image image(OpReader &op, StringRef name = "image") {
  return {op.operand(name, 4), layoutOf(op)};
}

/// The operand "x", of any rank.
inline Image channels(OpReader &op) { return {op.operand("x"), layoutOf(op)}; }

inline int64_t channelAxis(OpReader &op, OnnxBuilder &b, const Value *value) {
  int64_t rank = b.rankOf(value);
  return std::max<int64_t>(
      layoutOf(op) == Layout::ChannelsLast ? rank - 1 : std::min<int64_t>(rank - 1, 1), 0);
}

/// The integer attributes called \p names.
inline Ints integers(OpReader &op, ArrayRef<StringRef> names) {
  Ints values;
  for (StringRef name : names)
    values.push_back(op.integer(name));
  return values;
}

/// The entry of \p table that the attribute \p name numbers. Empty ones are not assigned.
StringRef numbered(OpReader &op, OnnxBuilder &b, StringRef name, ArrayRef<StringRef> table);

/// Shapes a vector so that it applies to each channel of \p x.
Value *perChannel(OpReader &op, OnnxBuilder &b, Value *vector, const Value *x);

} // namespace mg::tengine
