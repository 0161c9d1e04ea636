#include "Summary.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/Passes/Lint/Linter.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"

using namespace mg;

/// A DOT string with one line for each of \p lines that is not empty.
static std::string label(ArrayRef<std::string> lines) {
  constexpr size_t longestLine = 48;
  std::string text = "\"";
  for (StringRef line : lines) {
    if (line.empty())
      continue;
    std::string visible =
        (line.size() > longestLine ? "..." : "") + escaped(line.take_back(longestLine));
    text += text.size() > 1 ? "\\n" : "";
    // Graphviz also expands HTML entities.
    for (char c : visible)
      text += c == '&' ? "&amp;" : format("{}{}", c == '"' || c == '\\' ? "\\" : "", c);
  }
  return text + '"';
}

namespace {

class DotPrinter {
public:
  DotPrinter(Model &model, raw_ostream &out);
  void print();

private:
  void printBox(StringRef id, const void *object, std::vector<std::string> lines, StringRef style);
  void printNode(const Node &node);
  void printGraph(const Graph &graph);
  void printEdges(const Graph &graph);
  void printEdge(const Value *value, StringRef target);

  const Model &model;
  raw_ostream &out;
  Findings findings;
  llvm::DenseMap<const void *, SmallVector<const Diagnostic *, 1>> marks;
  unsigned numClusters = 0;
};

} // namespace

DotPrinter::DotPrinter(Model &model, raw_ostream &out)
    : model(model), out(out), findings(lintModel(model)) {
  for (const auto &[rule, site, diagnostic] : findings) {
    if (diagnostic.severity == Severity::Note)
      continue;
    // A constant is drawn as a line in the boxes of its readers.
    const Node *node = site.node;
    if (!node && site.value && site.value->kind() == Value::Kind::Constant && site.value->hasUses())
      node = &site.value->uses().begin()->user();
    marks[node && !node->isSink() ? static_cast<const void *>(node) : site.value].push_back(
        &diagnostic);
  }
}

void DotPrinter::printBox(StringRef id, const void *object, std::vector<std::string> lines,
                          StringRef style) {
  Severity worst = Severity::Note;
  for (const Diagnostic *diagnostic : marks.lookup(object)) {
    lines.push_back(format("{}: {}", diagnostic->severity, diagnostic->rule));
    worst = std::max(worst, diagnostic->severity);
  }
  static constexpr StringLiteral colors[] = {
      "", R"(, color="#b45309", fillcolor="#fef3c7", penwidth=2)",
      R"(, color="#b91c1c", fillcolor="#fee2e2", penwidth=2)"};
  out << format("    {} [label={}{}{}];\n", id, label(lines), style, colors[unsigned(worst)]);
}

void DotPrinter::printNode(const Node &node) {
  std::vector<std::string> lines = {displayName(node), node.name.str()};
  for (const Value *operand : node.operands())
    if (operand && operand->kind() == Value::Kind::Constant && operand->rank() > 0 &&
        lines.size() < 6)
      lines.push_back(toString(operand->type()));
  printBox(format("n{}", node.id()), &node, lines, "");
}

void DotPrinter::printGraph(const Graph &graph) {
  constexpr StringLiteral port = R"(, shape=ellipse, fillcolor="#e5e7eb")";
  constexpr StringRef delegated =
      R"(style="rounded,filled"; color="#1d4ed8"; fillcolor="#dbeafe";)";
  bool isCluster = &graph != model.mainGraph();
  if (isCluster)
    out << format("  subgraph cluster{} {{\n    label={}; {}\n", numClusters++,
                  label({graph.name.str()}),
                  graph.kind == Graph::Kind::Delegate ? delegated : StringRef("style=rounded;"));
  for (const Value *value : llvm::concat<Value *const>(graph.inputs(), graph.declarations()))
    if (value->kind() != Value::Kind::Constant
            ? value->hasUses() || value->kind() == Value::Kind::Input
            : marks.contains(value) || value->isGraphOutput())
      printBox(format("v{}", value->id()), value,
               {value->name.empty() ? toString(value->type()) : value->name.str()}, port);
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    if (output)
      printBox(format("n{}_{}", graph.sink().id(), index),
               output->definingNode() ? output : static_cast<const void *>(&graph),
               {output->name.empty() ? format("output {}", index) : output->name.str()}, port);

  // A node that only calls a decoded delegate stays outside, beside the cluster of that graph.
  llvm::MapVector<StringRef, std::vector<const Node *>> byBackend;
  for (const Node &node : graph.nodes()) {
    StringRef backend = runsGraphs(node) ? "" : node.meta.get("delegate").text();
    byBackend[backend].push_back(&node);
  }
  for (auto &[backend, nodes] : byBackend) {
    if (!backend.empty())
      out << format("    subgraph cluster{} {{ label={}; {}\n", numClusters++,
                    label({backend.str()}), delegated);
    for (const Node *node : nodes)
      printNode(*node);
    if (!backend.empty())
      out << "    }\n";
  }
  if (isCluster)
    out << "  }\n";
}

void DotPrinter::printEdge(const Value *value, StringRef target) {
  value = resolveCapture(value);
  if (!value)
    return;
  const Node *definer = value->definingNode();
  out << format("  {}{} -> {} [label={}];\n", definer ? 'n' : 'v',
                definer ? definer->id() : value->id(), target,
                label({value->type().isUnknown() ? "" : " " + toString(value->type())}));
}

void DotPrinter::printEdges(const Graph &graph) {
  for (const Node &node : graph.nodes()) {
    for (const Value *operand : node.operands())
      if (operand && (operand->definingNode() || !operand->constant()))
        printEdge(operand, format("n{}", node.id()));
    node.forEachGraph([&](Graph &body) {
      if (!body.inputs().empty())
        out << format("  n{} -> v{} [style=dashed];\n", node.id(), body.inputs().front()->id());
      else if (!body.nodes().empty())
        out << format("  n{} -> n{} [style=dashed];\n", node.id(), body.nodes().front().id());
    });
  }
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    printEdge(output, format("n{}_{}", graph.sink().id(), index));
}

void DotPrinter::print() {
  out << R"(digraph model {
  graph [fontname=Helvetica, fontsize=11, ranksep=0.25];
  node [fontname=Helvetica, fontsize=10, shape=box, style="rounded,filled", fillcolor=white];
  edge [fontname=Helvetica, fontsize=9, color="#6b7280"];
)";
  for (const Graph *graph : model.graphs())
    printGraph(*graph);
  for (const Graph *graph : model.graphs())
    printEdges(*graph);
  out << "}\n";
}

void tool::printDot(Model &model, raw_ostream &out) { DotPrinter(model, out).print(); }
