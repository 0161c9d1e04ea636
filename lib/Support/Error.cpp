#include "modelgraph/Support/Error.h"

using namespace mg;

char ModelError::ID = 0;

ModelError ModelError::take(Error error) {
  ModelError taken(Kind::Malformed, "");
  llvm::handleAllErrors(
      std::move(error), [&](const ModelError &own) { taken = own; },
      [&](const llvm::ErrorInfoBase &foreign) { taken.message = foreign.message(); });
  return taken;
}

void ModelError::log(raw_ostream &out) const { out << message; }

std::error_code ModelError::convertToErrorCode() const { return llvm::inconvertibleErrorCode(); }

Error mg::makeError(ModelError::Kind kind, std::string message, TextPosition position) {
  return llvm::make_error<ModelError>(kind, std::move(message), position);
}

Error mg::prefixError(Error error, StringRef prefix) {
  if (!error)
    return Error::success();
  ModelError cause = ModelError::take(std::move(error));
  return makeError(cause.kind, mg::format("{}: {}", prefix, cause.message), cause.position);
}
