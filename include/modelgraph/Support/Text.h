#pragma once

#include "modelgraph/Support/Error.h"

namespace mg {

/// The UTF-8 text of a file, without a byte order mark. UTF-16 with a mark is converted into
/// \p storage, which the result then refers to.
Expected<StringRef> decodeText(Bytes file, std::string &storage);

/// Up to \p limit bytes from the start of a file that may be text, decoded likewise, for telling
/// formats apart.
std::string textPrefix(Bytes file, size_t limit = 4096);

/// Writes \p text so that it cannot act on a terminal or leave its line: control characters,
/// bidirectional overrides and invalid UTF-8 become \n, \t or \xHH. So do the bytes of \p reserved,
/// by a backslash before them.
void writeEscaped(raw_ostream &out, StringRef text, StringRef reserved = "");
std::string escaped(StringRef text);

/// \p text with anything that is not UTF-8 replaced.
std::string toUtf8(StringRef text);

} // namespace mg
