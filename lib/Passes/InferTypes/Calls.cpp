// Functions, which are inferred anew for each call.

#include "Inference.h"
#include "TypeChecks.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mg;

/// False if a reference has no one value, or one of the wrong kind.
bool Inference::resolveAttributes(const Node &node, AttrVector &resolved) const {
  bool isResolved = true;
  for (NamedAttr attr : node.attrs()) {
    if (attr.value.kind() == Attribute::Kind::Ref) {
      StringRef name = attr.value.text();
      attr.value = call->attrs.get(name);
      if (!attr.value)
        attr.value = call->function->meta.get("attributes").dict().get(name);
      const AttrSchema *known = node.schema() ? node.schema()->findAttribute(attr.name) : nullptr;
      bool fits = !known || (attr.value ? attr.value.kind() == known->kind : !known->required);
      isResolved &= call->node && fits;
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

  Function &summary = functions[&function];
  summary.arguments.resize(function.inputs().size());
  for (auto [index, input, common] : llvm::enumerate(function.inputs(), summary.arguments)) {
    if (const Value *operand = node.operand(index))
      pass(*operand, *input);
    else
      input->clearFacts();
    bool isComparable = !common.isUnknown() && !input->type().isUnknown() &&
                        !elementsConflict(common, input->type());
    common = summary.numCalls == 0 ? input->type()
             : isComparable        ? joinTypes(model, common, input->type())
                                   : Type();
  }
  ++summary.numCalls;

  Call frame{&function, &node, attrs};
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
