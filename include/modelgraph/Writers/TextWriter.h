#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

struct TextOptions {
  /// Prints every constant in full, so that the text converts to the same model.
  bool fullWeights = false;
  /// Prints inferred types in place of declared ones.
  bool inferredTypes = false;
  /// Leaves out node names and metadata, which change with every export.
  bool omitMeta = false;
  /// Prints only the size of float and quantised constants, which change with every training run.
  bool omitWeights = false;
};

/// Prints the textual IR that docs/textual-ir.md describes. Fails only if full weights cannot be
/// loaded.
Error writeText(const Model &model, raw_ostream &out, const TextOptions &options = {});

/// One node as a line of textual IR, without its metadata, for messages.
std::string nodeToText(const Node &node);

} // namespace mg
