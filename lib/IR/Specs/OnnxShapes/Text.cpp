// Operators on strings and tokens, and those that generate tokens.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

/// Adds an axis for the pieces of each string.
static void inferPieces(ShapeContext &c) {
  c.setShapeOf(c.in(0), 1);
  if (!c.in(0).hasRank())
    return;
  Shape dims(c.in(0).dims());
  dims.emplace_back();
  c.setShape(dims);
}

static void inferStringNormalizer(ShapeContext &c) {
  if (c.expectRank(0, "input", 1, 2))
    setLastExtent(c, c.attr("stopwords").list().empty() ? c.in(0).dim(-1) : Dim());
}

/// The pool holds all n-grams of length 1, then of length 2 and so on.
static void checkPool(ShapeContext &c) {
  auto size = int64_t(std::max(c.ints("pool_int64s").size(), c.attr("pool_strings").list().size()));
  ArrayRef<int64_t> starts = c.ints("ngram_counts");
  for (auto [index, start] : llvm::enumerate(starts)) {
    auto length = int64_t(index + 1);
    int64_t end = index + 1 < starts.size() ? starts[index + 1] : size;
    if (start < 0 || start > end || end > size || (end - start) % length != 0)
      return c.fail(Fault::Attribute,
                    "ngram_counts {} do not cut a pool of {} into whole n-grams of length {}",
                    starts, plural(size, "item"), length);
  }
}

static void inferTfIdf(ShapeContext &c) {
  int64_t shortest = c.positive("min_gram_length");
  if (int64_t longest = c.positive("max_gram_length", shortest); longest < shortest)
    c.fail(Fault::Attribute, "max_gram_length is {}, but min_gram_length is {}", longest, shortest);
  if (int64_t skips = c.integer("max_skip_count"); skips < 0)
    c.fail(Fault::Attribute, "max_skip_count is {}, but must not be negative", skips);
  checkPool(c);
  ArrayRef<int64_t> places = c.ints("ngram_indexes");
  if (llvm::any_of(places, [](int64_t place) { return place < 0; }))
    c.fail(Fault::Attribute, "ngram_indexes holds a negative position");
  if (c.expectRank(0, "input", 1, 2))
    setLastExtent(c, places.empty() ? Dim() : Dim(*llvm::max_element(places)) + 1);
}

static void inferMurmurHash(ShapeContext &c) {
  c.setElement(c.integer("positive", 1) ? ElementType::U32 : ElementType::I32);
  inferSameShape(c);
}

static void inferWordConvEmbedding(ShapeContext &c) {
  c.setShape({c.in(0).dim(0), c.in(1).dim(0)});
}

static void inferNGramHashes(ShapeContext &c) {
  if (!c.in(0).hasRank())
    return;
  Dim history = c.size("max_ngram_size") - 1;
  Shape dims(c.in(0).dims());
  dims.push_back(history * c.size("n_head_per_ngram"));
  c.setShape(dims);
  c.setShape({c.is("NGramHashMapping") ? c.in(0).dim(0) : c.in(3).dim(0) - 1, history}, 1);
  c.setShapeOf(c.out(1), 2);
}

static void inferBifurcationDetector(ShapeContext &c) {
  c.setRank(1);
  c.setShapeOf(c.in(2), 1);
}

static void inferGreedySearch(ShapeContext &c) { c.setShape({c.in(0).dim(0), c.scalar(1)}); }

static void inferBeamSearch(ShapeContext &c) {
  Dim batch = c.in(0).dim(0);
  c.setShape({batch, c.scalar(4), c.scalar(1)});
  c.setShape({batch, c.scalar(4)}, 1);
  c.setShape({Dim(), batch, c.scalar(3), c.size("vocab_size")}, 2);
}

static void inferPrefixCommit(ShapeContext &c) {
  c.setRank(1);
  c.setShapeOf(c.in(3), 1);
  c.setShapeOf(c.in(4), 2);
}

ArrayRef<ShapeRule> shapes::textRules() {
  static constexpr ShapeRule rules[] = {
      {"StringSplit", inferPieces},
      {"StringNormalizer", inferStringNormalizer},
      {"TfIdfVectorizer", inferTfIdf},
      {"Tokenizer", inferPieces, microsoft},
      {"MurmurHash3", inferMurmurHash, microsoft},
      {"WordConvEmbedding", inferWordConvEmbedding, microsoft},
      {"NGramHashMapping VarlenNGramHashMapping", inferNGramHashes, microsoft},
      {"NGramRepeatBlock", inferShapesOf<1>, microsoft},
      {"BifurcationDetector", inferBifurcationDetector, microsoft},
      {"GreedySearch Sampling", inferGreedySearch, microsoft},
      {"BeamSearch WhisperBeamSearch", inferBeamSearch, microsoft},
      {"SpeculativePrefixCommit", inferPrefixCommit, microsoft},
  };
  return rules;
}
