#include "Text/Scanner.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace mg;

void Scanner::skipSpace() {
  while (!rest.empty()) {
    if (rest.front() == '\n') {
      ++line;
      rest = rest.drop_front();
      lineStart = rest.data();
    } else if (llvm::isSpace(rest.front())) {
      rest = rest.drop_front();
    } else if (rest.starts_with("//")) {
      rest = rest.drop_until([](char c) { return c == '\n' || c == '\r'; });
    } else {
      return;
    }
  }
}

StringRef Scanner::take(size_t count) {
  StringRef token = rest.take_front(count);
  rest = rest.drop_front(token.size());
  skipSpace();
  return token;
}

bool Scanner::consume(StringRef punctuation) {
  return rest.starts_with(punctuation) && !take(punctuation.size()).empty();
}

void Scanner::expect(StringRef punctuation) {
  if (!consume(punctuation))
    failExpecting(format("'{}'", punctuation));
}

StringRef Scanner::peekWord() const {
  if (!llvm::isAlpha(peek()) && peek() != '_')
    return {};
  const char *end = std::find_if_not(
      rest.begin(), rest.end(), [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
  return rest.take_front(end - rest.begin());
}

bool Scanner::consumeWord(StringRef word) { return peekWord() == word && consume(word); }

void Scanner::expectWord(StringRef word) {
  if (!consumeWord(word))
    failExpecting(format("'{}'", word));
}

StringRef Scanner::name(bool allowDots) {
  if (peek() == '"')
    return string();
  StringRef word = allowDots ? peekWord() : peekWord().split('.').first;
  if (word.empty())
    failExpecting("a name");
  return take(word.size());
}

StringRef Scanner::string() {
  if (peek() != '"') {
    failExpecting("a string");
    return {};
  }
  StringRef body = rest.drop_front();
  size_t plain = body.find_first_of("\"\\\n");
  if (body.substr(plain).starts_with('"'))
    return take(plain + 2).drop_front().drop_back();

  std::string text;
  while (!body.empty() && body.front() != '"' && body.front() != '\n') {
    uint8_t byte = 0;
    if (!body.consume_front("\\")) {
      text += body.front();
    } else if (body.size() > 2 && body[0] == 'x' &&
               llvm::tryGetHexFromNibbles(body[1], body[2], byte)) {
      text += char(byte);
      body = body.drop_front(2);
    } else if (size_t kind = StringRef("nt\"\\").find(body.take_front());
               !body.empty() && kind != StringRef::npos) {
      text += "\n\t\"\\"[kind];
    } else {
      fail(R"(this string has an escape other than \n, \t, \", \\ and \xHH)");
      return {};
    }
    body = body.drop_front();
  }
  if (!body.starts_with('"')) {
    fail("this string does not end on its line");
    return {};
  }
  take(body.data() - rest.data() + 1);
  return model.save(text);
}

StringRef Scanner::number() {
  const char *end = std::find_if_not(rest.begin(), rest.end(), [](char c) {
    return llvm::isAlnum(c) || c == '.' || c == '-' || c == '+';
  });
  if (end == rest.begin())
    failExpecting("a number");
  return failed() ? StringRef() : take(end - rest.begin());
}

int64_t Scanner::toInteger(StringRef spelling) {
  int64_t value = 0;
  if (spelling.getAsInteger(10, value))
    fail("'{}' is not a 64-bit integer", spelling);
  return value;
}

double Scanner::toReal(StringRef spelling) {
  double value = 0;
  auto [end, error] = std::from_chars(spelling.begin(), spelling.end(), value);
  if (error != std::errc() || end != spelling.end())
    fail("'{}' is not a number", spelling);
  return value;
}

int64_t Scanner::integer() { return toInteger(number()); }

uint64_t Scanner::unsignedInteger() {
  StringRef spelling = number();
  StringRef digits = spelling;
  unsigned radix = digits.consume_front("0x") ? 16 : 10;
  uint64_t value = 0;
  if (digits.getAsInteger(radix, value))
    fail("'{}' is not an unsigned 64-bit integer", spelling);
  return value;
}

void Scanner::list(StringRef closer, function_ref<void()> parseItem) {
  if (consume(closer))
    return;
  do
    parseItem();
  while (consume(","));
  if (!consume(closer))
    failExpecting(format("',' or '{}'", closer));
}

void Scanner::failAt(TextPosition where, std::string message) {
  status.failAt(where, std::move(message));
  rest = rest.drop_front(rest.size());
}

void Scanner::failExpecting(StringRef what) {
  if (atEnd())
    fail("expected {}, but the text ends", what);
  else
    fail("expected {}, but found '{}'", what, rest.take_front(20).take_until(llvm::isSpace));
}
