#define FMT_HEADER_ONLY
#include "modelgraph/Support/Format.h"

#include <fmt/format.h>

using namespace mg;

std::string mg::detail::formatPacked(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

std::string mg::toString(ArrayRef<int64_t> values) {
  std::string text = "[";
  for (int64_t value : values)
    text.append(text.size() > 1 ? "," : "").append(fmt::format_int(value).str());
  return text + "]";
}

std::string mg::plural(uint64_t count, StringRef noun) {
  return mg::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}
