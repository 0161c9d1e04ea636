#include "Common/TestModes.h"

#include "Common/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mg;

Diagnostics tool::forEachChunk(StringRef path, bool split, StringRef unreadableRule,
                               function_ref<Diagnostics(std::unique_ptr<MappedFile>)> process) {
  if (!split) {
    Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
    return file ? process(std::move(*file))
                : Diagnostics{mg::diagnose(file.takeError(), path, unreadableRule)};
  }
  Expected<std::string> text = readText(path);
  if (!text)
    return {mg::diagnose(text.takeError(), path, unreadableRule)};

  Diagnostics all;
  uint32_t linesBefore = 0;
  std::string separator = format("\n{}", splitMarker);
  // The rest of a marker's line stays with the next part, as a comment.
  for (StringRef part : llvm::split(*text, separator)) {
    std::string chunk = format("{}{}", linesBefore == 0 ? "" : splitMarker.data(), part);
    for (Diagnostic &diagnostic : process(MappedFile::fromMemory(path, chunk))) {
      uint32_t &line = diagnostic.location.position.line;
      line += line == 0 ? 0 : linesBefore;
      all.push_back(std::move(diagnostic));
    }
    linesBefore += part.count('\n') + 1;
  }
  return all;
}

Diagnostics tool::verifyDiagnostics(StringRef path, Diagnostics found) {
  Expected<std::string> text = readText(path);
  if (!text)
    return {mg::diagnose(text.takeError(), path)};

  Diagnostics mismatches;
  llvm::Regex pattern(R"(expected-(error|warning|note)(@([-+][0-9]+|\*))? *\{\{(.*)\}\})");
  uint32_t lineNumber = 0;
  for (StringRef line : llvm::split(*text, '\n')) {
    ++lineNumber;
    SmallVector<StringRef, 5> parts;
    if (!line.contains("expected-") || !pattern.match(line, &parts))
      continue;
    int64_t offset = 0;
    bool isAnywhere = parts[3] == "*";
    (void)parts[3].ltrim('+').getAsInteger(10, offset); // None means this line.
    auto match = llvm::find_if(found, [&](const Diagnostic &diagnostic) {
      return toString(diagnostic.severity) == parts[1] &&
             (isAnywhere || diagnostic.location.position.line == lineNumber + offset) &&
             StringRef(format("{} [{}]", diagnostic.message, diagnostic.rule)).contains(parts[4]);
    });
    if (match != found.end()) {
      found.erase(match);
      continue;
    }
    Diagnostic &missing = mismatches.emplace_back(
        Diagnostic{path.str(), Severity::Error, "",
                   format("expected {} \"{}\" was not produced", parts[1], parts[4])});
    missing.location.position = {lineNumber, uint32_t(parts[0].data() - line.data() + 1)};
  }
  for (Diagnostic &extra : found) {
    extra.message = format("unexpected {}: {}", extra.severity, extra.message);
    extra.severity = Severity::Error;
    mismatches.push_back(std::move(extra));
  }
  return mismatches;
}
