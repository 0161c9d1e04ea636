#include "Onnx/Tokens.h"

#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;

void FirstError::AddError(int line, int column, const std::string &text) {
  StringRef sentence = StringRef(text).rtrim('.');
  failAt({uint32_t(line + 1), uint32_t(column + 1)},
         sentence.take_front().lower() + sentence.substr(1).str());
}

Expected<StringRef> mg::decodeProtoText(Bytes file, std::string &storage) {
  Expected<StringRef> text = decodeText(file, storage);
  if (text && text->size() > INT32_MAX)
    return unsupported("a text encoding of more than 2 GiB is not read; save the model as binary");
  return text;
}

Tokens::Tokens(StringRef text) : stream(text.data(), int(text.size())), tokenizer(&stream, this) {
  tokenizer.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokenizer.set_allow_multiline_strings(true);
  tokenizer.Next();
}

void Tokens::AddError(int line, int column, const std::string &text) {
  // Each parser decodes its own escapes, and neither has octal numbers.
  if (!StringRef(text).contains("escape") && !StringRef(text).contains("octal"))
    FirstError::AddError(line, column, text);
}

TextPosition Tokens::position() const {
  return {uint32_t(tokenizer.current().line + 1), uint32_t(tokenizer.current().column + 1)};
}

std::string Tokens::take() {
  std::string token = peek().str();
  tokenizer.Next();
  return token;
}

bool Tokens::consume(StringRef token) {
  if (peek() != token)
    return false;
  tokenizer.Next();
  return true;
}

void Tokens::expect(StringRef token) {
  if (!consume(token))
    failExpecting(format("'{}'", token));
}

void Tokens::list(StringRef closer, function_ref<void()> parseItem) {
  for (bool isFirst = true; !failed() && !consume(closer); isFirst = false) {
    if (!isFirst && !consume(","))
      return failExpecting(format("',' or '{}'", closer));
    if (isFirst || peek() != closer)
      parseItem();
  }
}

std::string Tokens::takeNumber() {
  std::string sign = consume("-") ? "-" : "";
  if (!isWord() && !is(Tokenizer::TYPE_INTEGER) && !is(Tokenizer::TYPE_FLOAT))
    failExpecting("a number");
  return sign + take();
}

template <typename T> T Tokens::toNumber(const std::string &spelling, TextPosition where) {
  T value = 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (spelling.empty() || !llvm::to_float(spelling, value))
      failAt(where, format("'{}' is not a number", spelling));
  } else if (StringRef digits = spelling;
             digits.consume_back(".0"), digits.getAsInteger(10, value)) {
    failAt(where, format("'{}' is not {} {}-bit integer", spelling,
                         std::is_signed_v<T> ? "a" : "an unsigned", 8 * sizeof(T)));
  }
  return value;
}

template float Tokens::toNumber(const std::string &, TextPosition);
template double Tokens::toNumber(const std::string &, TextPosition);
template uint8_t Tokens::toNumber(const std::string &, TextPosition);
template int32_t Tokens::toNumber(const std::string &, TextPosition);
template int64_t Tokens::toNumber(const std::string &, TextPosition);
template uint64_t Tokens::toNumber(const std::string &, TextPosition);

void Tokens::failExpecting(StringRef what) {
  failAt(position(), atEnd() ? format("expected {}, but the text ends; it may be truncated", what)
                             : format("expected {}, but found '{}'", what, peek().take_front(40)));
}

void Tokens::nest(unsigned limit, function_ref<void()> parse) {
  if (depth == limit)
    return failAt(position(), format("this is nested more than {} deep", limit));
  ++depth;
  parse();
  --depth;
}
