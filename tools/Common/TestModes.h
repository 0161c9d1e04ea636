// --split-input-file and --verify-diagnostics, for tests written as textual IR.
#pragma once

#include "modelgraph/Support/Diagnostic.h"
#include "modelgraph/Support/MappedFile.h"

namespace mg::tool {

inline constexpr StringLiteral splitMarker = "// -----";

/// Calls \p process for the file at \p path, or with \p split for each part between marker
/// lines, and gathers what it finds. A file that cannot be opened gives one error under \p
/// unreadableRule.
Diagnostics forEachChunk(StringRef path, bool split, StringRef unreadableRule,
                         function_ref<Diagnostics(std::unique_ptr<MappedFile>)> process);

/// Matches \p found against the comments `expected-error {{text}}`, `expected-warning@+1 {{text}}`
/// and the like in the file at \p path. Returns an error for each one that is missing or extra.
Diagnostics verifyDiagnostics(StringRef path, Diagnostics found);

} // namespace mg::tool
