#include "modelgraph/Writers/TextWriter.h"

#include "Text/LiteralPrinter.h"

#include "modelgraph/Support/NameSieve.h"

using namespace mg;

namespace {

class Printer {
public:
  Printer(raw_ostream &out, const TextOptions &options)
      : out(out), options(options), literals(out, options) {}

  Error printModel(const Model &model);
  void printNode(const Node &node);

private:
  void markUniqueNames(const Graph &graph);
  void printGraph(const Graph &graph);
  void printDeclaration(const Value &value);
  void printOpsets(ArrayRef<Opset> opsets);
  void printMeta(Attrs meta);
  void printUse(const Value *value);
  void printUses(ArrayRef<Value *> values);
  void printTyped(const Value &value, Type type);
  bool shows(Attrs meta) const { return !meta.empty() && !options.omitMeta; }
  Type typeOf(const Value &value) const {
    return options.inferredTypes ? value.type() : value.declaredType();
  }

  raw_ostream &out;
  const TextOptions &options;
  LiteralPrinter literals;
  NameTable valueNames;
  /// By the id of a value: for a whole model, and for the few values of a lone node.
  std::vector<uint32_t> occurrences;
  llvm::SmallDenseMap<uint32_t, uint32_t> fewOccurrences;
};

} // namespace

void Printer::printUse(const Value *value) {
  if (value)
    valueNames.print(out << '%', value->name,
                     occurrences.empty() ? fewOccurrences[value->id()] : occurrences[value->id()]);
  else
    out << "none";
}

void Printer::printUses(ArrayRef<Value *> values) {
  llvm::interleaveComma(values, out, [&](const Value *value) { printUse(value); });
}

void Printer::printMeta(Attrs meta) {
  if (!shows(meta))
    return;
  out << " meta ";
  literals.printDict(meta);
}

void Printer::printOpsets(ArrayRef<Opset> opsets) {
  if (opsets.empty())
    return;
  out << " opset(";
  llvm::interleaveComma(opsets, out, [&](const Opset &opset) {
    printQuoted(out, opset.domain);
    out << " = " << opset.version;
  });
  out << ')';
}

/// Prints " : type meta {...}", as far as there is anything to say.
void Printer::printTyped(const Value &value, Type type) {
  if (type.isUnknown() && !shows(value.meta))
    return;
  out << " : ";
  literals.printType(type);
  printMeta(value.meta);
}

void Printer::printDeclaration(const Value &value) {
  printUse(&value);
  out << " = ";
  if (value.kind() != Value::Kind::Constant)
    out << (value.kind() == Value::Kind::State ? "state" : "undefined");
  if (const Tensor *tensor = value.tensor()) {
    out << (value.kind() == Value::Kind::Constant ? "const " : " ");
    literals.printTensor(*tensor);
  }
  printTyped(value, value.declaredType());
}

void Printer::printNode(const Node &node) {
  printUses(node.results());
  if (!node.results().empty())
    out << " = ";
  printIdentifier(out, node.op().dialect, /*allowDots=*/false);
  printIdentifier(out << '.', node.op().name);
  out << '(';
  printUses(node.operands());
  out << ')';
  if (!node.captures().empty()) {
    out << " captures(";
    printUses(node.captures());
    out << ')';
  }
  if (!node.attrs().empty()) {
    out << ' ';
    literals.printDict(node.attrs());
  }
  if (node.effects)
    out << " effects";
  if (!options.omitMeta && !node.name.empty())
    printQuoted(out << " name ", node.name);
  printMeta(node.meta);

  bool hasTypes = llvm::any_of(node.results(), [&](const Value *result) {
    return result && (!typeOf(*result).isUnknown() || shows(result->meta));
  });
  if (!hasTypes)
    return;
  out << " : ";
  llvm::interleaveComma(node.results(), out, [&](const Value *result) {
    literals.printType(result ? typeOf(*result) : Type());
    if (result)
      printMeta(result->meta);
  });
}

void Printer::markUniqueNames(const Graph &graph) {
  NameSieve sieve(graph.numNodes() + graph.declarations().size());
  std::vector<std::pair<uint32_t, NameSieve::Slot>> slots;
  auto addAll = [&](ArrayRef<Value *> values, bool onlyUndefined = false) {
    for (const Value *value : values)
      if (value && (!onlyUndefined || value->kind() == Value::Kind::Undefined))
        slots.emplace_back(value->id(), sieve.add(value->name));
  };
  for (ArrayRef<Value *> values : {graph.inputs(), graph.captures(), graph.declarations()})
    addAll(values);
  for (const Node &node : graph.nodes()) {
    addAll(node.results());
    addAll(node.allOperands(), /*onlyUndefined=*/true);
  }
  addAll(graph.outputs(), /*onlyUndefined=*/true);
  for (auto [id, slot] : slots)
    occurrences[id] = sieve.mayRepeat(slot) ? 0 : 1;
}

void Printer::printGraph(const Graph &graph) {
  static constexpr StringLiteral keywords[] = {"graph", "body", "function", "delegate"};
  valueNames = {};
  markUniqueNames(graph);
  out << "  " << keywords[unsigned(graph.kind)] << ' ';
  literals.printGraphName(graph);

  auto printParameters = [&](ArrayRef<Value *> values) {
    llvm::interleaveComma(values, out, [&](const Value *value) {
      printUse(value);
      if (!typeOf(*value).isUnknown()) {
        out << ": ";
        literals.printType(typeOf(*value));
      }
      printMeta(value->meta);
      if (const Tensor *initial = value->initialValue()) {
        out << " = ";
        literals.printTensor(*initial);
      }
    });
  };
  out << '(';
  printParameters(graph.inputs());
  if (!graph.captures().empty()) {
    out << ") captures(";
    printParameters(graph.captures());
  }
  out << ") -> (";
  printUses(graph.outputs());
  out << ')';
  printOpsets(graph.opsets);
  printMeta(graph.meta);
  out << " {\n";
  for (const Value *value : graph.declarations()) {
    out << "    ";
    printDeclaration(*value);
    out << '\n';
  }
  for (const Node &node : graph.nodes()) {
    out << "    ";
    printNode(node);
    out << '\n';
  }
  out << "  }\n";
}

Error Printer::printModel(const Model &model) {
  occurrences.resize(model.numValueIds());
  printIdentifier(out << "model ", model.format);
  printOpsets(model.opsets);
  printMeta(model.meta);
  out << " {\n";
  for (const Graph *graph : model.graphs())
    printGraph(*graph);
  out << "}\n";
  return literals.takeError();
}

Error mg::writeText(const Model &model, raw_ostream &out, const TextOptions &options) {
  return Printer(out, options).printModel(model);
}

std::string mg::nodeToText(const Node &node) {
  std::string text;
  llvm::raw_string_ostream out(text);
  Printer(out, {.omitMeta = true}).printNode(node);
  return text;
}
