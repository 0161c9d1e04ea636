#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/StickyError.h"

namespace mg {

/// A cursor over textual IR. The first error sticks and skips to the end of the text, so every loop
/// that watches atEnd() stops, and the parser needs no checks in between.
class Scanner {
public:
  Scanner(StringRef text, Model &model) : model(model), rest(text), lineStart(text.data()) {
    skipSpace();
  }

  bool atEnd() const { return rest.empty(); }
  char peek() const { return rest.empty() ? '\0' : rest.front(); }
  TextPosition position() const { return {line, uint32_t(rest.data() - lineStart + 1)}; }

  bool consume(StringRef punctuation);
  void expect(StringRef punctuation);
  /// The identifier that comes next, or empty.
  StringRef peekWord() const;
  bool consumeWord(StringRef word);
  void expectWord(StringRef word);

  /// An identifier or a string.
  StringRef name(bool allowDots = true);
  StringRef string();
  /// The characters of a number, including inf and nan.
  StringRef number();
  int64_t integer();
  uint64_t unsignedInteger();
  int64_t toInteger(StringRef spelling);
  double toReal(StringRef spelling);

  /// Calls \p parseItem for each item of a comma-separated list that ends with \p closer.
  void list(StringRef closer, function_ref<void()> parseItem);

  template <typename... Args> void fail(Pattern<const Args &...> pattern, const Args &...args) {
    failAt(position(), mg::format(pattern, args...));
  }
  void failAt(TextPosition where, std::string message);
  void failExpecting(StringRef what);
  bool failed() const { return status.failed(); }
  Error takeError() { return status.takeError(); }

protected:
  Model &model;

private:
  StringRef take(size_t count);
  void skipSpace();

  StringRef rest;
  const char *lineStart;
  uint32_t line = 1;
  StickyError status;
};

} // namespace mg
