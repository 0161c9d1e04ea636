#include "modelgraph/Support/Suggest.h"

#include "modelgraph/Support/Format.h"

using namespace mg;

StringRef mg::closestName(StringRef name, ArrayRef<StringRef> candidates) {
  // Edit distance is quadratic, and names come from files.
  constexpr size_t longestName = 200;
  if (name.size() > longestName)
    return {};
  StringRef closest;
  // Swapping two letters counts as two edits.
  unsigned bound = std::min<unsigned>((name.size() + 1) / 3, 4) + 1;
  for (StringRef candidate : candidates) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, bound);
    if (distance < bound && candidate != name) {
      closest = candidate;
      bound = distance;
    }
    if (bound == 0)
      break;
  }
  return closest;
}

std::string mg::didYouMean(StringRef name, ArrayRef<StringRef> candidates) {
  StringRef closest = closestName(name, candidates);
  return closest.empty() ? "" : format("; did you mean '{}'?", closest);
}
