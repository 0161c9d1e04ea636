#include "modelgraph/Passes/Lint/Settings.h"

using namespace mg;

Expected<Glob> Glob::parse(StringRef text) {
  constexpr size_t maxAlternatives = 1024; // Giving a limit is what enables {a,b}.
  auto kept = std::make_shared<const std::string>(text);
  Expected<llvm::GlobPattern> pattern = llvm::GlobPattern::create(*kept, maxAlternatives);
  if (!pattern)
    return addContext(pattern.takeError(), "pattern '{}'", text);
  return Glob(std::move(kept), std::move(*pattern));
}

bool mg::matchesAny(ArrayRef<Glob> globs, StringRef name) {
  return llvm::any_of(globs, [&](const Glob &glob) { return glob.matches(name); });
}

bool LintSettings::isEnabled(StringRef rule) const {
  std::string_view name = rule;
  return (!selected || selected->contains(name)) && !ignored.contains(name);
}
