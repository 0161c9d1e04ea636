// A patience diff. Textual IR suits it, since nearly every line defines a name of its own, and it
// takes n log n time however many lines change.

#include "Diff.h"

#include "modelgraph/Support/Format.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/DenseMap.h"

using namespace mg;

using Lines = SmallVector<StringRef, 0>;

namespace {
/// A line that both sides have.
struct Match {
  size_t before, after;
};
/// Lines that differ: from #begin up to #end on each side.
struct Change {
  Match begin, end;
};
} // namespace

/// The longest run, in order on both sides, of lines that occur once on each.
static std::vector<Match> findAnchors(const Lines &before, const Lines &after) {
  struct Sightings {
    size_t inBefore = 0, inAfter = 0, position = 0;
  };
  llvm::DenseMap<StringRef, Sightings> lines;
  for (StringRef line : before)
    ++lines[line].inBefore;
  for (auto [position, line] : llvm::enumerate(after)) {
    ++lines[line].inAfter;
    lines[line].position = position;
  }

  constexpr size_t none = SIZE_MAX;
  std::vector<std::pair<Match, size_t>> linked; // Each with its predecessor.
  std::vector<size_t> tails;                    // The best end of a run of each length.
  for (auto [position, line] : llvm::enumerate(before)) {
    Sightings seen = lines[line];
    if (seen.inBefore != 1 || seen.inAfter != 1)
      continue;
    auto tail = llvm::partition_point(
        tails, [&](size_t index) { return linked[index].first.after < seen.position; });
    linked.push_back({{position, seen.position}, tail == tails.begin() ? none : tail[-1]});
    (tail == tails.end() ? tails.emplace_back() : *tail) = linked.size() - 1;
  }
  std::vector<Match> anchors;
  for (size_t index = tails.empty() ? none : tails.back(); index != none;
       index = linked[index].second)
    anchors.push_back(linked[index].first);
  std::ranges::reverse(anchors);
  return anchors;
}

static std::vector<Change> findChanges(const Lines &before, const Lines &after) {
  std::vector<Match> anchors = findAnchors(before, after);
  anchors.push_back({before.size(), after.size()});
  std::vector<Change> changes;
  Match begin{0, 0};
  for (Match anchor : anchors) {
    Match end = anchor;
    auto overlap = [&] { return begin.before < end.before && begin.after < end.after; };
    while (overlap() && before[begin.before] == after[begin.after])
      begin = {begin.before + 1, begin.after + 1};
    while (overlap() && before[end.before - 1] == after[end.after - 1])
      end = {end.before - 1, end.after - 1};
    if (begin.before < end.before || begin.after < end.after)
      changes.push_back({begin, end});
    begin = {anchor.before + 1, anchor.after + 1};
  }
  return changes;
}

std::string tool::unifiedDiff(StringRef name, StringRef beforeText, StringRef afterText) {
  constexpr size_t context = 3;
  Lines before, after;
  beforeText.rtrim('\n').split(before, '\n');
  afterText.rtrim('\n').split(after, '\n');
  std::vector<Change> changes = findChanges(before, after);

  std::string text;
  llvm::raw_string_ostream out(text);
  if (!changes.empty()) {
    writeEscaped(out << "--- ", name);
    writeEscaped(out << "\n+++ ", name);
    out << '\n';
  }
  auto print = [&](char mark, const Lines &lines, size_t from, size_t to) {
    for (; from < to; ++from)
      out << mark << lines[from] << '\n';
  };
  for (ArrayRef<Change> rest = changes; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() &&
           rest[count].begin.before - rest[count - 1].end.before <= 2 * context)
      ++count;
    Match begin = rest.front().begin, end = rest[count - 1].end;
    size_t lead = std::min(context, begin.before);
    size_t trail = std::min(context, before.size() - end.before);
    out << format("@@ -{},{} +{},{} @@\n", begin.before - lead + 1,
                  lead + end.before - begin.before + trail, begin.after - lead + 1,
                  lead + end.after - begin.after + trail);
    size_t next = begin.before - lead;
    for (const Change &change : rest.take_front(count)) {
      print(' ', before, next, change.begin.before);
      print('-', before, change.begin.before, change.end.before);
      print('+', after, change.begin.after, change.end.after);
      next = change.end.before;
    }
    print(' ', before, next, next + trail);
    rest = rest.drop_front(count);
  }
  return text;
}
