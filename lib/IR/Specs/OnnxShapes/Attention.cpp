// Fused attention and the position encodings that go with it.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

namespace {

/// Queries, keys or values, stored as [batch, heads, length, size] or [batch, length, heads*size].
struct Heads {
  Dim batch;
  Dim count;
  Dim length;
  Dim size;
};

} // namespace

static Heads headsOf(ShapeContext &c, size_t operand, StringRef role, StringRef countName) {
  Type type = c.in(operand);
  if (!c.expectRank(operand, role, 3, 4))
    return {};
  if (type.rank() == 4)
    return {type.dim(0), type.dim(1), type.dim(2), type.dim(3)};
  Dim count = c.size(countName);
  return {type.dim(0), count, type.dim(1),
          c.divide(type.dim(2), count, "a width of {} does not split into {} heads")};
}

static void setHeads(ShapeContext &c, const Heads &heads, size_t result) {
  c.setShape({heads.batch, heads.count, heads.length, heads.size}, result);
}

/// The last axis of a mask may be shorter than the keys, from version 24 on.
static void checkMask(ShapeContext &c, const Heads &query, Dim numKeys) {
  c.expectBroadcastsTo(
      3, "the mask", {query.batch, query.count, query.length, c.version() < 24 ? numKeys : Dim()});
}

static void inferAttention(ShapeContext &c) {
  if (c.in(0).rank() == 3 && (c.size("q_num_heads") * c.size("kv_num_heads")).isUnknown())
    c.fail(Fault::Attribute, "a query of rank 3 needs q_num_heads and kv_num_heads above 0");
  c.expectChoice("qk_matmul_output_mode", 3);
  Heads query = headsOf(c, 0, "the query", "q_num_heads");
  Heads key = headsOf(c, 1, "the key", "kv_num_heads");
  Heads value = headsOf(c, 2, "the value", "kv_num_heads");
  for (const Heads &other : {key, value})
    c.same(query.batch, other.batch, "the query has a batch of {}, but the key or value one of {}");
  c.same(query.size, key.size, "a query head has size {}, but a key head has {}");
  c.same(key.length, value.length, "there are {} keys, but {} values");
  c.divide(query.count, key.count, "{} query heads do not share {} key heads evenly");
  c.expectShape(4, "the past key", {key.batch, key.count, Dim(), key.size});
  c.expectShape(5, "the past value", {value.batch, value.count, c.in(4).dim(2), value.size});
  if (c.in(0).rank() == 3)
    setLastExtent(c, query.count * value.size);
  else if (c.in(0).rank() == 4)
    setLastExtent(c, value.size);
  if (c.has(4))
    key.length = value.length = key.length + c.in(4).dim(2);
  checkMask(c, query, key.length);
  setHeads(c, key, 1);
  setHeads(c, value, 2);
  setHeads(c, {query.batch, query.count, query.length, key.length}, 3);
}

static void inferRotaryEmbedding(ShapeContext &c) {
  if (c.in(0).rank() == 3 && c.size("num_heads").isUnknown())
    c.fail(Fault::Attribute, "input of rank 3 needs num_heads above 0");
  Heads heads = headsOf(c, 0, "input", "num_heads");
  c.expectShape(3, "the tensor of positions", {Dim(), heads.length});
  c.expectBroadcastsTo(3, "the tensor of positions", {heads.batch, heads.length});
  c.expectWithin(3, "a position", 0, c.in(1).dim(0) - 1);
  // ONNX Runtime also takes caches for the whole head when only a part of it rotates.
  Dim angles = c.in(1).dim(-1);
  if (Dim part = c.size("rotary_embedding_dim"); provablyDiffer(angles, floorDiv(heads.size, 2)))
    c.same(angles, floorDiv(part.isStatic() ? part : heads.size, 2),
           "the caches hold {} angles, but {} pairs rotate");
  if (!c.mayBeOmitted(3) && c.expectRank(1, "the cosine cache", c.has(3) ? 2 : 3))
    c.expectShape(2, "the sine cache", c.in(1).dims());
  inferSameShape(c);
}

static void inferLinearAttention(ShapeContext &c) {
  Heads query = headsOf(c, 0, "the query", "q_num_heads");
  bool hasValueHeads = c.integer("v_num_heads") > 0;
  Heads value = headsOf(c, 2, "the value", hasValueHeads ? "v_num_heads" : "kv_num_heads");
  setLastExtent(c, maxDim(query.count, value.count) * value.size);
  if (c.out(1).element() == ElementType::Unknown && !c.has(3))
    for (size_t result : {1, 2})
      c.setElement(c.in(0).element(), result);
  Shape state{query.batch, value.count, query.size, value.size};
  if (c.integer("state_window") > 0)
    state.insert(state.begin(), c.integer("state_window"));
  c.setShape(state, 1);
  state.insert(state.begin() + 1, query.length);
  c.setShape(state, 2);
}

/// Attention that projects its own input, and keeps keys and values in one cache.
template <size_t pastOperand> static void inferProjectedAttention(ShapeContext &c) {
  Type input = c.in(0);
  Type weights = c.in(1);
  c.expectShape(1, "the weight", {input.dim(-1), Dim()});
  c.expectShape(2, "bias", weights.dim(1));
  ArrayRef<int64_t> widths = c.ints("qkv_hidden_sizes");
  Dim width = widths.size() == 3
                  ? Dim(widths[2])
                  : c.divide(weights.dim(1), 3,
                             "the weight has {} columns, which do not make {} equal parts");
  Dim heads = c.positive("num_heads");
  Dim size = c.divide(width, heads, "a width of {} does not split into {} heads");
  setLastExtent(c, width);
  Dim past = c.has(pastOperand) ? c.in(pastOperand).dim(3) : 0;
  Dim total = c.integer("past_present_share_buffer") ? past : past + input.dim(1);
  c.setShape({2, input.dim(0), heads, total, size}, 1);
}

static void inferMultiHeadAttention(ShapeContext &c) {
  Type query = c.in(0);
  Type key = c.in(1);
  Dim count = c.positive("num_heads");
  // Rank 5 packs keys and values, with or without the queries, along axis 3.
  Heads keys{query.dim(0), count, Dim(), Dim()};
  Heads values = keys;
  if (Type packed = query.rank() == 5 ? query : key; packed.rank() == 5) {
    keys = values = {query.dim(0), count, packed.dim(1), packed.dim(4)};
  } else if (c.has(2)) {
    keys = headsOf(c, 1, "the key", "num_heads");
    values = headsOf(c, 2, "the value", "num_heads");
  }
  c.setShape({query.dim(0), query.dim(1), count * values.size});
  // A shared buffer, which a past length announces, does not grow.
  if (c.has(6))
    keys.length = values.length = c.in(6).dim(2) + (c.has(8) ? 0 : keys.length);
  setHeads(c, keys, 1);
  setHeads(c, values, 2);
  setHeads(c, {query.dim(0), count, query.dim(1), c.has(8) ? Dim() : keys.length}, 3);
}

static void inferMaskedDecoderAttention(ShapeContext &c) {
  setLastExtent(c, c.has(2) ? c.in(0).dim(-1) : floorDiv(c.in(0).dim(-1), 3));
  if (!c.integer("past_present_share_buffer"))
    return;
  c.setShapeOf(c.in(5), 1);
  c.setShapeOf(c.in(6), 2);
}

/// Without a key operand, the query holds the keys and values too.
static Dim groupedHeadSize(ShapeContext &c) {
  Dim count = c.positive("num_heads");
  Dim shared = c.positive("kv_num_heads");
  c.divide(count, shared, "{} query heads do not share {} key heads evenly");
  return c.divide(c.in(0).dim(-1), c.has(1) ? count : count + shared * 2,
                  "a width of {} does not split into {} heads");
}

static void inferGroupQueryAttention(ShapeContext &c) {
  Dim size = groupedHeadSize(c);
  setLastExtent(c, size * c.size("num_heads"));
  // Whether the cache grows depends on how the application binds its buffers.
  Dim length = c.fresh();
  for (size_t result : {1, 2}) {
    Dim stored = c.has(result + 2) ? c.in(result + 2).dim(3) : size;
    setHeads(c, {c.in(0).dim(0), c.size("kv_num_heads"), length, stored}, result);
  }
  if (c.is("GroupQueryAttention"))
    setHeads(c, {c.in(0).dim(0), c.size("num_heads"), c.in(0).dim(1), Dim()}, 3);
}

static void inferPagedAttention(ShapeContext &c) {
  Dim size = c.integer("v_head_size") > 0 ? c.size("v_head_size") : groupedHeadSize(c);
  setLastExtent(c, size * c.size("num_heads"));
  c.setShapeOf(c.in(3), 1);
  c.setShapeOf(c.in(4), 2);
}

static void inferPackedMultiHeadAttention(ShapeContext &c) {
  Type query = c.in(0);
  c.setShape({query.dim(0), query.rank() == 4 ? query.dim(1) * query.dim(3) : c.in(2).dim(1)});
}

static void inferRemovePadding(ShapeContext &c) {
  Type input = c.in(0);
  c.expectRank(0, "input", 3);
  c.setShape({Dim(), input.dim(2)});
  c.setShape({input.dim(0), input.dim(1)}, 1);
  c.setShape(input.dim(0) + 1, 2);
  c.setShape(Dim(1), 3);
}

static void inferRestorePadding(ShapeContext &c) {
  c.setShape({c.in(1).dim(0), c.in(1).dim(1), c.in(0).dim(1)});
}

static void inferRelativePositionBias(ShapeContext &c) {
  c.setShape({1, c.in(0).dim(1), c.scalar(1), c.scalar(2)});
}

static void inferGatedRelativePositionBias(ShapeContext &c) {
  Type tokens = c.in(c.has(6) ? 6 : 0);
  c.setShape({tokens.dim(0), c.size("num_heads"), tokens.dim(1), tokens.dim(1)});
}

static void inferNormRotary(ShapeContext &c) {
  Type input = c.in(0);
  c.setElement(c.integer("output_fp16") ? ElementType::F16 : ElementType::BF16);
  Dim width = c.integer("input_width") > 0 ? c.size("input_width") : input.dim(3);
  Dim row = input.dim(2) * width;
  c.setShape(c.integer("flatten_batch") ? Shape{1, input.dim(0) * input.dim(1), row}
                                        : Shape{input.dim(0), input.dim(1), row});
  c.setShape({input.dim(0), input.dim(1), input.dim(2), width}, 1);
}

static Dim indexerCapacity(const ShapeContext &c) {
  if (c.integer("max_output_entries") > 0)
    return {};
  return c.text("policy_mode") == "csa" ? c.size("index_topk")
                                        : c.size("token_budget") + c.size("compress_ratio") - 1;
}

static void inferIndexer(ShapeContext &c) {
  c.setShape({c.in(0).dim(0), c.in(0).dim(1), indexerCapacity(c)});
  c.setRank(c.in(7).rank(), 1);
  c.setRank(4, 2);
}

static void inferPackedIndexer(ShapeContext &c) {
  c.setShape({c.in(0).dim(0), indexerCapacity(c)});
  c.setShape(c.out().dim(0), 1);
  constexpr size_t firstState = 12;
  for (size_t state = 0; state < 4; ++state)
    c.setShapeOf(c.in(firstState + state), 2 + state);
}

static void inferIndexerMerge(ShapeContext &c) {
  Dim count = c.fresh();
  c.setShape({count, c.size("max_output_entries")});
  c.setShape(count, 1);
  c.setShape(count, 2);
}

ArrayRef<ShapeRule> shapes::attentionRules() {
  static constexpr ShapeRule rules[] = {
      {"Attention", inferAttention},
      {"RotaryEmbedding", inferRotaryEmbedding},
      {"LinearAttention", inferLinearAttention},
      {"DisentangledAttention_TRT", inferSameShape},
      {"FlexAttention", inferAttention, preview},
      {"Attention DecoderMaskedSelfAttention", inferProjectedAttention<4>, microsoft},
      {"PackedAttention", inferProjectedAttention<SIZE_MAX>, microsoft},
      {"QAttention", inferProjectedAttention<8>, microsoft},
      {"MultiHeadAttention", inferMultiHeadAttention, microsoft},
      {"DecoderMaskedMultiHeadAttention", inferMaskedDecoderAttention, microsoft},
      {"DynamicSparseAttention GroupQueryAttention SparseAttention", inferGroupQueryAttention,
       microsoft},
      {"PagedAttention SparsePagedAttention", inferPagedAttention, microsoft},
      {"PackedMultiHeadAttention", inferPackedMultiHeadAttention, microsoft},
      {"LinearAttention", inferLinearAttention, microsoft},
      {"DecoderAttention LongformerAttention MRotaryEmbedding QOrderedAttention RotaryEmbedding",
       inferSameShape, microsoft},
      {"GemmaRotaryEmbedding", inferShapesOf<1, 3>, microsoft},
      {"RemovePadding", inferRemovePadding, microsoft},
      {"RestorePadding", inferRestorePadding, microsoft},
      {"RelativePositionBias", inferRelativePositionBias, microsoft},
      {"GatedRelativePositionBias", inferGatedRelativePositionBias, microsoft},
      {"RMSNormRotary", inferNormRotary, microsoft},
      {"SparseAttentionIndexer", inferIndexer, microsoft},
      {"PackedSparseAttentionIndexer", inferPackedIndexer, microsoft},
      {"PackedSparseAttentionIndexerMerge", inferIndexerMerge, microsoft},
  };
  return rules;
}
