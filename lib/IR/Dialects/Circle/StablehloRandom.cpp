// The counter-based generators Threefry-2x32-20 and Philox-4x32-10, run on all counters at once.

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Slicing.h"

using namespace mg;

namespace {

/// Arithmetic on 32-bit words, which are held in u64 values.
class Words {
public:
  explicit Words(OnnxBuilder &b) : b(b) {}

  Values threefry(ArrayRef<Value *> key, Values words) const;
  Values philox(Values key, Values words) const;
  /// The low and the high word of \p wide.
  Values split(Value *wide) const { return {low(wide), shift(wide, 32, "RIGHT")}; }
  Value *join(Value *lowWord, Value *highWord) const {
    return b.op("BitwiseOr", {lowWord, shift(highWord, 32, "LEFT")});
  }
  Value *number(int64_t value) const {
    return b.constant(b.model().intTensor(Type::scalar(ElementType::U64), value));
  }

private:
  Value *low(Value *wide) const { return b.op("BitwiseAnd", {wide, number(UINT32_MAX)}); }
  Value *add(Value *x, Value *y) const { return low(b.add(x, y)); }
  Value *mix(Value *x, Value *y) const { return b.op("BitwiseXor", {x, y}); }
  Value *shift(Value *x, int64_t bits, StringRef direction) const {
    return b.op("BitShift", {x, number(bits)}, {{"direction", direction}});
  }

  OnnxBuilder &b;
};

} // namespace

Values Words::threefry(ArrayRef<Value *> key, Values words) const {
  static constexpr int64_t rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  Values schedule = {key[0], key[1], mix(mix(key[0], key[1]), number(0x1BD11BDA))};
  for (int64_t injection = 0;; ++injection) {
    words[0] = add(words[0], schedule[injection % 3]);
    words[1] = add(words[1], b.add(schedule[(injection + 1) % 3], number(injection)));
    if (injection == 5)
      return words;
    for (int64_t bits : rotations[injection % 2]) {
      words[0] = add(words[0], words[1]);
      Values rotated = split(shift(words[1], bits, "LEFT"));
      words[1] = mix(mix(rotated[0], rotated[1]), words[0]);
    }
  }
}

Values Words::philox(Values key, Values words) const {
  for (int round = 0; round < 10; ++round) {
    Values first = split(b.mul(words[0], number(0xD2511F53)));
    Values second = split(b.mul(words[2], number(0xCD9E8D57)));
    words = {mix(mix(second[1], words[1]), key[0]), second[0], mix(mix(first[1], words[3]), key[1]),
             first[0]};
    key = {add(key[0], number(0x9E3779B9)), add(key[1], number(0xBB67AE85))};
  }
  return words;
}

namespace mg::circle {

/// The state is a key, a counter, and for Philox an optional upper half of the counter.
Values decodeStablehloRngBitGenerator(OpReader &op, OnnxBuilder &b) {
  Value *state = op.stored("initial_state");
  checkShape(b, state, "the state", {Dim()});
  bool isThreefry =
      op.choice<bool>("algorithm", {{"DEFAULT", false}, {"PHILOX", false}, {"THREEFRY", true}});
  int64_t stateSize = b.requireStatic(state->dim(0), "the size of the state");
  if (stateSize != 2 && (isThreefry || stateSize != 3))
    b.fail(Fault::Shape, "state {} does not fit algorithm {}", state->type(), op.text("algorithm"));
  Type result = op.declaredResult(1);
  bool isWide = bitWidth(result.element()) == 64;
  int64_t count = b.requireStatic(result.numElements(), "the size of the result");
  if (b.failed())
    return {};

  Words math(b);
  Values parts = splitEvenly(b, state, 0, stateSize);
  int64_t blocks = ceilDiv(count, (isThreefry ? 2 : 4) / (isWide ? 2 : 1)).valueOr(0);
  Value *offsets = b.cast(countUpTo(b, b.integer(blocks)), ElementType::U64);
  Values words = math.split(b.add(parts[1], offsets));
  if (isThreefry) {
    words = math.threefry(math.split(parts[0]), words);
  } else {
    llvm::append_range(words, math.split(parts[stateSize == 3 ? 2 : 0]));
    words = math.philox(math.split(parts[0]), words);
  }
  Values cells;
  for (size_t index = 0; index < words.size(); index += isWide ? 2 : 1)
    cells.push_back(isWide ? math.join(words[index], words[index + 1]) : words[index]);
  Value *stream = b.slice(b.reshape(stack(b, cells, 1), {-1}), 0, 0, count);
  parts[1] = b.add(parts[1], math.number(blocks));
  return {b.concat(parts, 0),
          b.cast(b.reshape(stream, toInts(result.dims()).value_or(Ints())), result.element())};
}

} // namespace mg::circle
