// Functions, which are inferred anew for each call.

#include "Inference.h"
#include "TypeChecks.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mg;

/// Checks what a call gives for the reference \p name, which may be nothing.
static void checkReference(StringRef name, Attribute given, const AttrSchema &known,
                           FaultSink &sink) {
  bool isEmptyList = given.kind() == Attribute::Kind::Ints && given.ints().empty();
  if (!given && known.required)
    sink.fail(Fault::Attribute, "the required attribute '{}' refers to '{}', which is not given",
              known.name, name);
  else if (given && given.kind() != known.kind && known.kind != Attribute::Kind::None &&
           !isEmptyList)
    sink.fail(Fault::Attribute, "attribute '{}' must be {}, but refers to '{}', which is {}",
              known.name, known.kind, name, given.kind());
}

/// A call may leave out only those operands that the function's nodes can do without.
void Inference::checkOmittedOperands(const Node &node, FaultSink &sink) const {
  if (!call->node || !node.schema() || call->omitted.empty())
    return;
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (const PortSchema *port = OpSchema::portAt(node.schema()->operands, index);
        port && port->count == PortSchema::Count::One && call->omitted.contains(operand))
      sink.fail(Fault::Arity, "{} requires {}, which is not given", displayName(node),
                describe(*operand));
}

/// False if a reference has no one value, or one of the wrong kind.
bool Inference::resolveAttributes(const Node &node, AttrVector &resolved, FaultSink &sink) const {
  bool isResolved = true;
  for (NamedAttr attr : node.attrs()) {
    if (attr.value.kind() == Attribute::Kind::Ref) {
      StringRef name = attr.value.text();
      attr.value = call->attrs.get(name);
      if (!attr.value)
        attr.value = call->function->meta.get("attributes").dict().get(name);
      const AttrSchema *known = node.schema() ? node.schema()->findAttribute(attr.name) : nullptr;
      if (known)
        checkReference(name, attr.value, *known, sink);
      isResolved &= call->node && !sink.failed();
    }
    if (attr.value)
      resolved.push_back(attr);
  }
  return isResolved;
}

/// An input takes data for a mere default, so its elements are set too.
static void pass(const Value &argument, Value &input) {
  input.copyFactsFrom(argument);
  input.setTensor(knownData(argument));
  if (std::optional<Shape> elements = argument.contents())
    input.setContents(*elements);
}

void Inference::inferCall(Node &node, Attrs attrs, Graph &function, FaultSink &sink) {
  if (node.operands().size() > function.inputs().size())
    return sink.fail(Fault::Arity, "{} is given {}, but takes at most {}", displayName(node),
                     plural(node.operands().size(), "operand"), function.inputs().size());
  if (node.results().size() > function.outputs().size())
    return sink.fail(Fault::Arity, "{} has {}, but the function gives only {}", displayName(node),
                     plural(node.results().size(), "result"), function.outputs().size());
  if (depth == Depth::Shallow || (call && !call->node) || function.kind != Graph::Kind::Function ||
      !canEnter(function))
    return;

  Call frame{&function, &node, attrs};
  Function &summary = functions[&function];
  summary.arguments.resize(function.inputs().size());
  for (auto [index, input, common] : llvm::enumerate(function.inputs(), summary.arguments)) {
    if (const Value *operand = node.operand(index)) {
      pass(*operand, *input);
    } else {
      input->clearFacts();
      frame.omitted.insert(input);
    }
    bool isComparable = !common.isUnknown() && !input->type().isUnknown() &&
                        !elementsConflict(common, input->type());
    common = summary.numCalls == 0 ? input->type()
             : isComparable        ? joinTypes(model, common, input->type())
                                   : Type();
  }
  ++summary.numCalls;

  llvm::SaveAndRestore<const Call *> enter(call, &frame);
  inferNodes(function);
  for (auto [result, output] : llvm::zip(node.results(), function.outputs()))
    if (result && output)
      result->copyFactsFrom(*output);
}

/// Leaves in a function's body only what holds for every call, in place of the facts of the last.
void Inference::settle(Graph &function) {
  Function summary = functions.lookup(&function);
  if (summary.numCalls == 1)
    return;
  summary.arguments.resize(function.inputs().size());
  for (auto [input, type] : llvm::zip(function.inputs(), summary.arguments)) {
    input->clearFacts();
    input->setType(nameExtents(*input, type));
  }
  Call frame{&function};
  llvm::SaveAndRestore<const Call *> enter(call, &frame);
  inferNodes(function);
}
