#include "modelgraph/Support/Version.h"

llvm::StringRef mg::version() { return MG_VERSION; }
