#include "modelgraph/Support/Bytes.h"

using namespace mg;

Error mg::outOfFile(uint64_t offset, uint64_t size) {
  return malformed("{} bytes at offset {} run past the end of the file", size, offset);
}
