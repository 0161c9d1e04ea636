#pragma once

#include "modelgraph/Support/Error.h"

namespace mg {

/// Remembers the first error. The work carries on with harmless stand-ins, and so reads as straight
/// lines with one check at the end.
class StickyError {
public:
  template <typename... Args> void fail(Pattern<const Args &...> pattern, const Args &...args) {
    failAt({}, mg::format(pattern, args...));
  }
  void failAt(TextPosition where, std::string message);
  void check(Error error) {
    if (error)
      keep(std::move(error));
  }
  /// The value, or an empty one once anything has failed.
  template <typename T> T check(Expected<T> value) {
    check(value.takeError());
    return failed() ? T() : std::move(*value);
  }

  bool failed() const { return first.has_value(); }
  Error takeError();

private:
  void keep(Error error);

  std::optional<ModelError> first;
};

} // namespace mg
