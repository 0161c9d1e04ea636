// Formatting with fmt. Only Format.cpp instantiates the library, which keeps other translation
// units small.
#pragma once

#include "modelgraph/Support/LLVM.h"

#define FMT_ASSERT(condition, message) ((void)0) // Its handler is not linked.
#include <fmt/core.h>

#include <string_view>
#include <type_traits>

namespace mg {

/// Spells a list as "[1,2,3]".
std::string toString(ArrayRef<int64_t> values);

namespace detail {

std::string formatPacked(fmt::string_view pattern, fmt::format_args args);

/// Numbers and text go to fmt as they are. Anything else needs a toString() beside its type.
template <typename T> auto formatArgument(const T &value) {
  if constexpr (std::is_arithmetic_v<T>)
    return value;
  else if constexpr (std::is_convertible_v<const T &, std::string_view>)
    return std::string_view(value);
  else if constexpr (std::is_convertible_v<const T &, StringRef>)
    return std::string_view(StringRef(value));
  else if constexpr (std::is_convertible_v<const T &, ArrayRef<int64_t>> && std::is_class_v<T>)
    return toString(ArrayRef<int64_t>(value));
  else
    return std::string(toString(value));
}

template <typename... Args> std::string formatConverted(fmt::string_view pattern, Args... args) {
  return formatPacked(pattern, fmt::make_format_args(args...));
}

} // namespace detail

/// A fmt pattern that is checked against its arguments at compile time.
template <typename... Args>
using Pattern = fmt::format_string<decltype(detail::formatArgument(std::declval<Args>()))...>;

struct Formatter {
  template <typename... Args>
  std::string operator()(Pattern<const Args &...> pattern, const Args &...args) const {
    return detail::formatConverted(pattern, detail::formatArgument(args)...);
  }
};

/// An object rather than a function, or argument-dependent look-up would prefer llvm::format.
inline constexpr Formatter format;

/// Spells a count with its noun: "1 operand", "3 operands".
std::string plural(uint64_t count, StringRef noun);

} // namespace mg
