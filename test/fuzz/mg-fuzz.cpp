// The libFuzzer entry points: mg-fuzz --target=NAME [libFuzzer's options] FOLDER...

#include "Mutator.h"
#include "Targets.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/Support/raw_ostream.h"

using namespace mg;

static const fuzz::Target *target;

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks these names up.
extern "C" {

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  for (StringRef argument : ArrayRef(*argv, *argc))
    for (const fuzz::Target &candidate : fuzz::allTargets())
      if (argument == format("--target={}", candidate.name))
        target = &candidate;
  if (target)
    return 0;
  llvm::errs() << "choose one of:\n";
  for (const fuzz::Target &candidate : fuzz::allTargets())
    llvm::errs() << "  --target=" << candidate.name << '\n';
  std::exit(2);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  if (seed % 4 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  std::string changed = fuzz::mutate(asText({data, size}), seed);
  return changed.copy(reinterpret_cast<char *>(data), capacity);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::unique_ptr<MappedFile> file = MappedFile::fromMemory("input", asText({data, size}));
  if (!target->accepts(*file))
    return -1; // Keeps it out of this target's corpus.
  target->run(*file);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
