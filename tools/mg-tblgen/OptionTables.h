#pragma once

#include "modelgraph/IR/Schema.h"
#include "modelgraph/Support/Error.h"

#include <map>
#include <memory>
#include <vector>

namespace flatbuffers {
class Parser;
} // namespace flatbuffers

namespace mg {

/// Takes attribute names, kinds and defaults from the tables of .fbs files.
class OptionTables {
public:
  explicit OptionTables(std::string schemaFolder);
  ~OptionTables();

  Expected<std::vector<AttrSchema>> attributesOf(StringRef schemaFile, StringRef table);

private:
  std::string schemaFolder;
  std::map<std::string, std::unique_ptr<flatbuffers::Parser>> parsers;
  std::map<const void *, std::vector<StringRef>> enumNames;
};

} // namespace mg
