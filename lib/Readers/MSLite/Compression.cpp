#include "MSLite/Compression.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mg;

static Error endsEarly(StringRef encoding, Type type) {
  return invalid("the {} data ends before the last element of {}", encoding, type);
}

static uint64_t countOf(Type type) { return type.numElements().valueOr(0); }

static uint64_t lowBits(uint64_t word, unsigned count) {
  return word & ((uint64_t(1) << count) - 1);
}

static int64_t removeBias(uint64_t field, unsigned bits) {
  return int64_t(field) - (int64_t(1) << (bits - 1));
}

/// The 8 bytes from \p offset on, with zeros past the end of \p data.
static uint64_t wordAt(Bytes data, uint64_t offset) {
  if (offset + sizeof(uint64_t) <= data.size())
    return loadAt<uint64_t>(data.data() + offset);
  uint64_t word = 0;
  if (offset < data.size())
    std::memcpy(&word, data.data() + offset, data.size() - offset);
  return word;
}

/// storeInteger() without its dispatch for the common widths, since weights are large.
static void storeWeight(ElementType element, MutableBytes out, uint64_t index, int64_t value) {
  if (element == ElementType::I8)
    out[index] = uint8_t(value);
  else if (element == ElementType::I16)
    storeAt(out.data(), index, int16_t(value));
  else
    storeInteger(element, out.data(), index, value);
}

Error mslite::unpackBits(Bytes data, unsigned bits, Type type, MutableBytes out) {
  uint64_t count = countOf(type);
  if (count * bits > data.size() * 8)
    return endsEarly("bit-packed", type);
  if (bits == 4 && type.element() == ElementType::I4) {
    // A biased nibble differs from a signed one in its top bit.
    llvm::transform(data.take_front(out.size()), out.begin(), [](uint8_t v) { return v ^ 0x88; });
    if (count % 2 == 1)
      out.back() &= 0x0F;
    return Error::success();
  }
  for (uint64_t index = 0, position = 0; index < count; ++index, position += bits) {
    uint64_t field = lowBits(wordAt(data, position / 8) >> position % 8, bits);
    storeWeight(type.element(), out, index, removeBias(field, bits));
  }
  return Error::success();
}

namespace {

/// Reads fields of up to 32 bits, most significant bit first. Past the end they are 0.
class FieldReader {
public:
  explicit FieldReader(Bytes data) : data(data) {}

  uint64_t read(unsigned bits) {
    uint64_t word = llvm::byteswap(wordAt(data, position / 8)) << position % 8;
    position += bits;
    return bits == 0 ? 0 : word >> (64 - bits);
  }
  void skip(uint64_t bits) { position += bits; }
  bool has(uint64_t bits) const { return position + bits <= data.size() * 8; }

private:
  Bytes data;
  uint64_t position = 0;
};

/// The distinct values of a tensor.
class Palette {
public:
  Palette(FieldReader &fields, unsigned bits) {
    uint64_t count = fields.read(bits);
    values.resize(count == 0 ? uint64_t(1) << bits : count);
    for (int64_t &value : values)
      value = removeBias(fields.read(bits), bits);
    indexBits = llvm::Log2_64_Ceil(values.size());
  }

  /// Reads an index, and gives the value that it names.
  std::optional<int64_t> next(FieldReader &fields) const {
    uint64_t index = fields.read(indexBits);
    return index < values.size() ? std::optional(values[index]) : std::nullopt;
  }
  Error badIndex() const {
    return invalid("the compressed data has an index past its {}", plural(values.size(), "value"));
  }

  unsigned indexBits;

private:
  std::vector<int64_t> values;
};

} // namespace

Error mslite::decodeIndexed(Bytes data, unsigned bits, Type type, MutableBytes out) {
  FieldReader fields(data);
  Palette palette(fields, bits);
  uint64_t count = countOf(type);
  if (!fields.has(count * palette.indexBits))
    return endsEarly("indexed", type);
  for (uint64_t index = 0; index < count; ++index) {
    std::optional<int64_t> value = palette.next(fields);
    if (!value)
      return palette.badIndex();
    storeWeight(type.element(), out, index, *value);
  }
  return Error::success();
}

Error mslite::decodeSparse(Bytes data, unsigned bits, ArrayRef<int64_t> zeroPoints, Type type,
                           MutableBytes out) {
  FieldReader indices(data);
  auto gapBits = unsigned(indices.read(8));
  uint64_t entries = indices.read(32);
  Palette palette(indices, bits);
  FieldReader gaps = indices;
  gaps.skip(entries * palette.indexBits);
  if (gapBits > 32 || !gaps.has(entries * gapBits))
    return endsEarly("sparse", type);

  uint64_t count = countOf(type);
  uint64_t run = count / zeroPoints.size();
  for (auto [channel, zeroPoint] : llvm::enumerate(zeroPoints))
    for (uint64_t index = 0; zeroPoint != 0 && index < run; ++index)
      storeWeight(type.element(), out, channel * run + index, zeroPoint);
  for (uint64_t entry = 0, position = 0; entry < entries; ++entry, ++position) {
    position += gaps.read(gapBits);
    if (position >= count)
      return invalid("the sparse data has an entry at {}, outside {}", position, type);
    std::optional<int64_t> value = palette.next(indices);
    if (!value)
      return palette.badIndex();
    storeWeight(type.element(), out, position, *value);
  }
  return Error::success();
}

namespace {

/// Bits that were pushed into 64-bit chunks from the top down, read back in reverse.
class BitStack {
public:
  /// Only the top \p lastBits of the last chunk are in use.
  BitStack(Bytes chunks, unsigned lastBits)
      : chunks(chunks), size(int64_t(chunks.size() * 8) - 64 + lastBits) {}

  /// At most 32 bits.
  uint64_t pop(unsigned bits) {
    int64_t end = size;
    size -= bits;
    if (bits == 0 || size < 0)
      return 0;
    int64_t chunk = (end - 1) / 64;
    auto used = unsigned(end - chunk * 64);
    uint64_t word = loadAt<uint64_t>(chunks.data(), chunk) >> (64 - used);
    if (used < bits)
      word |= loadAt<uint64_t>(chunks.data(), chunk - 1) << used;
    return lowBits(word, bits);
  }
  bool underflowed() const { return size < 0; }

private:
  Bytes chunks;
  int64_t size;
};

/// A row of the decoding table: what it emits, and where it goes next.
struct EntropyState {
  uint32_t symbolValue = 0;
  uint16_t base = 0;
  uint8_t bits = 0;
};

} // namespace

/// The frequencies add up to the size of the table. Empty if they cannot be spread over it.
static std::vector<EntropyState> buildStates(std::vector<uint32_t> frequencies,
                                             const uint8_t *symbolValues, unsigned tableLog) {
  uint32_t size = 1U << tableLog;
  uint32_t step = size / 2 + size / 8 + 3;
  std::vector<uint16_t> symbols(size);
  uint32_t position = 0;
  for (auto [symbol, frequency] : llvm::enumerate(frequencies))
    for (uint32_t copy = 0; copy < frequency; ++copy, position = (position + step) % size)
      symbols[position] = uint16_t(symbol);

  std::vector<EntropyState> states;
  for (uint16_t symbol : symbols) {
    uint32_t rank = frequencies[symbol]++;
    if (rank == 0 || rank >= 2 * size)
      return {};
    unsigned bits = tableLog - llvm::Log2_32(rank);
    states.push_back(
        {loadAt<uint32_t>(symbolValues, symbol), uint16_t((rank << bits) - size), uint8_t(bits)});
  }
  return states;
}

Error mslite::decodeEntropy(Bytes data, Type type, MutableBytes out) {
  constexpr uint64_t headerSize = 8;
  uint64_t header = wordAt(data, 0);
  uint64_t numSymbols = lowBits(header, 16);
  auto tableLog = unsigned(lowBits(header >> 16, 16));
  uint64_t chunkBytes = (header >> 32) * 8;
  uint64_t valuesAt = llvm::alignTo(headerSize + 4 * numSymbols, 8);
  uint64_t chunksAt = llvm::alignTo(valuesAt + 4 * numSymbols, 8);
  if (chunkBytes == 0 || chunksAt + chunkBytes >= data.size())
    return endsEarly("FSE", type);
  unsigned lastBits = data[chunksAt + chunkBytes];

  std::vector<uint32_t> frequencies(numSymbols);
  for (auto [symbol, frequency] : llvm::enumerate(frequencies))
    frequency = loadAt<uint32_t>(data.data() + headerSize, symbol);
  std::vector<EntropyState> states;
  if (tableLog <= 16 && lastBits <= 64 &&
      std::accumulate(frequencies.begin(), frequencies.end(), uint64_t(0)) == 1U << tableLog)
    states = buildStates(std::move(frequencies), data.data() + valuesAt, tableLog);
  if (states.empty())
    return invalid("the FSE data has a damaged table");

  BitStack stack(data.slice(chunksAt, chunkBytes), lastBits);
  uint64_t state = stack.pop(tableLog);
  bool holdsFloats = type.element() == ElementType::F32;
  for (uint64_t index = countOf(type); index-- > 0;) {
    if (stack.underflowed())
      return endsEarly("FSE", type);
    const EntropyState &row = states[state];
    if (holdsFloats)
      storeAt(out.data(), index, row.symbolValue);
    else
      storeWeight(type.element(), out, index, int32_t(row.symbolValue));
    state = row.base + stack.pop(row.bits);
  }
  return Error::success();
}
