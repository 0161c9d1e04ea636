// Rules about a static memory plan. A method that has one has the meta `arenas`, a list of sizes.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/MathExtras.h"

using namespace mg;
using namespace mg::lint;

namespace {

/// Runs through each method in the order of its instructions, and finds writes to live bytes.
class OverlapFinder {
public:
  explicit OverlapFinder(LintContext &lint)
      : lint(lint), times(lint.model().numNodeIds()), lastUse(lint.model().numValueIds()) {}
  void check(const Graph &method);

private:
  /// Disjoint allocations by arena and offset.
  using Tenants = std::map<std::pair<int64_t, uint64_t>, Allocation>;
  struct Span {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  void number(const Graph &graph, unsigned depth);
  void extend(const Value *value, uint32_t time);
  void share(const Value *alias, const Value *source);
  /// What a branch writes is also noted in \p written.
  void sweep(const Graph &graph, Tenants *written);
  void write(const Value &value, uint32_t time, Tenants *written);
  /// False if something else has taken its place already.
  bool release(const Allocation &allocation);
  void settle(const Allocation &allocation, Tenants *written);
  void evict(const Allocation &allocation, function_ref<void(const Allocation &)> visit);

  LintContext &lint;
  uint32_t clock = 0;
  /// By node id and by value id.
  std::vector<uint32_t> times;
  std::vector<uint32_t> lastUse;
  llvm::DenseMap<const Graph *, Span> spans;
  /// Each alias with the value whose bytes it uses, in the order of definition.
  std::vector<std::pair<const Value *, const Value *>> aliases;
  /// The branches that do not run if the present one does.
  SmallVector<Span> alternatives;
  Tenants tenants;
};

} // namespace

static SmallVector<const Graph *, 2> bodiesOf(const Node &node) {
  SmallVector<const Graph *, 2> bodies;
  node.forEachGraph([&](Graph &body) {
    if (body.kind == Graph::Kind::Body)
      bodies.push_back(&body);
  });
  return bodies;
}

void OverlapFinder::extend(const Value *value, uint32_t time) {
  if (value)
    lastUse[value->id()] = std::max(lastUse[value->id()], time);
}

void OverlapFinder::share(const Value *alias, const Value *source) {
  if (alias && source)
    aliases.emplace_back(alias, source);
}

void OverlapFinder::number(const Graph &graph, unsigned depth) {
  if (depth > limits::nesting || !spans.try_emplace(&graph).second)
    return;
  uint32_t begin = clock;
  for (const Value *capture : graph.captures())
    share(capture, capture->outer());
  for (const Node &node : graph.nodes()) {
    uint32_t time = times[node.id()] = ++clock;
    for (const Value *operand : node.operands())
      extend(operand, time);
    for (const Graph *body : bodiesOf(node)) {
      number(*body, depth + 1);
      // A branch moves its results out, which shares their memory rather than copy it.
      for (auto [result, output] :
           llvm::zip(node.results(), body->outputs().take_back(node.results().size())))
        share(result, output);
    }
    if (node.op().name == "loop") {
      for (const Value *operand : node.allOperands())
        extend(operand, clock);
      for (auto [result, operand] : llvm::zip(node.results(), node.operands()))
        share(result, operand);
    }
    bool isView = node.op().name == "view" || node.op().name == "et_view.default";
    if ((isView || node.effects) && node.result() && !Allocation::of(*node.result()))
      share(node.result(), node.operand(0));
  }
  ++clock;
  for (const Value *output : graph.outputs())
    extend(output, clock);
  spans[&graph] = {begin, clock};
}

void OverlapFinder::evict(const Allocation &allocation,
                          function_ref<void(const Allocation &)> visit) {
  auto next = tenants.lower_bound({allocation.arena, allocation.end});
  while (next != tenants.begin()) {
    auto tenant = std::prev(next);
    if (tenant->second.arena != allocation.arena || tenant->second.end <= allocation.begin)
      break;
    visit(tenant->second);
    tenants.erase(tenant);
  }
}

void OverlapFinder::write(const Value &value, uint32_t time, Tenants *written) {
  std::optional<Allocation> allocation = Allocation::of(value);
  if (!allocation)
    return;
  evict(*allocation, [&](const Allocation &victim) {
    // A kernel may write over an operand that it is the last to read.
    uint32_t needed = lastUse[victim.value->id()];
    if (needed <= time || llvm::any_of(alternatives, [&](Span other) {
          return needed > other.begin && needed <= other.end;
        }))
      return;
    Diagnostic &finding =
        lint.report(value, "{} is written to bytes {} to {} of arena {}, where {} is still live",
                    describe(value), std::max(victim.begin, allocation->begin),
                    std::min(victim.end, allocation->end), victim.arena, describe(*victim.value));
    if (victim.value->graph().kind == Graph::Kind::Body)
      finding.note("that is a result of branch '{}', and a conditional does not copy its results",
                   victim.value->graph().name);
  });
  settle(*allocation, written);
}

bool OverlapFinder::release(const Allocation &allocation) {
  auto tenant = tenants.find({allocation.arena, allocation.begin});
  if (tenant == tenants.end() || tenant->second.value != allocation.value)
    return false;
  tenants.erase(tenant);
  return true;
}

void OverlapFinder::settle(const Allocation &allocation, Tenants *written) {
  for (Tenants *map : {&tenants, written})
    if (map)
      map->insert_or_assign(map->end(), {allocation.arena, allocation.begin}, allocation);
}

void OverlapFinder::sweep(const Graph &graph, Tenants *written) {
  for (const Node &node : graph.nodes()) {
    uint32_t time = times[node.id()];
    SmallVector<const Graph *, 2> bodies = bodiesOf(node);
    // Only one branch runs, so what each leaves behind is put in place after all of them.
    std::vector<Allocation> survivors;
    for (const Graph *body : bodies) {
      if (spans.lookup(body).begin < time || body->owner != &node)
        continue;
      Tenants inside;
      alternatives.push_back(body == bodies.back() ? Span() : spans.lookup(bodies.back()));
      sweep(*body, &inside);
      alternatives.pop_back();
      for (const auto &[place, allocation] : inside)
        if (release(allocation) &&
            lastUse[allocation.value->id()] > spans.lookup(bodies.back()).end)
          survivors.push_back(allocation);
    }
    for (const Allocation &allocation : survivors) {
      evict(allocation, [](const Allocation &) {});
      settle(allocation, written);
    }
    // This keeps the tenants as few as the live values.
    for (const Value *operand : node.operands())
      if (operand && lastUse[operand->id()] == time)
        if (std::optional<Allocation> allocation = Allocation::of(*operand))
          release(*allocation);
    for (const Value *result : node.results())
      if (result)
        write(*result, time, written);
  }
}

void OverlapFinder::check(const Graph &method) {
  aliases.clear();
  tenants.clear();
  number(method, 0);
  for (const Value *value : method.declarations())
    extend(value, clock);
  for (auto [alias, source] : llvm::reverse(aliases))
    extend(source, lastUse[alias->id()]);
  for (ArrayRef<Value *> values : {method.declarations(), method.inputs()})
    for (const Value *value : values)
      write(*value, 0, nullptr);
  sweep(method, nullptr);
}

static void checkOverlaps(const Model &model, LintContext &lint) {
  std::optional<OverlapFinder> finder;
  for (const Graph *graph : model.graphs())
    if (graph->meta.get("arenas"))
      (finder ? *finder : finder.emplace(lint)).check(*graph);
}

const Rule rules::memoryOverlap = {
    .name = "memory-overlap",
    .severity = Severity::Error,
    .check = checkOverlaps,
    .summary = "The memory plan writes over a tensor that is still needed.",
    .why =
        "The method runs, and returns wrong numbers. ExecuTorch 1.4 plans consecutive conditionals "
        "this way, because a branch's result stays in the branch's memory.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) meta {arenas = [0, 32]} {
    %a = aten.sin.out(%x) : f32[4] meta {memory = [1, 0, 16]}
    %b = aten.cos.out(%x) : f32[4] meta {memory = [1, 8, 16]}
    %y = aten.add.out(%a, %b) : f32[4]
  }
})",
    .hint = "clone the result of a conditional at once, or export with another memory planner",
};

static const Graph &methodOf(const Graph &graph) {
  const Graph *method = &graph;
  for (unsigned depth = 0; method->owner && depth < limits::nesting; ++depth)
    method = &method->owner->graph();
  return *method;
}

static void checkArenaBounds(const Model &model, LintContext &lint) {
  if (model.format != "executorch")
    return;
  for (auto [arena, begin, end, value] : lint.analysis<Survey>().allocations) {
    const Graph &method = methodOf(value->graph());
    if (method.kind != Graph::Kind::Entry)
      continue;
    ArrayRef<int64_t> arenas = method.meta.get("arenas").ints();
    // Arenas are numbered from 1.
    if (arena < 1 || arena >= int64_t(arenas.size()))
      lint.report(*value, "{} is planned in arena {}, which does not exist", describe(*value),
                  arena);
    else if (int64_t size = arenas[arena]; size < 0 || end > uint64_t(size))
      lint.report(*value, "{} is planned at bytes {} to {} of arena {}, which has {}",
                  describe(*value), begin, end, arena, size);
  }
}

const Rule rules::outsideArena = {
    .name = "outside-arena",
    .severity = Severity::Error,
    .check = checkArenaBounds,
    .summary = "A tensor is planned beyond the end of its arena.",
    .why = "The runtime refuses to load the method.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) meta {arenas = [0, 16]} {
    %y = aten.relu.out(%x) : f32[4] meta {memory = [1, 8, 16]}
  }
})",
    .hint = "check the custom memory planner, or export the model again",
};

static void checkArenaSizes(const Graph &graph, LintContext &lint) {
  ArrayRef<int64_t> arenas = graph.meta.get("arenas").ints();
  constexpr double mebibyte = 1 << 20;
  uint64_t total = 0;
  for (int64_t size : arenas.drop_front(arenas.empty() ? 0 : 1))
    total = llvm::SaturatingAdd(total, uint64_t(std::max<int64_t>(size, 0)));
  if (total > lint.settings().maxArenaBytes)
    lint.report(graph, "'{}' plans {:g} MiB for its tensors, but its budget is {:g} MiB",
                graph.name, double(total) / mebibyte,
                double(lint.settings().maxArenaBytes) / mebibyte);
}

const Rule rules::hugeArena = {
    .name = "huge-arena",
    .severity = Severity::Warning,
    .check = checkArenaSizes,
    .summary = "A method plans more memory than its budget, 1 GiB by default.",
    .why = "All of it is allocated when the method is loaded, with dynamic shapes at their upper "
           "bounds.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4]) -> (%y) meta {arenas = [0, 2147483648]} {
    %y = aten.relu.out(%x) : f32[4]
  }
})",
    .hint = "lower the maximum of each dynamic dimension",
};
