// Reads the YAML of docs/metadata.md. The build compiles metadata/ with it, and the tools read the
// schemas of users' custom operators with it.
#pragma once

#include "modelgraph/IR/Schema.h"
#include "modelgraph/Support/Error.h"

#include "llvm/Support/Allocator.h"

#include <map>
#include <vector>

namespace YAML { // NOLINT(readability-identifier-naming)
class Node;
} // namespace YAML

namespace mg {

/// Dialects that were parsed at run time, and their storage.
class SchemaSet {
public:
  /// Gives the attributes that the FlatBuffer \p table in the file \p schemaFile holds.
  using OptionsResolver =
      function_ref<Expected<std::vector<AttrSchema>>(StringRef schemaFile, StringRef table)>;

  /// Adds a document with the keys dialect, operators and, optionally, extends and fbs. Errors
  /// carry a position.
  Error add(const YAML::Node &document, OptionsResolver resolveOptions = nullptr);
  Error addText(StringRef yaml, OptionsResolver resolveOptions = nullptr);

  /// Sorted by name. Adding more invalidates them.
  std::vector<Dialect> dialects() const;

  llvm::BumpPtrAllocator arena;

private:
  struct Entry {
    StringRef extends;
    std::vector<OpSchema> operators;
  };
  std::map<StringRef, Entry> entries;
};

} // namespace mg
