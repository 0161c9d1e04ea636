#pragma once

#include "modelgraph/Support/StickyError.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace mg {

/// Keeps the first error that protobuf's text tools report.
class FirstError : public google::protobuf::io::ErrorCollector, public StickyError {
public:
  void AddError(int line, int column, const std::string &text) override;
};

/// The tokens of JSON and of ONNX's text syntax, which are protobuf's but for escapes in strings.
/// After an error the text seems to have ended, so a parser needs no checks in between.
class Tokens : public FirstError {
public:
  explicit Tokens(StringRef text);

  bool atEnd() const { return is(Tokenizer::TYPE_END) || failed(); }
  bool isWord() const { return is(Tokenizer::TYPE_IDENTIFIER); }
  bool isString() const { return is(Tokenizer::TYPE_STRING); }
  /// As spelt, with any quotes.
  StringRef peek() const { return failed() ? StringRef() : tokenizer.current().text; }
  TextPosition position() const;

  std::string take();
  bool consume(StringRef token);
  void expect(StringRef token);
  /// Calls \p parseItem for each item of a comma-separated list that ends with \p closer.
  void list(StringRef closer, function_ref<void()> parseItem);

  /// A number or a word such as inf, with its sign.
  std::string takeNumber();
  template <typename T> T toNumber(const std::string &spelling, TextPosition where);
  template <typename T> T number() {
    TextPosition where = position();
    return toNumber<T>(takeNumber(), where);
  }

  void failExpecting(StringRef what);
  /// Runs \p parse one level deeper, unless that is past \p limit.
  void nest(unsigned limit, function_ref<void()> parse);

private:
  using Tokenizer = google::protobuf::io::Tokenizer;
  bool is(Tokenizer::TokenType type) const { return !failed() && tokenizer.current().type == type; }
  void AddError(int line, int column, const std::string &text) override;

  google::protobuf::io::ArrayInputStream stream;
  mutable Tokenizer tokenizer; // Its accessors are not const.
  unsigned depth = 0;
};

/// The text of a file that protobuf's tools are to read.
Expected<StringRef> decodeProtoText(Bytes file, std::string &storage);

} // namespace mg
