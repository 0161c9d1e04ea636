#include "Text/LiteralParser.h"

#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace mg;
using Kind = Attribute::Kind;

/// Counts one level of recursion. Past the limit the text ends, and so does the recursion.
class LiteralParser::Nested {
public:
  explicit Nested(LiteralParser &parser) : depth(parser.depth) {
    if (++depth > limits::nesting)
      parser.fail("this is nested more than {} deep", limits::nesting);
  }
  ~Nested() { --depth; }

private:
  unsigned &depth;
};

LiteralParser::Symbol LiteralParser::parseSymbol(StringRef sigil) {
  expect(sigil);
  if (llvm::isDigit(peek()))
    return {"", unsignedInteger()};
  StringRef text = name();
  return {text, consume("#") ? unsignedInteger() : 0};
}

Graph &LiteralParser::parseGraphName() {
  TextPosition where = position();
  Symbol symbol = parseSymbol("@");
  Graph *&graph = graphs[symbol];
  if (!graph) {
    graph = &model.createGraph(symbol.first, Graph::Kind::Body);
    graph->position = where;
  }
  return *graph;
}

ElementType LiteralParser::parseElement() {
  std::optional<ElementType> element = parseElementType(peek() == '?' ? "?" : peekWord());
  if (element)
    consume(toString(*element));
  else
    failExpecting("a type");
  return element.value_or(ElementType::Unknown);
}

Type LiteralParser::parseQuantization(Type stored) {
  Quantization quantization;
  expect("(");
  if (!consumeWord("scale")) {
    quantization.scale = model.realTensor(Type::scalar(ElementType::F32), toReal(number()));
    expect(",");
    quantization.zeroPoint = model.intTensor(Type::scalar(ElementType::I64), integer());
  } else {
    expect("=");
    quantization.scale = parseTensor();
    while (consume(",")) {
      StringRef key = name();
      expect("=");
      if (key == "zero_point")
        quantization.zeroPoint = parseTensor();
      else if (key == "axis" || key == "block_size")
        (key == "axis" ? quantization.axis : quantization.blockSize) = int32_t(integer());
      else
        fail("expected zero_point, axis or block_size, but found '{}'", key);
    }
  }
  expect(")");
  return model.quantizedType(stored, quantization);
}

Type LiteralParser::parseType() {
  Nested nested(*this);
  if (StringRef word = peekWord();
      llvm::is_contained({"seq", "optional", "sparse", "map", "opaque"}, word)) {
    consume(word);
    expect("<");
    Type type;
    if (word == "opaque") {
      type = model.opaqueType(string());
    } else if (word == "map") {
      ElementType key = parseElement();
      expect(",");
      type = model.mapType(key, parseType());
    } else {
      Type item = parseType();
      type = word == "seq"        ? model.sequenceType(item)
             : word == "optional" ? model.optionalType(item)
                                  : item.withElement(item.element()).asSparse();
    }
    expect(">");
    return type;
  }

  ElementType element = parseElement();
  if (element == ElementType::Unknown && peek() != '[')
    return {};
  expect("[");
  Type type = Type::unranked(element);
  if (consume("*")) {
    expect("]");
  } else {
    Shape dims;
    list("]", [&] {
      bool isNumber = llvm::isDigit(peek()) || peek() == '-';
      dims.push_back(consume("?") ? Dim() : isNumber ? Dim(integer()) : model.symbol(name()));
      if (dims.size() > limits::rank)
        fail("this shape has more than {} dimensions", limits::rank);
    });
    type = model.tensorType(element, dims);
  }
  return consumeWord("quant") ? parseQuantization(type) : type;
}

void LiteralParser::parseElement(ElementType element, uint8_t *array, uint64_t index) {
  if (bitWidth(element) == 0 || isComplex(element))
    return fail("{} data is written as bytes(\"...\")", element);
  StringRef spelling = number();
  uint64_t bits = 0;
  if (StringRef digits = spelling; digits.consume_front("0x") && !digits.getAsInteger(16, bits)) {
    storeBits(element, array, index, bits);
  } else if (element == ElementType::Bool && (spelling == "true" || spelling == "false")) {
    array[index] = spelling == "true";
  } else if (isFloat(element)) {
    // Rounding to f32 by way of f64 is wrong for a few shortest spellings.
    float single = 0;
    const char *end = std::from_chars(spelling.begin(), spelling.end(), single).ptr;
    bool isSingle = element == ElementType::F32 && single != 0 && end == spelling.end();
    storeReal(element, array, index, isSingle ? single : toReal(spelling));
  } else if (element == ElementType::U64 && !spelling.getAsInteger(10, bits)) {
    storeBits(element, array, index, bits);
  } else {
    int64_t value = toInteger(spelling);
    auto [least, greatest] = finiteRange(element);
    if (double(value) < least || double(value) > greatest)
      fail("{} does not fit in {}", value, element);
    storeInteger(element, array, index, value);
  }
}

Tensor *LiteralParser::parseElements(Type type) {
  ElementType element = type.element();
  if (element == ElementType::String) {
    std::vector<StringRef> strings;
    list("]", [&] { strings.push_back(string()); });
    return model.stringTensor(type, strings);
  }
  std::vector<uint8_t> bytes;
  uint64_t count = 0;
  list("]", [&] {
    bytes.resize(storageSize(element, ++count).value_or(0));
    parseElement(element, bytes.data(), count - 1);
  });
  return model.viewTensor(type, model.saveArray<uint8_t>(bytes));
}

Tensor *LiteralParser::parseSplat(Type type) {
  ElementType element = type.element();
  std::array<uint8_t, 8> item = {};
  parseElement(element, item.data(), 0);
  uint64_t bits = loadBits(element, item.data(), 0);
  return model.computedTensor(type, [=](MutableBytes bytes) {
    // Eight elements of any width fill whole bytes, which can then be doubled.
    int64_t count = type.numElements().valueOr(0);
    int64_t copied = count / 8 * 8;
    for (int64_t index = 0; index < count; index = index == 7 ? copied : index + 1)
      storeBits(element, bytes.data(), index, bits);
    for (size_t done = bitWidth(element), end = copied / 8 * done; done < end; done *= 2)
      std::memcpy(&bytes[done], bytes.data(), std::min(done, end - done));
    return Error::success();
  });
}

Tensor *LiteralParser::parseData(Type type) {
  if (consume("["))
    return parseElements(type);
  StringRef form = peekWord();
  if (!llvm::is_contained({"splat", "bytes", "sparse", "elided", "missing"}, form))
    failExpecting("tensor data: [...], splat, bytes, sparse, elided or missing");
  consume(form);
  expect("(");
  Tensor *tensor = nullptr;
  if (failed() || form == "missing") {
    tensor = model.missingTensor(type, string());
  } else if (form == "splat") {
    tensor = parseSplat(type);
  } else if (form == "bytes") {
    std::string bytes;
    if (StringRef hex = string(); hex.size() % 2 != 0 || !llvm::tryGetFromHex(hex, bytes))
      fail("expected two hexadecimal digits for each byte");
    tensor = model.viewTensor(type, asBytes(model.save(bytes)));
  } else if (form == "sparse") {
    const Tensor *values = parseTensor();
    expect(",");
    tensor = model.sparseTensor(type, values, parseTensor());
  } else {
    uint64_t size = unsignedInteger();
    expect(",");
    tensor = model.elidedTensor(type, size, unsignedInteger());
  }
  expect(")");
  return tensor;
}

const Tensor *LiteralParser::parseTensor() {
  Nested nested(*this);
  Tensor *tensor = parseData(parseType());
  if (consumeWord("with"))
    tensor->meta = parseDict();
  return tensor;
}

Attribute LiteralParser::parseList(bool isGeneric) {
  SmallVector<Attribute, 8> items;
  list("]", [&] { items.push_back(parseAttribute()); });
  auto allAre = [&](ArrayRef<Kind> kinds) {
    return !isGeneric && llvm::all_of(items, [&](const Attribute &item) {
      return llvm::is_contained(kinds, item.kind());
    });
  };
  if (allAre({Kind::Int}))
    return model.saveArray<int64_t>(llvm::map_to_vector(items, std::mem_fn(&Attribute::integer)));
  if (allAre({Kind::Int, Kind::Float}))
    return Attribute::ofFloats(
        model.saveArray<double>(llvm::map_to_vector(items, std::mem_fn(&Attribute::real))));
  return Attribute::ofList(model.saveArray<Attribute>(items));
}

Attribute LiteralParser::parseAttribute() {
  Nested nested(*this);
  switch (peek()) {
  case '"':
    return string();
  case '@':
    return &parseGraphName();
  case '{':
    return Attribute::ofDict(parseDict());
  default:
    break;
  }
  if (consume("["))
    return parseList(/*isGeneric=*/false);
  if (consume("$"))
    return Attribute::ofRef(name());

  StringRef word = peekWord();
  if (word.empty() || word == "inf" || word == "nan") {
    StringRef spelling = number();
    if (spelling.find_first_of(".eEn") == StringRef::npos)
      return toInteger(spelling);
    return toReal(spelling);
  }
  consume(word);
  if (word == "true" || word == "false")
    return word == "true";
  if (word == "none")
    return {};
  if (word == "const")
    return parseTensor();
  if (word == "type") {
    Type type = parseType();
    return model.clone(Attribute::ofType(&type));
  }
  if (word == "floats" && consume("[]"))
    return Attribute::ofFloats({});
  if (word == "list" && consume("["))
    return parseList(/*isGeneric=*/true);
  return Attribute::ofEnum(word == "enum" ? name() : word);
}

void LiteralParser::parseDict(AttrVector &entries) {
  expect("{");
  list("}", [&] {
    StringRef key = name();
    expect("=");
    Attribute value = parseAttribute();
    entries.push_back({key, value});
  });
}

Attrs LiteralParser::parseDict() {
  AttrVector entries;
  parseDict(entries);
  return model.saveArray<NamedAttr>(entries);
}
