#include "Mutator.h"

#include "modelgraph/IR/Schema.h"
#include "modelgraph/Support/Bytes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <random>

using namespace mg;

static constexpr int64_t edges[] = {0,         0,         1,
                                    1,         -1,        -1,
                                    2,         -2,        3,
                                    4,         5,         -5,
                                    63,        65,        255,
                                    1000,      65536,     1 << 20,
                                    1 << 30,   INT32_MAX, INT32_MAX,
                                    INT32_MIN, 1LL << 32, 1LL << 40,
                                    1LL << 62, INT64_MAX, INT64_MAX - 1,
                                    INT64_MIN};

static bool isWordPart(char c) { return llvm::isAlnum(c) || StringRef("_.%@#-").contains(c); }
static bool isNumber(StringRef token) {
  token.consume_front("-");
  return !token.empty() && llvm::isDigit(token[0]);
}
static bool isElement(StringRef token) { return parseElementType(token).has_value(); }
static bool opens(StringRef token) { return token == "[" || token == "(" || token == "{"; }
static bool closes(StringRef token) { return token == "]" || token == ")" || token == "}"; }

namespace {

class Mutator {
public:
  Mutator(StringRef original, uint64_t seed) : data(original), random(seed) {}
  std::string run() &&;

private:
  // The distributions of the standard library differ from one implementation to the next.
  size_t below(size_t bound) { return random() % bound; }
  template <typename Items> auto pick(const Items &items) { return items[below(std::size(items))]; }
  StringRef oneOf(ArrayRef<StringRef> items) { return pick(items); }
  int64_t nearOrEdge(int64_t value) {
    return below(4) == 0 ? int64_t(uint64_t(value) + below(5) - 2) : pick(edges);
  }

  void changeBytes();
  template <typename Integer> void changeInteger();

  void changeText();
  void tokenize();
  /// The position of a token, if any is of the kind.
  std::optional<size_t> pickToken(function_ref<bool(StringRef)> isWanted);
  StringRef span(size_t first, size_t last) const {
    return {tokens[first].data(), size_t(tokens[last].end() - tokens[first].data())};
  }
  void replace(StringRef part, const std::string &text) {
    data.replace(part.data() - data.data(), part.size(), text);
  }
  void changeToken(function_ref<bool(StringRef)> isWanted, function_ref<std::string(StringRef)> to);
  std::string otherNumber(StringRef number);
  std::string otherOperator(StringRef name);
  std::string otherToken(function_ref<bool(StringRef)> isWanted);
  void changeList();
  void changeLine();
  void makeConstantAnInput();

  std::string data;
  std::mt19937_64 random;
  std::vector<StringRef> tokens;
};

} // namespace

template <typename Integer> void Mutator::changeInteger() {
  if (data.size() < sizeof(Integer))
    return;
  auto *bytes = reinterpret_cast<uint8_t *>(data.data());
  // Sizes, offsets and options are small numbers, which weights seldom are.
  size_t index = 0;
  int64_t value = INT64_MAX;
  for (int tries = 0; tries < 8 && (value < -1 || value > 4096); ++tries) {
    index = below(data.size() / sizeof(Integer));
    value = loadAt<Integer>(bytes, index); // NOLINT(bugprone-signed-char-misuse)
  }
  storeAt(bytes, index, Integer(nearOrEdge(value)));
}

void Mutator::changeBytes() {
  size_t at = below(data.size());
  size_t kind = below(32);
  if (kind == 0)
    data.resize(at);
  else if (kind == 1)
    data.erase(at, 1 + below(8));
  else if (std::string piece = data.substr(below(data.size()), 1 + below(16)); kind < 4)
    data.replace(at, piece.size(), piece);
  else if (kind < 9)
    data[at] = char(data[at] ^ 1 << below(8));
  else if (kind < 16)
    changeInteger<int8_t>();
  else if (kind < 18)
    changeInteger<int16_t>();
  else if (kind < 29)
    changeInteger<int32_t>();
  else
    changeInteger<int64_t>();
}

void Mutator::tokenize() {
  tokens.clear();
  for (StringRef rest = StringRef(data).ltrim(); !rest.empty(); rest = rest.ltrim()) {
    size_t length = rest[0] == '"' ? rest.find('"', 1) + 1 : rest.take_while(isWordPart).size();
    tokens.push_back(rest.take_front(std::max<size_t>(length, 1)));
    rest = rest.drop_front(tokens.back().size());
  }
}

std::optional<size_t> Mutator::pickToken(function_ref<bool(StringRef)> isWanted) {
  std::vector<size_t> wanted;
  for (size_t index = 0; index < tokens.size(); ++index)
    if (isWanted(tokens[index]))
      wanted.push_back(index);
  return wanted.empty() ? std::nullopt : std::optional(pick(wanted));
}

void Mutator::changeToken(function_ref<bool(StringRef)> isWanted,
                          function_ref<std::string(StringRef)> to) {
  std::optional<size_t> index = pickToken(isWanted);
  if (!index)
    return;
  StringRef old = tokens[*index];
  std::string text = to(old);
  // Changing an extent or a type everywhere keeps operands fitting each other.
  bool isEverywhere = (isNumber(old) || isElement(old)) && below(3) == 0;
  std::vector<StringRef> places;
  llvm::copy_if(tokens, std::back_inserter(places), [&](StringRef token) {
    return isEverywhere ? token == old : token.data() == old.data();
  });
  std::string changed;
  const char *copied = data.data();
  for (StringRef place : places)
    changed.append(std::exchange(copied, place.end()), place.begin()).append(text);
  data = changed.append(copied, StringRef(data).end());
}

std::string Mutator::otherNumber(StringRef number) {
  if (int64_t value = 0; !number.getAsInteger(10, value))
    return below(12) == 0 ? oneOf({"?", "N"}).str() : std::to_string(nearOrEdge(value));
  return oneOf({"0.0", "-1.0", "0.5", "nan", "inf", "-inf", "3e38", "1e-44", "1e9", "1e19"}).str();
}

std::string Mutator::otherOperator(StringRef name) {
  const Dialect *dialect = findDialect(name.split('.').first);
  if (const Dialect *base = findDialect(dialect->extends); base && below(8) != 0)
    return format("{}.{}", dialect->name, pick(base->operators).name);
  return dialect->operators.empty() ? name.str()
                                    : format("{}.{}", dialect->name, pick(dialect->operators).name);
}

std::string Mutator::otherToken(function_ref<bool(StringRef)> isWanted) {
  return tokens[pickToken(isWanted).value_or(0)].str();
}

/// Drops, repeats or replaces dimensions, elements, operands and attributes.
void Mutator::changeList() {
  std::optional<size_t> open = pickToken(opens);
  if (!open)
    return;
  std::vector<std::string> items;
  size_t start = *open + 1;
  size_t end = start;
  for (int depth = 0; end < tokens.size() && depth >= 0; ++end) {
    depth += int(opens(tokens[end])) - int(closes(tokens[end]));
    if (depth >= 0 && (depth != 0 || tokens[end] != ","))
      continue;
    if (end > start)
      items.push_back(span(start, end - 1).str());
    start = end + 1;
  }
  if (end < *open + 2)
    return;
  size_t kind = below(10);
  if (items.empty())
    items = {"1"};
  else if (auto item = items.begin() + ptrdiff_t(below(items.size())); kind < 3)
    items.erase(item);
  else if (kind < 6)
    items.insert(item, pick(items));
  else if (kind == 6)
    std::swap(*item, items.front());
  else if (kind == 7)
    items.resize(below(items.size()));
  else if (kind == 8)
    items.resize(item->size() < 16 && below(4) == 0 ? 64 : 1, std::string(*item));
  else if (tokens[*open] == "[")
    items = {"*"};
  replace(span(*open, end - 1),
          tokens[*open].str() + llvm::join(items, ", ") + tokens[end - 1].str());
}

void Mutator::changeLine() {
  SmallVector<StringRef> lines;
  StringRef(data).split(lines, '\n');
  StringRef line = pick(lines);
  replace(line, below(2) == 0 ? "" : format("{}\n{}", line, pick(lines)));
}

void Mutator::makeConstantAnInput() {
  std::optional<size_t> index = pickToken([](StringRef token) { return token == "const"; });
  size_t parameters = data.find('(', data.find("graph @"));
  if (!index || *index < 2 || parameters >= size_t(tokens[*index - 2].data() - data.data()))
    return;
  StringRef name = tokens[*index - 2];
  StringRef line = StringRef(data).substr(name.data() - data.data()).split('\n').first;
  std::string parameter = format("{}: {}], ", name, line.split("const").second.split(']').first);
  replace(line, "");
  data.insert(parameters + 1, parameter);
}

void Mutator::changeText() {
  tokenize();
  auto isValue = [](StringRef token) { return token.starts_with("%"); };
  auto isGraph = [](StringRef token) { return token.starts_with("@"); };
  auto isFlag = [](StringRef token) { return token == "true" || token == "false"; };
  auto isWord = [](StringRef token) { return llvm::isAlpha(token[0]) || token[0] == '"'; };
  auto isOperator = [](StringRef token) {
    return token.contains('.') && findDialect(token.split('.').first);
  };
  size_t kind = below(40);
  if (kind < 16)
    changeToken(isNumber, [&](StringRef old) { return otherNumber(old); });
  else if (kind < 25)
    changeList();
  else if (kind < 29)
    changeToken(isElement, [&](StringRef) {
      return toString(ElementType(below(size_t(ElementType::Variant) + 1))).str();
    });
  else if (kind < 32)
    changeToken(isValue, [&](StringRef) { return below(3) == 0 ? "none" : otherToken(isValue); });
  else if (kind < 34)
    makeConstantAnInput();
  else if (kind == 34)
    changeToken(isFlag, [](StringRef old) { return old == "true" ? "false" : "true"; });
  else if (kind == 35)
    changeToken(isOperator, [&](StringRef old) { return otherOperator(old); });
  else if (kind == 36)
    changeToken(isGraph, [&](StringRef) { return otherToken(isGraph); });
  else if (kind == 37)
    changeToken(isWord, [&](StringRef) { return otherToken(isWord); });
  else if (kind == 38)
    changeLine();
  else
    changeBytes();
}

std::string Mutator::run() && {
  const llvm::UTF8 *start = asBytes(data).begin();
  bool isText = !StringRef(data).contains('\0') && !StringRef(data).starts_with("\b") &&
                llvm::isLegalUTF8String(&start, asBytes(data).end());
  std::string original = data;
  for (int count = 0; count < 16 && !data.empty() && (data == original || below(2) == 0); ++count)
    isText ? changeText() : changeBytes();
  return std::move(data);
}

std::string fuzz::mutate(StringRef original, uint64_t seed) {
  return Mutator(original, seed).run();
}
