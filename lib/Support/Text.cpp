#include "modelgraph/Support/Text.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Unicode.h"

#include <bitset>

using namespace mg;

Expected<StringRef> mg::decodeText(Bytes file, std::string &storage) {
  StringRef text = asText(file);
  ArrayRef<char> characters(text.data(), text.size());
  if (llvm::hasUTF16ByteOrderMark(characters)) {
    if (!llvm::convertUTF16ToUTF8String(characters, storage))
      return malformed("the file starts as UTF-16 text, but is not valid UTF-16");
    return StringRef(storage);
  }
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

std::string mg::textPrefix(Bytes file, size_t limit) {
  // A cut between the halves of a surrogate pair fails to decode, and one unit earlier does not.
  for (size_t size : {limit, limit - 2}) {
    std::string storage;
    Expected<StringRef> text = decodeText(file.take_front(size), storage);
    if (text)
      return text->str();
    llvm::consumeError(text.takeError());
  }
  return {};
}

/// The length of the printable character that \p text starts with, or 0.
static size_t printableLength(StringRef text) {
  const llvm::UTF8 *cursor = text.bytes_begin();
  llvm::UTF32 character = 0;
  if (llvm::convertUTF8Sequence(&cursor, text.bytes_end(), &character, llvm::strictConversion) !=
          llvm::conversionOK ||
      !llvm::sys::unicode::isPrintable(int(character)) ||
      llvm::sys::unicode::isFormatting(int(character)))
    return 0;
  return cursor - text.bytes_begin();
}

void mg::writeEscaped(raw_ostream &out, StringRef text, StringRef reserved) {
  std::bitset<256> isReserved;
  for (uint8_t byte : reserved.bytes())
    isReserved[byte] = true;
  while (!text.empty()) {
    StringRef plain =
        text.take_while([&](char c) { return llvm::isPrint(c) && !isReserved[uint8_t(c)]; });
    out << plain;
    text = text.drop_front(plain.size());
    if (text.empty())
      return;
    char first = text.front();
    size_t length = llvm::isASCII(first) ? 0 : printableLength(text);
    if (length != 0)
      out << text.take_front(length);
    else if (llvm::isPrint(first))
      out << '\\' << first;
    else if (first == '\n' || first == '\t')
      out << (first == '\n' ? "\\n" : "\\t");
    else
      out << "\\x" << llvm::hexdigit(uint8_t(first) >> 4) << llvm::hexdigit(first & 15);
    text = text.drop_front(std::max<size_t>(length, 1));
  }
}

std::string mg::escaped(StringRef text) {
  std::string result;
  llvm::raw_string_ostream out(result);
  writeEscaped(out, text);
  return result;
}

std::string mg::toUtf8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}
