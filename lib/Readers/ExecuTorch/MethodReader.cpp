// Turns a method's instructions into SSA, and its jumps into branches and loops.

#include "ExecuTorch/Delegates.h"
#include "ExecuTorch/Frame.h"

#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mg;
using namespace mg::executorch;
using Slot = Frame::Slot;
using Slots = Frame::Slots;

namespace {

/// A kernel call with its out-arguments told from the others.
struct Kernel {
  const Operator *op = nullptr;
  Slots arguments;
  Slots results;
  /// It changes its first argument, and for #overwrites without reading what was there.
  bool isInPlace = false;
  bool overwrites = false;
};

class MethodReader {
public:
  MethodReader(Program &program, const pte::ExecutionPlan &plan, Graph &method)
      : program(program), model(program.model), plan(plan), method(method), status(program.budget),
        frame(program, plan, method, status), operators(flat::size(plan.operators())) {}
  Error read();

private:
  void readInterface();
  void readChain(const pte::Chain &next);
  void readRange(uint32_t begin, uint32_t end);
  uint32_t readCond(uint32_t position, uint32_t end);
  void readLoop(uint32_t begin, uint32_t last);
  Slots carriedSlots(uint32_t begin, uint32_t end);
  void readInstruction(uint32_t position);
  Kernel splitCall(const pte::KernelCall &call);
  const Operator *findOperator(int32_t index);
  Node *readKernel(const pte::KernelCall &call);
  Node *readDelegate(const pte::DelegateCall &call);
  Attribute dimOrders(ArrayRef<Slot> slots);
  void place(Node &node, uint32_t position);
  Graph &createBody(StringRef role, uint32_t position);

  const pte::Instruction &at(uint32_t position) const {
    return *chain->instructions()->Get(position);
  }
  const pte::JumpFalseCall *jumpAt(uint32_t position) const {
    return at(position).instr_args_as_JumpFalseCall();
  }

  Program &program;
  Model &model;
  const pte::ExecutionPlan &plan;
  Graph &method;
  Status status;
  Frame frame;
  std::vector<const Operator *> operators;
  const pte::Chain *chain = nullptr;
  /// For the first instruction of each loop, the jumps back to it, innermost first.
  llvm::DenseMap<uint32_t, SmallVector<uint32_t, 1>> backJumps;
  unsigned depth = 0;
};

} // namespace

const Operator *MethodReader::findOperator(int32_t index) {
  const pte::Operator *stored = flat::at(plan.operators(), index);
  if (!stored) {
    status.fail("operator {} does not exist", index);
    return nullptr;
  }
  const Operator *&op = operators[index];
  if (!op) {
    auto [space, name] = status.text(stored->name()).split("::");
    if (name.empty())
      name = std::exchange(space, "custom");
    StringRef overload = status.text(stored->overload());
    // A kernel library may have the name of a dialect that means something else.
    static constexpr StringLiteral libraries[] = {"aten", "dim_order_ops", "et_copy",
                                                  "executorch_prim", "quantized_decomposed"};
    std::string full = overload.empty() ? name.str() : format("{}.{}", name, overload);
    if (space.empty() || (findDialect(space) && !llvm::is_contained(libraries, space)))
      full = space == "custom" ? full : format("{}.{}", std::exchange(space, "custom"), full);
    op = &model.getOperator(model.save(space), model.save(full));
  }
  return op;
}

Kernel MethodReader::splitCall(const pte::KernelCall &call) {
  Kernel kernel;
  kernel.op = findOperator(call.op_index());
  kernel.arguments = frame.slots(call.args());
  if (!kernel.op || kernel.arguments.empty())
    return kernel;
  StringRef name = kernel.op->name.split('.').first;
  if (name == "et_copy_index") {
    kernel.isInPlace = kernel.overwrites = true;
    return kernel;
  }

  // The last entry is what the kernel returns. It repeats the out-arguments, singly or as a list.
  kernel.results = frame.flatten(kernel.arguments.pop_back_val());
  if (kernel.arguments.empty() || (!kernel.results.empty() && !frame.isTensor(kernel.results[0])))
    return kernel;
  if (name.ends_with("_") && !name.ends_with("__") && frame.isTensor(kernel.arguments.front())) {
    kernel.isInPlace = true;
    kernel.overwrites = name == "copy_";
    return kernel;
  }
  size_t count = kernel.results.size();
  if (count == 0) {
    // Kernels that fill a list, such as split_copy, may return nothing.
    Slots last = frame.flatten(kernel.arguments.back());
    if (!last.empty() && llvm::all_of(last, [&](Slot slot) {
          return frame.isTensor(slot) && !frame.holdsValue(slot);
        })) {
      kernel.results = last;
      kernel.arguments.pop_back();
    }
  } else if (ArrayRef(kernel.arguments).take_back(count) == ArrayRef(kernel.results)) {
    kernel.arguments.pop_back_n(count);
  } else if (frame.flatten(kernel.arguments.back()) == kernel.results) {
    kernel.arguments.pop_back();
  }
  return kernel;
}

Node *MethodReader::readKernel(const pte::KernelCall &call) {
  Kernel kernel = splitCall(call);
  if (status.failed())
    return nullptr;
  Slot target = kernel.isInPlace ? frame.prepareUpdate(kernel.arguments[0], kernel.overwrites) : 0;
  SmallVector<Argument, 8> arguments;
  for (Slot slot : kernel.arguments)
    arguments.push_back(frame.argument(slot));

  if (kernel.isInPlace) {
    Value *updated = frame.createValue(kernel.arguments[0], false);
    Node &node = createCall(frame.graph(), *kernel.op, arguments, updated);
    node.effects = true;
    frame.write(target, target == kernel.arguments[0] ? updated : frame.view(updated, target));
    for (Slot slot : kernel.results)
      if (slot != kernel.arguments[0])
        frame.alias(slot, updated);
    return &node;
  }

  bool isView = kernel.op->name == "et_view.default";
  Values results;
  for (Slot slot : kernel.results)
    results.push_back(frame.createValue(slot, !isView));
  Node &node = createCall(frame.graph(), *kernel.op, arguments, results);
  // A kernel that we do not know may change its arguments, as a cache update does. A counter that
  // is written back keeps its value for the next call.
  node.effects = !kernel.op->schema || (kernel.results.size() == 1 &&
                                        llvm::is_contained(kernel.arguments, kernel.results[0]));
  for (auto [slot, value] : llvm::zip(kernel.results, results))
    isView ? frame.alias(slot, value) : frame.write(slot, value);
  return &node;
}

/// None if every tensor is contiguous.
Attribute MethodReader::dimOrders(ArrayRef<Slot> slots) {
  SmallVector<Attribute> orders;
  for (Slot slot : slots)
    orders.push_back(model.saveArray<int64_t>(frame.dimOrder(slot)));
  if (llvm::all_of(orders, [](Attribute order) { return order.ints().empty(); }))
    return {};
  return Attribute::ofList(model.saveArray<Attribute>(orders));
}

Node *MethodReader::readDelegate(const pte::DelegateCall &call) {
  const pte::BackendDelegate *delegate = flat::at(plan.delegates(), call.delegate_index());
  if (!delegate)
    status.fail("delegate {} does not exist", call.delegate_index());
  Slots arguments = frame.slots(call.args());
  if (status.failed())
    return nullptr;
  bool isDynamic = llvm::any_of(
      arguments, [&](Slot slot) { return frame.isDynamic(slot) || !frame.isTensor(slot); });
  StringRef backend = status.text(delegate->id());
  const DelegateBody &body = decodeDelegate(
      program, *delegate, isDynamic,
      format("{}.delegate{}", method.name.take_front(64), call.delegate_index()), status);
  status.charge(body.inputPositions.size() + body.outputPositions.size());

  Slots inputs;
  Slots outputs;
  if (!body.outputPositions.empty()) {
    for (auto [positions, slots] :
         {std::pair(&body.inputPositions, &inputs), {&body.outputPositions, &outputs}})
      for (int64_t position : ArrayRef(*positions).take_while([&](int64_t position) {
             return uint64_t(position) < arguments.size();
           }))
        slots->push_back(arguments[position]);
  } else {
    size_t split = arguments.size() - std::min(body.numOutputs.value_or(0), arguments.size());
    while (!body.numOutputs && split > 0 && !frame.holdsValue(arguments[split - 1]))
      --split;
    while (!body.numOutputs && split + 1 < arguments.size() &&
           frame.looksReadable(arguments[split]))
      ++split;
    inputs.assign(arguments.begin(), arguments.begin() + split);
    outputs.assign(arguments.begin() + split, arguments.end());
  }

  AttrVector attrs;
  if (body.graph)
    attrs.push_back({"body", body.graph});
  // Only XNNPACK takes its arguments in memory order.
  for (auto [name, slots] :
       {std::pair("input_dim_orders", &inputs), {"output_dim_orders", &outputs}})
    if (Attribute orders = !body.outputPositions.empty() ? dimOrders(*slots) : Attribute())
      attrs.push_back({name, orders});
  attrs.append(body.facts);
  if (Attribute specs = readCompileSpecs(model, *delegate, status))
    attrs.push_back({"compile_specs", specs});

  Values operands;
  for (Slot slot : inputs)
    operands.push_back(frame.read(slot));
  Values results;
  for (Slot slot : outputs)
    results.push_back(frame.createValue(slot, true));
  const Operator &op =
      model.getOperator("executorch", body.isConvertible ? "delegate" : "opaque_delegate");
  Node &node = frame.graph().createNode(op, operands, results, attrs);
  node.name = backend.empty() ? "unnamed" : backend;
  node.meta = model.with({}, "delegate", node.name);
  for (auto [slot, value] : llvm::zip(outputs, results))
    frame.write(slot, value);
  // A result that the graph does not bind stays undefined, and must not pass for state or a view.
  if (!body.outputPositions.empty())
    for (auto [position, slot] : llvm::enumerate(arguments))
      if (int64_t(position) > body.outputPositions.front() && frame.isTensor(slot) &&
          !frame.holdsValue(slot))
        frame.write(slot, frame.createValue(slot, false));
  return &node;
}

void MethodReader::place(Node &node, uint32_t position) {
  node.index = position;
  const pte::FrameList *trace = flat::at(chain->stacktrace(), position);
  if (const pte::Frame *last =
          trace ? flat::at(trace->items(), flat::size(trace->items()) - 1L) : nullptr) {
    std::string source = format("{}:{}", status.text(last->filename()), last->lineno());
    node.meta = model.with(node.meta, "doc", model.save(source));
  }
}

void MethodReader::readInstruction(uint32_t position) {
  const pte::Instruction &instruction = at(position);
  Node *node = nullptr;
  if (const pte::KernelCall *kernel = instruction.instr_args_as_KernelCall()) {
    node = readKernel(*kernel);
  } else if (const pte::DelegateCall *call = instruction.instr_args_as_DelegateCall()) {
    node = readDelegate(*call);
  } else if (const pte::MoveCall *move = instruction.instr_args_as_MoveCall()) {
    frame.write(frame.slot(move->move_to()), frame.read(frame.slot(move->move_from())));
  } else if (!instruction.instr_args_as_FreeCall()) {
    status.fail("instruction {} is of no known kind", position);
  }
  if (node)
    place(*node, position);
}

Graph &MethodReader::createBody(StringRef role, uint32_t position) {
  return model.createGraph(
      model.save(format("{}.{}{}", method.name.take_front(64), role, position)), Graph::Kind::Body);
}

/// Returns the position after the conditional.
uint32_t MethodReader::readCond(uint32_t position, uint32_t end) {
  auto destination = [&](uint32_t jump) {
    int64_t target = jumpAt(jump)->destination_instruction();
    if (target <= jump || target > end)
      status.check(unsupported("the jump from instruction {} to {} is part of no branch or loop",
                               jump, target));
    return status.failed() ? end : uint32_t(target);
  };
  uint32_t middle = destination(position);
  uint32_t last = middle - 1;
  bool hasElse = last > position && jumpAt(last) &&
                 frame.isConstantFalse(frame.slot(jumpAt(last)->cond_value_index()));
  uint32_t after = hasElse ? destination(last) : middle;

  Value *condition = frame.read(frame.slot(jumpAt(position)->cond_value_index()));
  Graph *bodies[] = {&createBody("then", position), &createBody("else", position)};
  Frame::Changes changes[] = {
      frame.isolate(*bodies[0], [&] { readRange(position + 1, hasElse ? last : middle); }),
      frame.isolate(*bodies[1], [&] { readRange(middle, after); })};

  // A slot that one branch leaves without a value is local to the other.
  llvm::SmallSetVector<Slot, 4> merged;
  for (const Frame::Changes &branch : changes)
    for (Slot slot : llvm::make_first_range(branch))
      if (frame.holdsValue(slot) || (changes[0].contains(slot) && changes[1].contains(slot)))
        merged.insert(slot);
  for (auto [body, branch] : llvm::zip(bodies, changes)) {
    Values outputs;
    for (Slot slot : merged)
      outputs.push_back(branch.contains(slot) ? branch[slot] : frame.read(slot));
    body->setOutputs(outputs);
  }
  Values results;
  for (Slot slot : merged)
    results.push_back(frame.createValue(slot, false));
  Node &node = createStructure(frame.graph(), "cond", condition, results,
                               {{"then_branch", bodies[0]}, {"else_branch", bodies[1]}});
  bindCaptures(node);
  status.charge(node.captures().size());
  place(node, position);
  for (auto [slot, value] : llvm::zip(merged, results))
    frame.write(slot, value);
  return after;
}

/// The slots that one iteration leaves for the next.
Slots MethodReader::carriedSlots(uint32_t begin, uint32_t end) {
  llvm::SmallSetVector<Slot, 8> carried;
  llvm::DenseSet<Slot> written;
  llvm::DenseSet<Slot> readFirst;
  auto noteWrite = [&](Slot slot) {
    if (frame.holdsValue(slot) || readFirst.contains(slot))
      carried.insert(slot);
    written.insert(slot);
  };
  auto noteRead = [&](Slot slot) {
    if (!written.contains(slot))
      readFirst.insert(slot);
  };
  for (uint32_t position = begin; position < end && status.charge(1); ++position) {
    if (const pte::MoveCall *move = at(position).instr_args_as_MoveCall()) {
      noteRead(frame.slot(move->move_from()));
      noteWrite(frame.slot(move->move_to()));
    }
    const pte::KernelCall *call = at(position).instr_args_as_KernelCall();
    Kernel kernel = call ? splitCall(*call) : Kernel();
    for (Slot argument : kernel.arguments)
      llvm::for_each(frame.flatten(argument), noteRead);
    if (!kernel.isInPlace)
      llvm::for_each(kernel.results, noteWrite);
    else if (!written.contains(kernel.arguments[0]))
      carried.insert(frame.prepareUpdate(kernel.arguments[0], kernel.overwrites));
  }
  return carried.takeVector();
}

/// The body runs at least once, and again while the jump at \p last finds its condition false.
void MethodReader::readLoop(uint32_t begin, uint32_t last) {
  Slots carried = carriedSlots(begin, last);
  Values operands;
  for (Slot slot : carried)
    operands.push_back(frame.read(slot));
  Graph &body = createBody("loop", last);
  frame.isolate(body, [&] {
    for (Slot slot : carried)
      frame.write(slot, body.addInput(frame.createValue(slot, false)));
    readRange(begin, last);
    Values outputs = {frame.read(frame.slot(jumpAt(last)->cond_value_index()))};
    for (Slot slot : carried)
      outputs.push_back(frame.read(slot));
    body.setOutputs(outputs);
  });

  Values results;
  for (Slot slot : carried)
    results.push_back(frame.createValue(slot, false));
  Node &node = createStructure(frame.graph(), "loop", operands, results, {{"body", &body}});
  bindCaptures(node);
  status.charge(node.captures().size());
  place(node, last);
  for (auto [slot, value] : llvm::zip(carried, results))
    frame.write(slot, value);
}

void MethodReader::readRange(uint32_t begin, uint32_t end) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > limits::nesting)
    status.fail("branches and loops are nested more than {} deep", limits::nesting);
  for (uint32_t position = begin; position < end && status.charge(1);) {
    auto jumps = backJumps.find(position);
    if (jumps != backJumps.end() && !jumps->second.empty() && jumps->second.back() < end) {
      uint32_t last = jumps->second.pop_back_val();
      readLoop(position, last);
      position = last + 1;
    } else if (jumpAt(position)) {
      position = readCond(position, end);
    } else {
      readInstruction(position++);
    }
  }
}

void MethodReader::readChain(const pte::Chain &next) {
  chain = &next;
  uint32_t count = flat::size(chain->instructions());
  backJumps.clear();
  for (uint32_t position = 0; position < count && status.charge(1); ++position)
    if (const pte::JumpFalseCall *jump = jumpAt(position))
      if (auto target = uint32_t(jump->destination_instruction()); target <= position)
        backJumps[target].push_back(position);
  readRange(0, count);
}

void MethodReader::readInterface() {
  Ints arenas = status.ints(plan.non_const_buffer_sizes());
  if (arenas.size() > 1)
    method.meta = model.with(method.meta, "arenas", model.saveArray<int64_t>(arenas));
  for (auto [position, stored] : llvm::enumerate(frame.slots(plan.inputs())))
    if (!frame.flatten(stored).empty())
      frame.addInput(stored, model.save(format("input_{}", position)));
}

Error MethodReader::read() {
  readInterface();
  for (const pte::Chain *next : flat::items(plan.chains()))
    readChain(*next);
  Values outputs;
  for (Slot stored : frame.slots(plan.outputs()))
    for (Slot slot : frame.flatten(stored))
      outputs.push_back(frame.read(slot));
  frame.storeStates();
  for (auto [position, output] : llvm::enumerate(outputs))
    if (output->name.empty())
      output->name = model.save(format("output_{}", position));
  method.setOutputs(outputs);
  return status.takeError();
}

Error executorch::readMethod(Program &program, const pte::ExecutionPlan &plan) {
  StringRef name = flat::text(plan.name());
  if (Error error = program.budget.charge(name.size() + flat::size(plan.values()) +
                                          flat::size(plan.operators())))
    return error;
  Graph &method = program.model.createGraph(name, Graph::Kind::Entry);
  return MethodReader(program, plan, method).read();
}
