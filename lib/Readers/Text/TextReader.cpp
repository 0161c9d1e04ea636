// Parses the textual IR of docs/textual-ir.md.

#include "ExecuTorch/Arguments.h"
#include "Text/LiteralParser.h"

#include "modelgraph/Readers/Reader.h"
#include "modelgraph/Support/HashedName.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/SetVector.h"

using namespace mg;

namespace {

class Parser : public LiteralParser {
public:
  using LiteralParser::LiteralParser;

  void parseModel();

private:
  void parseGraph();
  void parseParameter(bool isCapture);
  void parseStatement();
  void parseDeclaration(Value *value);
  void parseNode(ArrayRef<Value *> results, TextPosition start);
  void parseTypeOf(Value *value);
  ArrayRef<Opset> parseOpsets();
  Attrs parseMeta() { return consumeWord("meta") ? parseDict() : Attrs(); }
  Value *parseUse();
  Values parseUses();
  Value *parseDefinition();

  struct Binding {
    Value *value = nullptr;
    bool isDefined = false;
  };
  Binding &parseBinding();

  llvm::SetVector<Graph *, std::vector<Graph *>> definedGraphs;
  Graph *graph = nullptr;
  llvm::DenseMap<std::pair<HashedName, uint64_t>, Binding> scope;
};

} // namespace

Parser::Binding &Parser::parseBinding() {
  TextPosition where = position();
  Symbol symbol = parseSymbol("%");
  Binding &binding = scope[{hashed(symbol.first), symbol.second}];
  if (!binding.value) {
    binding.value = graph->createValue(symbol.first);
    binding.value->position = where;
  }
  return binding;
}

Value *Parser::parseUse() { return consumeWord("none") ? nullptr : parseBinding().value; }

Values Parser::parseUses() {
  Values values;
  expect("(");
  list(")", [&] { values.push_back(parseUse()); });
  return values;
}

Value *Parser::parseDefinition() {
  TextPosition where = position();
  Binding &binding = parseBinding();
  if (std::exchange(binding.isDefined, true)) {
    failAt(where, format("%{0} is defined twice; a second value of that name is written %{0}#1",
                         binding.value->name));
    return graph->createValue();
  }
  binding.value->position = where;
  return binding.value;
}

ArrayRef<Opset> Parser::parseOpsets() {
  if (!consumeWord("opset"))
    return {};
  SmallVector<Opset> opsets;
  expect("(");
  list(")", [&] {
    StringRef domain = string();
    expect("=");
    opsets.push_back({domain, integer()});
    if (opsets.size() > limits::opsets)
      fail("more than {} operator sets are imported", limits::opsets);
  });
  return model.saveArray<Opset>(opsets);
}

void Parser::parseTypeOf(Value *value) {
  Type type = parseType();
  Attrs meta = parseMeta();
  if (!value)
    return;
  if (!type.isUnknown())
    value->declare(type);
  value->meta = meta;
}

void Parser::parseParameter(bool isCapture) {
  Value *value = parseDefinition();
  if (consume(":"))
    value->declare(parseType());
  value->meta = parseMeta();
  if (isCapture)
    graph->addCapture(value);
  else
    graph->addInput(value, consume("=") ? parseTensor() : nullptr);
}

void Parser::parseDeclaration(Value *value) {
  if (consumeWord("const")) {
    graph->addConstant(value, parseTensor());
  } else if (consumeWord("state")) {
    bool hasInitialValue = parseElementType(peekWord()).has_value();
    graph->addState(value, hasInitialValue ? parseTensor() : nullptr);
  } else {
    expectWord("undefined");
    graph->addUndefined(value);
  }
  if (consume(":"))
    parseTypeOf(value);
}

void Parser::parseNode(ArrayRef<Value *> results, TextPosition start) {
  StringRef dialect = name(/*allowDots=*/false);
  expect(".");
  const Operator &op = graph->getOperator(dialect, name());
  Values operands = parseUses();
  Values captures = consumeWord("captures") ? parseUses() : Values();
  AttrVector attrs;
  if (peek() == '{')
    parseDict(attrs);
  if (op.schema && !model.isOnnx())
    executorch::nameArguments(model, *op.schema, attrs);

  Node &node = graph->createNode(op, operands, results, attrs);
  node.position = start;
  node.effects = consumeWord("effects");
  if (consumeWord("name"))
    node.name = string();
  node.meta = parseMeta();
  if (!captures.empty())
    node.setCaptures(captures);
  if (!captures.empty() || model.isOnnx())
    node.forEachGraph([&](Graph &body) {
      if (body.kind == Graph::Kind::Body)
        body.owner = &node;
    });
  if (!consume(":"))
    return;
  for (auto [index, result] : llvm::enumerate(results)) {
    if (index != 0)
      expect(",");
    parseTypeOf(result);
  }
}

void Parser::parseStatement() {
  TextPosition start = position();
  Values results;
  if (peek() == '%' || peekWord() == "none") {
    do
      results.push_back(consumeWord("none") ? nullptr : parseDefinition());
    while (consume(","));
    expect("=");
  }
  if (results.size() == 1 && results[0] &&
      llvm::is_contained({"const", "state", "undefined"}, peekWord()))
    parseDeclaration(results[0]);
  else
    parseNode(results, start);
}

void Parser::parseGraph() {
  static constexpr StringLiteral keywords[] = {"graph", "body", "function", "delegate"};
  TextPosition start = position();
  const auto *keyword = llvm::find(keywords, peekWord());
  if (keyword == std::end(keywords))
    return failExpecting("graph, body, function, delegate or '}'");
  consume(*keyword);
  graph = &parseGraphName();
  if (!definedGraphs.insert(graph))
    return failAt(start, format("@{} is defined twice", graph->name));
  graph->kind = Graph::Kind(keyword - keywords);
  graph->position = start;
  if (graph->kind != Graph::Kind::Body)
    graph->owner = nullptr;
  scope = decltype(scope)();

  expect("(");
  list(")", [&] { parseParameter(/*isCapture=*/false); });
  if (consumeWord("captures")) {
    expect("(");
    list(")", [&] { parseParameter(/*isCapture=*/true); });
  }
  expect("->");
  Values outputs = parseUses();
  graph->opsets = parseOpsets();
  graph->meta = parseMeta();
  expect("{");
  while (!atEnd() && peek() != '}')
    parseStatement();
  expect("}");
  graph->setOutputs(outputs);
}

void Parser::parseModel() {
  expectWord("model");
  model.format = name();
  model.opsets = parseOpsets();
  model.meta = parseMeta();
  expect("{");
  while (!atEnd() && peek() != '}')
    parseGraph();
  expect("}");
  if (!atEnd())
    failExpecting("the end of the text");
  for (auto [symbol, named] : graphs)
    if (!definedGraphs.contains(named))
      failAt(named->position, format("no graph is called @{}", symbol.first));
  model.setGraphs(definedGraphs.takeVector());
}

static bool matches(const MappedFile &file) {
  // The comments of a test can be long, but a binary file need not be looked at for long.
  std::string prefix = textPrefix(file.bytes(), 64);
  StringRef start = StringRef(prefix).ltrim();
  if (!start.empty() && !start.starts_with("/") && !start.starts_with("m"))
    return false;
  prefix = textPrefix(file.bytes(), 1 << 20);
  Model scratch("");
  Scanner scanner(prefix, scratch);
  return scanner.consumeWord("model") && !scanner.peekWord().empty();
}

static Error readText(const MappedFile &file, const ReadOptions &, Model &model) {
  std::string storage;
  Expected<StringRef> text = decodeText(file.bytes(), storage);
  if (!text)
    return text.takeError();
  Parser parser(storage.empty() ? *text : model.save(*text), model);
  parser.parseModel();
  return parser.takeError();
}

namespace mg::formats {
extern const FileFormat textualIR = {matches, readText};
} // namespace mg::formats
