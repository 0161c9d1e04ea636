#include "Transforms/BinaryChoice.h"

#include "llvm/ADT/STLExtras.h"

using namespace mg;

namespace {

/// Dinic's maximum flow, without recursion.
class Network {
public:
  static constexpr int64_t unbounded = INT64_MAX / 2;

  explicit Network(unsigned numVertices) : firstEdge(numVertices, none) {}

  unsigned addVertex() {
    firstEdge.push_back(none);
    return firstEdge.size() - 1;
  }
  void addEdge(unsigned from, unsigned to, int64_t capacity) {
    edges.push_back({to, std::exchange(firstEdge[from], edges.size()), capacity});
    edges.push_back({from, std::exchange(firstEdge[to], edges.size()), 0});
  }
  /// False if it ran out of time.
  bool saturate(unsigned source, unsigned sink);
  /// Afterwards, whether \p vertex is on the source's side of every minimum cut.
  bool isReached(unsigned vertex) const { return levels[vertex] != none; }

private:
  static constexpr unsigned none = ~0U;

  /// Edges come in pairs, each the reverse of the other.
  struct Edge {
    unsigned to;
    unsigned next;
    int64_t room;
  };

  void findLevels(unsigned source);
  void pushFlow(unsigned source, unsigned sink);

  std::vector<Edge> edges;
  std::vector<unsigned> firstEdge;
  std::vector<unsigned> levels;
  int64_t stepsLeft = 0;
};

} // namespace

void Network::findLevels(unsigned source) {
  levels.assign(firstEdge.size(), none);
  levels[source] = 0;
  std::vector<unsigned> queue = {source};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (unsigned edge = firstEdge[queue[next]]; edge != none; edge = edges[edge].next) {
      if (edges[edge].room > 0 && !isReached(edges[edge].to)) {
        levels[edges[edge].to] = levels[queue[next]] + 1;
        queue.push_back(edges[edge].to);
      }
    }
  }
  stepsLeft -= int64_t(edges.size());
}

void Network::pushFlow(unsigned source, unsigned sink) {
  std::vector<unsigned> untried = firstEdge;
  std::vector<unsigned> path;
  while (--stepsLeft > 0) {
    unsigned at = path.empty() ? source : edges[path.back()].to;
    if (at == sink) {
      int64_t flow = unbounded;
      for (unsigned edge : path)
        flow = std::min(flow, edges[edge].room);
      for (unsigned edge : path) {
        edges[edge].room -= flow;
        edges[edge ^ 1].room += flow;
      }
      path.clear();
    } else if (unsigned &edge = untried[at]; edge == none) {
      if (path.empty())
        return;
      levels[at] = none;
      path.pop_back();
    } else if (edges[edge].room > 0 && levels[edges[edge].to] == levels[at] + 1) {
      path.push_back(edge);
    } else {
      edge = edges[edge].next;
    }
  }
}

bool Network::saturate(unsigned source, unsigned sink) {
  stepsLeft = 100 * int64_t(edges.size()) + 10'000;
  for (findLevels(source); isReached(sink) && stepsLeft > 0; findLevels(source))
    pushFlow(source, sink);
  return !isReached(sink);
}

void BinaryChoice::addCost(int64_t cost, bool choice, ArrayRef<unsigned> causes,
                           std::optional<unsigned> waiver) {
  if (cost > 0 && !causes.empty())
    terms.push_back({cost, choice, SmallVector<unsigned, 2>(causes), waiver});
}

int64_t BinaryChoice::costIfAll(bool choice) const {
  int64_t total = 0;
  for (const Term &term : terms)
    total += term.choice == choice && !term.waiver ? term.cost : 0;
  return total;
}

std::vector<bool> BinaryChoice::solve() const {
  // The source's side is yes. A term for no is the mirror image of one for yes.
  Network network(numVariables);
  unsigned yes = network.addVertex();
  unsigned no = network.addVertex();
  for (const Term &term : terms) {
    auto link = [&](unsigned cause, unsigned effect, int64_t capacity) {
      network.addEdge(term.choice ? cause : effect, term.choice ? effect : cause, capacity);
    };
    unsigned anyCause = term.causes.front();
    if (term.causes.size() > 1) {
      anyCause = network.addVertex();
      for (unsigned cause : term.causes)
        link(cause, anyCause, Network::unbounded);
    }
    link(anyCause, term.waiver.value_or(term.choice ? no : yes), term.cost);
  }
  if (!network.saturate(yes, no))
    return std::vector<bool>(numVariables, costIfAll(true) < costIfAll(false));
  std::vector<bool> choices(numVariables);
  for (unsigned variable = 0; variable < numVariables; ++variable)
    choices[variable] = network.isReached(variable);
  return choices;
}
