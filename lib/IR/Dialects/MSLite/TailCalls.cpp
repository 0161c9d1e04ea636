#include "TailCalls.h"

#include "Common.h"

#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/DenseSet.h"

using namespace mg;
using namespace mg::mslite;

const Node *mslite::tailCallOf(const Graph &graph) {
  const Value *output = graph.outputs().empty() ? nullptr : graph.outputs().front();
  const Node *node = output && graph.kind == Graph::Kind::Body ? output->definingNode() : nullptr;
  return isPrimitive(node, "Call") && node->attr("is_tail_call").integer() != 0 ? node : nullptr;
}

static Transfer readTransfer(const Node *call, FaultSink &sink) {
  if (!call)
    return {};
  Transfer transfer;
  auto definer = [](const Value *value) { return value ? value->definingNode() : nullptr; };
  ArrayRef<Value *> callees = call->operands();
  const Node *source = definer(call->operand(0));
  if (((isPrimitive(source, "Switch") && source->operands().size() == 3) ||
       isPrimitive(source, "SwitchLayer")) &&
      source->operand(0)) {
    transfer.chooser = source;
    callees = source->operands().drop_front();
  }
  for (const Value *callee : callees)
    transfer.partials.push_back(definer(callee));
  auto isBound = [](const Node *partial) {
    return isPrimitive(partial, "PartialFusion") && partial->attr("sub_graph_index").graph() &&
           !llvm::is_contained(partial->operands(), nullptr);
  };
  if (!callees.empty() && (transfer.chooser || callees.size() == 1) &&
      llvm::all_of(transfer.partials, isBound))
    return transfer;
  sink.fail(Fault::Unsupported, "a callee in subgraph '{}' does not come from PartialFusion",
            call->graph().name);
  return {};
}

namespace {

/// Parses the control-flow graph by recursive descent, which goes only as deep as it nests.
class Structurer {
public:
  Structurer(CallStructure &structure, FaultSink &sink) : structure(structure), sink(sink) {}

  void run(const Node &call) {
    discover(call);
    follow(leave(nullptr, nullptr), nullptr);
  }

private:
  /// Control arriving at a subgraph, or returning, along some of the edges that lead there.
  struct Arrival {
    Graph *block = nullptr;
    size_t edges = 1;
  };
  struct Predecessors {
    SmallVector<const Graph *, 2> forward;
    SmallVector<const Graph *, 1> backward;
  };
  struct OpenLoop {
    const Graph *header;
    /// The nesting depth of the subgraphs that every iteration passes through.
    unsigned depth;
    llvm::DenseSet<const Graph *> members;
    CallStructure::Loop found;
  };

  void discover(const Node &call);
  llvm::DenseSet<const Graph *> membersOf(const Graph *header);
  Arrival follow(Arrival at, OpenLoop *loop);
  Arrival leave(Graph *block, OpenLoop *loop);
  Arrival leaveLoop(Graph *header);
  Arrival reject(const Graph *block) {
    sink.fail(Fault::Unsupported, "the calls around subgraph '{}' do not nest as If and Loop do",
              block ? block->name : "main");
    return {};
  }

  CallStructure &structure;
  FaultSink &sink;
  llvm::DenseMap<const Graph *, Predecessors> predecessors;
  llvm::DenseSet<const Graph *> parsed;
  unsigned depth = 0;
};

} // namespace

/// A depth-first search, in which an edge to a subgraph on the path goes backward.
void Structurer::discover(const Node &call) {
  structure.transfers[nullptr] = readTransfer(&call, sink);
  std::vector<std::pair<const Graph *, size_t>> path = {{nullptr, 0}};
  llvm::DenseSet<const Graph *> onPath;
  while (!path.empty()) {
    auto [block, arm] = path.back();
    const Transfer &transfer = structure.transfers[block];
    if (arm == transfer.partials.size()) {
      onPath.erase(block);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    const Graph *target = transfer.target(arm);
    Predecessors &edges = predecessors[target];
    if (onPath.contains(target))
      edges.backward.push_back(block);
    else
      edges.forward.push_back(block);
    if (structure.transfers.contains(target))
      continue;
    structure.transfers[target] = readTransfer(tailCallOf(*target), sink);
    onPath.insert(target);
    path.emplace_back(target, 0);
  }
}

/// The subgraphs from which \p header is reached again. It holds null if they have another entry.
llvm::DenseSet<const Graph *> Structurer::membersOf(const Graph *header) {
  llvm::DenseSet<const Graph *> members = {header};
  auto pending = predecessors[header].backward;
  while (!pending.empty()) {
    const Graph *block = pending.pop_back_val();
    if (members.insert(block).second && block) {
      llvm::append_range(pending, predecessors[block].forward);
      llvm::append_range(pending, predecessors[block].backward);
    }
  }
  return members;
}

/// Goes on until it returns, starts the next iteration, or meets control that comes from elsewhere.
Structurer::Arrival Structurer::follow(Arrival at, OpenLoop *loop) {
  while (at.block && !sink.failed()) {
    if ((loop && at.block == loop->header) || at.edges < predecessors[at.block].forward.size())
      return at;
    if (!parsed.insert(at.block).second)
      return reject(at.block);
    at = predecessors[at.block].backward.empty() ? leave(at.block, loop) : leaveLoop(at.block);
  }
  return {};
}

Structurer::Arrival Structurer::leave(Graph *block, OpenLoop *loop) {
  const Transfer &transfer = structure.transfers[block];
  size_t count = transfer.partials.size();
  if (count <= 1)
    return {count == 0 ? nullptr : transfer.target(0)};
  for (size_t arm = 0; loop && arm < count; ++arm) {
    if (loop->members.contains(transfer.target(arm)))
      continue;
    if (loop->found.test || depth != loop->depth || !isPrimitive(transfer.chooser, "Switch"))
      return reject(block);
    loop->found = {block, 1 - arm};
    return {transfer.target(1 - arm)};
  }

  if (++depth > limits::nesting)
    sink.fail(Fault::Unsupported, "branches are nested more than {} deep", limits::nesting);
  Arrival join = follow({transfer.target(0)}, loop);
  for (size_t arm = 1; arm < count; ++arm) {
    Arrival end = follow({transfer.target(arm)}, loop);
    if (end.block != join.block)
      return reject(block);
    join.edges += end.edges;
  }
  --depth;
  structure.joins[block] = join.block;
  return join;
}

Structurer::Arrival Structurer::leaveLoop(Graph *header) {
  OpenLoop loop{header, ++depth, membersOf(header), {}};
  if (depth > limits::nesting)
    sink.fail(Fault::Unsupported, "loops are nested more than {} deep", limits::nesting);
  if (loop.members.contains(nullptr) || follow(leave(header, &loop), &loop).block != header ||
      !loop.found.test)
    return reject(header);
  --depth;
  structure.loops[header] = loop.found;
  return {structure.transfers[loop.found.test].target(1 - loop.found.bodyArm)};
}

CallStructure::CallStructure(const Node &call, FaultSink &sink) {
  Structurer(*this, sink).run(call);
}
