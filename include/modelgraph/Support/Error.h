// Errors that stop one piece of work, such as reading a file. Faults in a model that was read are
// collected as Problems instead (see IR/Problem.h), so that one run reports all of them.
#pragma once

#include "modelgraph/Support/Format.h"

namespace mg {

/// A position in a text file, counted from 1. Line 0 means that there is none.
struct TextPosition {
  uint32_t line = 0;
  uint32_t column = 0;
};

class ModelError : public llvm::ErrorInfo<ModelError> {
public:
  enum class Kind : uint8_t {
    Malformed,   ///< The file cannot be read or written.
    Invalid,     ///< The model, or what was asked of it, is wrong.
    Unsupported, ///< A gap in modelgraph.
  };

  ModelError(Kind kind, std::string message, TextPosition position = {})
      : kind(kind), message(std::move(message)), position(position) {}

  /// Consumes an error of any class. Foreign ones count as Malformed.
  static ModelError take(Error error);

  void log(raw_ostream &out) const override;
  std::error_code convertToErrorCode() const override;

  Kind kind;
  std::string message;
  TextPosition position;

  static char ID; // NOLINT(readability-identifier-naming): LLVM looks this name up.
};

Error makeError(ModelError::Kind kind, std::string message, TextPosition position = {});
Error prefixError(Error error, StringRef prefix);

template <typename... Args> Error malformed(Pattern<const Args &...> pattern, const Args &...args) {
  return makeError(ModelError::Kind::Malformed, mg::format(pattern, args...));
}

template <typename... Args> Error invalid(Pattern<const Args &...> pattern, const Args &...args) {
  return makeError(ModelError::Kind::Invalid, mg::format(pattern, args...));
}

template <typename... Args>
Error unsupported(Pattern<const Args &...> pattern, const Args &...args) {
  return makeError(ModelError::Kind::Unsupported, mg::format(pattern, args...));
}

/// Turns "cause" into "context: cause".
template <typename... Args>
Error addContext(Error error, Pattern<const Args &...> pattern, const Args &...args) {
  return prefixError(std::move(error), mg::format(pattern, args...));
}

} // namespace mg
