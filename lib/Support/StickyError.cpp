#include "modelgraph/Support/StickyError.h"

using namespace mg;

void StickyError::keep(Error error) {
  ModelError cause = ModelError::take(std::move(error));
  if (!first)
    first = std::move(cause);
}

void StickyError::failAt(TextPosition where, std::string message) {
  if (!first)
    first.emplace(ModelError::Kind::Malformed, std::move(message), where);
}

Error StickyError::takeError() {
  return first ? makeError(first->kind, first->message, first->position) : Error::success();
}
