#include "modelgraph/Support/Json.h"

#include "modelgraph/Support/Limits.h"

using namespace mg;

/// The length up to the bracket that closes the first one, or of all the text if none does.
static Expected<size_t> measureFirstValue(StringRef text) {
  unsigned depth = 0;
  bool isQuoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    char character = text[at];
    at += character == '\\';
    isQuoted ^= character == '"';
    if (isQuoted)
      continue;
    if ((character == '[' || character == '{') && ++depth > limits::nesting)
      return malformed("the JSON is nested more than {} deep", limits::nesting);
    if ((character == ']' || character == '}') && depth-- <= 1)
      return at + 1;
  }
  return text.size();
}

Expected<llvm::json::Value> mg::parseJson(StringRef text) {
  Expected<size_t> length = measureFirstValue(text);
  return length ? llvm::json::parse(text) : length.takeError();
}

Expected<llvm::json::Value> mg::parseLeadingJson(StringRef text) {
  Expected<size_t> length = measureFirstValue(text);
  return length ? llvm::json::parse(text.take_front(*length)) : length.takeError();
}
