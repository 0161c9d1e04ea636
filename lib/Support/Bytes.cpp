#include "modelgraph/Support/Bytes.h"

using namespace mg;

Expected<Bytes> mg::slice(Bytes file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    return malformed("{} bytes at offset {} run past the end of the file", size, offset);
  return file.slice(offset, size);
}
