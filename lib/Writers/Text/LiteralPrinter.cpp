#include "Text/LiteralPrinter.h"

#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

#include <charconv>
#include <cmath>

using namespace mg;

/// Integers are printed as far as shape inference follows them, and floats only in short lists.
static uint64_t printedElements(ElementType element) {
  return isFloat(element) || bitWidth(element) <= 16 ? 16 : limits::propagatedElements;
}

void mg::printQuoted(raw_ostream &out, StringRef text) {
  writeEscaped(out << '"', text, "\"\\");
  out << '"';
}

void mg::printIdentifier(raw_ostream &out, StringRef text, bool allowDots) {
  auto continues = [&](char c) { return llvm::isAlnum(c) || c == '_' || (allowDots && c == '.'); };
  if (!text.empty() && (llvm::isAlpha(text[0]) || text[0] == '_') && llvm::all_of(text, continues))
    out << text;
  else
    printQuoted(out, text);
}

void NameTable::print(raw_ostream &out, StringRef name, uint32_t &occurrence) {
  if (occurrence == 0)
    occurrence = ++counts[hashed(name)];
  if (name.empty()) {
    out << occurrence - 1;
    return;
  }
  printIdentifier(out, name);
  if (occurrence > 1)
    out << '#' << occurrence - 1;
}

/// The shortest text that reads back as the same number, and never as an integer.
static void printFloat(raw_ostream &out, double value, bool single) {
  char buffer[32];
  char *end = single ? std::to_chars(buffer, std::end(buffer), float(value)).ptr
                     : std::to_chars(buffer, std::end(buffer), value).ptr;
  StringRef text(buffer, end - buffer);
  out << text;
  if (text.find_first_of(".en") == StringRef::npos)
    out << ".0";
}

void LiteralPrinter::printQuantization(const Quantization &quantization) {
  const Tensor *zeroPoint = quantization.zeroPoint;
  auto scales = quantization.scale->toReals(1);
  std::optional<Ints> zeroPoints = zeroPoint ? zeroPoint->toInts(1) : Ints{0};
  out << " quant(";
  if (quantization.isPerTensor() && scales && zeroPoints && zeroPoints->size() == 1 &&
      (!zeroPoint || isInteger(zeroPoint->element()))) {
    printFloat(out, scales->front(), /*single=*/true);
    out << ", " << zeroPoints->front() << ')';
    return;
  }
  out << "scale = ";
  printTensor(*quantization.scale);
  if (zeroPoint) {
    out << ", zero_point = ";
    printTensor(*zeroPoint);
  }
  out << ", axis = " << quantization.axis;
  if (quantization.blockSize != 0)
    out << ", block_size = " << quantization.blockSize;
  out << ')';
}

void LiteralPrinter::printType(Type type) {
  switch (type.kind()) {
  case Type::Kind::Unknown:
    out << '?';
    return;
  case Type::Kind::Tensor:
    out << toString(type.element()) << (type.hasRank() ? "[" : "[*");
    llvm::interleave(
        type.dims(), out,
        [&](Dim dim) {
          if (dim.isStatic())
            out << dim.valueOr(0);
          else if (dim.isUnknown())
            out << '?';
          else
            printIdentifier(out, toString(dim));
        },
        ",");
    out << ']';
    if (const Quantization *quantization = type.quantization())
      printQuantization(*quantization);
    return;
  case Type::Kind::SparseTensor:
    out << "sparse<";
    printType(type.withElement(type.element()));
    break;
  case Type::Kind::Sequence:
  case Type::Kind::Optional:
    out << (type.kind() == Type::Kind::Sequence ? "seq<" : "optional<");
    printType(type.contained());
    break;
  case Type::Kind::Map:
    out << "map<" << toString(type.element()) << ", ";
    printType(type.contained());
    break;
  case Type::Kind::Opaque:
    printQuoted(out << "opaque<", type.opaqueName());
    break;
  }
  out << '>';
}

void LiteralPrinter::printElided(uint64_t size, uint64_t digest) {
  out << "elided(" << size << ", " << llvm::format_hex(digest, 18) << ')';
}

void LiteralPrinter::printElement(ElementType element, Bytes bytes, uint64_t index) {
  uint64_t bits = loadBits(element, bytes.data(), index);
  if (element == ElementType::Bool && bits <= 1) {
    out << (bits != 0 ? "true" : "false");
  } else if (isSignedInteger(element)) {
    out << loadInteger(element, bytes.data(), index);
  } else if (isUnsignedInteger(element)) {
    out << bits;
  } else {
    // Whatever a number would not bring back, such as the payload of a NaN, is given as bits.
    double value = loadReal(element, bytes.data(), index);
    uint8_t plainNaN[8] = {};
    if (std::isnan(value))
      storeReal(element, plainNaN, 0, NAN);
    if (element == ElementType::Bool ||
        (std::isnan(value) && bits != loadBits(element, plainNaN, 0)))
      out << llvm::format_hex(bits, 0);
    else
      printFloat(out, std::isnan(value) ? NAN : value, element != ElementType::F64);
  }
}

void LiteralPrinter::printBytes(const Tensor &tensor, Bytes bytes) {
  ElementType element = tensor.element();
  uint64_t count = tensor.numElements();
  unsigned bits = bitWidth(element);
  bool hasElements = tensor.byteSize() == bytes.size() &&
                     (isInteger(element) || isFloat(element) || element == ElementType::Bool);
  if (hasElements && count > 4 && bits % 8 == 0 &&
      asText(bytes.drop_front(bits / 8)) == asText(bytes.drop_back(bits / 8))) {
    out << "splat(";
    printElement(element, bytes, 0);
    out << ')';
  } else if (hasElements && (options.fullWeights || count <= printedElements(element))) {
    out << '[';
    for (uint64_t index = 0; index < count; ++index) {
      out << (index == 0 ? "" : ", ");
      printElement(element, bytes, index);
    }
    out << ']';
  } else if (options.fullWeights || bytes.size() <= 32) {
    out << "bytes(\"" << llvm::toHex(bytes) << "\")";
  } else {
    printElided(bytes.size(), llvm::xxh3_64bits(bytes));
  }
}

void LiteralPrinter::printStrings(ArrayRef<StringRef> strings) {
  if (!options.fullWeights && strings.size() > printedElements(ElementType::String)) {
    std::string joined = llvm::join(strings, StringRef("\0", 1));
    printElided(joined.size(), llvm::xxh3_64bits(joined));
    return;
  }
  out << '[';
  llvm::interleaveComma(strings, out, [&](StringRef text) { printQuoted(out, text); });
  out << ']';
}

void LiteralPrinter::printData(const Tensor &tensor) {
  ElementType element = tensor.element();
  if (options.omitWeights && (isFloat(element) || isBlock(element) || tensor.type().quantization()))
    return printElided(tensor.byteSize().value_or(0), 0);
  switch (tensor.storage()) {
  case Tensor::Storage::View:
    return printBytes(tensor, tensor.view());
  case Tensor::Storage::Strings:
    return printStrings(tensor.strings());
  case Tensor::Storage::Elided:
    return printElided(tensor.elidedSize(), tensor.elidedDigest());
  case Tensor::Storage::Sparse:
    out << "sparse(";
    printTensor(*tensor.sparseValues());
    out << ", ";
    printTensor(*tensor.sparseIndices());
    break;
  case Tensor::Storage::Missing:
    printQuoted(out << "missing(", tensor.missingReason());
    break;
  case Tensor::Storage::Computed:
    Expected<TensorData> data = tensor.load();
    if (data)
      return printBytes(tensor, data->bytes());
    std::string reason = llvm::toString(data.takeError());
    printQuoted(out << "missing(", reason);
    if (options.fullWeights)
      status.check(invalid("{}", reason));
    break;
  }
  out << ')';
}

void LiteralPrinter::printTensor(const Tensor &tensor) {
  printType(tensor.type());
  out << ' ';
  printData(tensor);
  if (!tensor.meta.empty() && !options.omitMeta) {
    out << " with ";
    printDict(tensor.meta);
  }
}

static bool isKeyword(StringRef word) {
  return llvm::is_contained(
      {"true", "false", "none", "inf", "nan", "const", "type", "enum", "floats", "list"}, word);
}

void LiteralPrinter::printAttribute(const Attribute &attribute) {
  auto printList = [&](auto items, StringRef kindIfEmpty, auto printItem) {
    out << (items.empty() ? kindIfEmpty : "") << '[';
    llvm::interleaveComma(items, out, printItem);
    out << ']';
  };
  auto printReal = [&](double value) { printFloat(out, value, attribute.isSinglePrecision()); };
  switch (attribute.kind()) {
  case Attribute::Kind::None:
    out << "none";
    return;
  case Attribute::Kind::Bool:
    out << (attribute.integer() ? "true" : "false");
    return;
  case Attribute::Kind::Int:
    out << attribute.integer();
    return;
  case Attribute::Kind::Float:
    return printReal(attribute.real());
  case Attribute::Kind::String:
    return printQuoted(out, attribute.text());
  case Attribute::Kind::Enum: {
    std::string spelling;
    llvm::raw_string_ostream stream(spelling);
    printIdentifier(stream, attribute.text());
    out << (spelling[0] == '"' || isKeyword(spelling) ? "enum " : "") << spelling;
    return;
  }
  case Attribute::Kind::Ints:
    return printList(attribute.ints(), "", [&](int64_t value) { out << value; });
  case Attribute::Kind::Floats:
    return printList(attribute.floats(), "floats", printReal);
  case Attribute::Kind::List:
    // Without the keyword, a list of numbers would come back as Ints or Floats.
    if (llvm::all_of(attribute.list(), [](const Attribute &item) {
          return item.kind() == Attribute::Kind::Int || item.kind() == Attribute::Kind::Float;
        }))
      out << "list";
    return printList(attribute.list(), "", [&](const Attribute &item) { printAttribute(item); });
  case Attribute::Kind::Dict:
    return printDict(attribute.dict());
  case Attribute::Kind::Tensor:
    out << "const ";
    return printTensor(*attribute.tensor());
  case Attribute::Kind::Type:
    out << "type ";
    return printType(attribute.type());
  case Attribute::Kind::Graph:
    return printGraphName(*attribute.graph());
  case Attribute::Kind::Ref:
    return printIdentifier(out << '$', attribute.text());
  }
}

void LiteralPrinter::printDict(Attrs entries) {
  out << '{';
  llvm::interleaveComma(entries, out, [&](const NamedAttr &entry) {
    printIdentifier(out, entry.name);
    out << " = ";
    printAttribute(entry.value);
  });
  out << '}';
}
