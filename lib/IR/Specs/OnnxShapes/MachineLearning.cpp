// The classical models and feature transforms of ai.onnx.ml.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

/// The length of a list attribute of any kind.
static int64_t lengthOf(const ShapeContext &c, StringRef name) {
  Attribute list = c.attr(name);
  if (const Tensor *tensor = list.tensor())
    return tensor->numElements();
  return list.ints().size() + list.floats().size() + list.list().size();
}

/// The length of whichever of several alternative lists is given.
static int64_t longestOf(const ShapeContext &c, ArrayRef<StringRef> names) {
  int64_t length = 0;
  for (StringRef name : names)
    length = std::max(length, lengthOf(c, name));
  return length;
}

/// A vector is one sample.
static Dim numSamples(ShapeContext &c) {
  Type input = c.in(0);
  return input.rank() == 0 || input.rank() == 1 ? 1 : input.dim(0);
}

/// Sets the labels and returns the number of classes.
static int64_t classify(ShapeContext &c) {
  c.setElement(lengthOf(c, "classlabels_strings") ? ElementType::String : ElementType::I64);
  c.setShape(numSamples(c));
  return longestOf(c, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"});
}

static void checkCoefficients(ShapeContext &c, int64_t numRows) {
  Dim needed = c.in(0).dim(-1) * numRows;
  if (numRows > 0 && needed.valueOr(0) > lengthOf(c, "coefficients"))
    c.fail(Fault::Shape, "there are {} coefficients, but {} features and {} need {}",
           lengthOf(c, "coefficients"), c.in(0).dim(-1), plural(numRows, "output"), needed);
}

static void inferLinearClassifier(ShapeContext &c) {
  int64_t numClasses = classify(c);
  int64_t numRows = lengthOf(c, "intercepts");
  checkCoefficients(c, numRows);
  // One row of coefficients serves two classes.
  c.setShape({numSamples(c), numRows == 1 && numClasses == 2 ? 2
                             : numRows > 0                   ? Dim(numRows)
                                                             : Dim()},
             1);
}

static void inferSvmClassifier(ShapeContext &c) {
  Dim numScores = classify(c);
  // Without probabilities, support vectors give a score for each pair of classes.
  if (lengthOf(c, "vectors_per_class") && !lengthOf(c, "prob_a") && numScores.valueOr(0) > 2)
    numScores = floorDiv(numScores * (numScores - 1), 2);
  c.setShape({numSamples(c), numScores.valueOr(0) < 2 ? Dim() : numScores}, 1);
}

/// The lists whose names start with \p prefix are the columns of one table.
static void checkTable(ShapeContext &c, StringRef prefix) {
  StringRef first;
  for (const NamedAttr &column : c.attrs) {
    // Runtimes do not need these two in full, and an empty list is an absent one.
    if (!column.name.starts_with(prefix) || column.name.contains("hitrates") ||
        column.name.contains("missing_value") || lengthOf(c, column.name) == 0)
      continue;
    if (first.empty())
      first = column.name;
    else if (lengthOf(c, first) != lengthOf(c, column.name))
      return c.fail(Fault::Attribute, "{} has {}, but {} has {}", first,
                    plural(lengthOf(c, first), "value"), column.name, lengthOf(c, column.name));
  }
}

/// \p entry of the list \p name must pick one of \p count things.
static void expectPosition(ShapeContext &c, StringRef name, int64_t entry, Dim count,
                           StringRef noun) {
  if (entry < 0)
    c.fail(Fault::Attribute, "{} holds the negative position {}", name, entry);
  else if (entry > (count - 1).valueOr(INT64_MAX))
    c.fail(Fault::Attribute, "{} holds {}, but the number of {} is {}", name, entry, noun, count);
}

static void checkTrees(ShapeContext &c) {
  for (StringRef prefix : {"nodes_", "class_", "target_", "leaf_"})
    checkTable(c, prefix);
  // The older operators also list their leaves, whose feature means nothing.
  ArrayRef<Attribute> modes = c.attr("nodes_modes").list();
  for (auto [index, feature] : llvm::enumerate(c.ints("nodes_featureids")))
    if (feature >= c.in(0).dim(-1).valueOr(INT64_MAX) &&
        (index >= modes.size() || modes[index].text() != "LEAF"))
      return c.fail(Fault::Shape, "a tree tests feature {}, but input has only {}", feature,
                    c.in(0).dim(-1));
}

static void inferTreeClassifier(ShapeContext &c) {
  checkTrees(c);
  int64_t numClasses = classify(c);
  c.setShape({numSamples(c), numClasses}, 1);
}

static void inferLinearRegressor(ShapeContext &c) {
  checkCoefficients(c, c.positive("targets"));
  c.setShape({numSamples(c), c.positive("targets")});
}

static void inferSvmRegressor(ShapeContext &c) { c.setShape({numSamples(c), 1}); }

static void inferTreeRegressor(ShapeContext &c) {
  checkTrees(c);
  Dim numTargets = c.hasAttribute("n_targets") ? Dim(c.positive("n_targets")) : Dim();
  for (StringRef name : {"target_ids", "leaf_targetids"})
    for (int64_t target : c.ints(name))
      expectPosition(c, name, target, numTargets, "targets");
  c.setShape({numSamples(c), numTargets});
}

static void inferTreeEnsemble(ShapeContext &c) {
  c.expectRank(0, "input", 2);
  c.expectChoice("aggregate_function", 3);
  c.expectChoice("post_transform", 4);
  inferTreeRegressor(c);
  int64_t numNodes = lengthOf(c, "nodes_featureids");
  int64_t numLeaves = lengthOf(c, "leaf_targetids");
  for (int64_t root : c.ints("tree_roots"))
    expectPosition(c, "tree_roots", root, numNodes, "nodes");
  for (auto [name, flags] :
       {std::pair<StringRef, StringRef>("nodes_truenodeids", "nodes_trueleafs"),
        {"nodes_falsenodeids", "nodes_falseleafs"}})
    for (auto [child, isLeaf] : llvm::zip(c.ints(name), c.ints(flags)))
      expectPosition(c, name, child, isLeaf ? numLeaves : numNodes, isLeaf ? "leaves" : "nodes");
}

static void inferArrayFeatureExtractor(ShapeContext &c) {
  c.expectWithin(1, "an index", 0, c.in(0).dim(-1) - 1);
  // ONNX Runtime makes one row of a vector, where the standard keeps the rank.
  if (c.in(0).rank() == 1)
    return c.setShape({1, c.in(1).numElements()});
  setLastExtent(c, c.in(1).numElements());
}

static void inferCastMap(ShapeContext &c) {
  StringRef target = c.text("cast_to");
  c.setElement(target == "TO_STRING"  ? ElementType::String
               : target == "TO_INT64" ? ElementType::I64
                                      : ElementType::F32);
  c.setShape({1, c.text("map_form") == "SPARSE" ? c.size("max_map") : Dim()});
}

/// The type that labels of \p element map to: strings to integers, and back.
static ElementType counterpart(ElementType element) {
  if (element == ElementType::Unknown)
    return element;
  return element == ElementType::String ? ElementType::I64 : ElementType::String;
}

static void inferCategoryMapper(ShapeContext &c) {
  c.setElement(counterpart(c.in(0).element()));
  inferSameShape(c);
}

static void inferLabelEncoder(ShapeContext &c) {
  if (c.version() < 2)
    return inferCategoryMapper(c);
  const Tensor *values = c.attr("values_tensor").tensor();
  c.setElement(values                             ? values->element()
               : c.hasAttribute("values_strings") ? ElementType::String
               : c.hasAttribute("values_int64s")  ? ElementType::I64
               : c.hasAttribute("values_floats")  ? ElementType::F32
                                                  : ElementType::Unknown);
  int64_t numKeys = longestOf(c, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
  int64_t numValues =
      longestOf(c, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
  if (numKeys != numValues)
    c.fail(Fault::Attribute, "there are {} keys, but {} values", numKeys, numValues);
  inferSameShape(c);
}

static void inferDictVectorizer(ShapeContext &c) {
  c.setElement(c.in(0).contained().element());
  c.setShape({1, longestOf(c, {"string_vocabulary", "int64_vocabulary"})});
}

static void inferFeatureVectorizer(ShapeContext &c) {
  Dim width = 0;
  for (int64_t part : c.ints("inputdimensions"))
    width = width + part;
  c.setShape({numSamples(c), width});
}

static void inferOneHotEncoder(ShapeContext &c) {
  if (!c.in(0).hasRank())
    return;
  Shape dims(c.in(0).dims());
  dims.push_back(longestOf(c, {"cats_strings", "cats_int64s"}));
  c.setShape(dims);
}

static void inferScaler(ShapeContext &c) {
  Dim numFeatures = c.in(0).dim(c.in(0).rank() == 1 ? 0 : 1);
  if (int64_t count = lengthOf(c, "scale"); count > 1)
    c.same(count, numFeatures, "there are {} scales for {} features");
  inferSameShape(c);
}

static void inferZipMap(ShapeContext &c) {
  c.same(longestOf(c, {"classlabels_strings", "classlabels_int64s"}), c.in(0).dim(-1),
         "there are {} labels for {} scores");
  ElementType key = lengthOf(c, "classlabels_strings") ? ElementType::String : ElementType::I64;
  // Files declare the values of these maps with and without a shape.
  c.setType(c.model.sequenceType(c.model.mapType(key, Type::unranked(ElementType::F32))));
}

ArrayRef<ShapeRule> shapes::machineLearningRules() {
  static constexpr ShapeRule rules[] = {
      {"LinearClassifier", inferLinearClassifier, ml},
      {"SVMClassifier", inferSvmClassifier, ml},
      {"TreeEnsembleClassifier", inferTreeClassifier, ml},
      {"LinearRegressor", inferLinearRegressor, ml},
      {"SVMRegressor", inferSvmRegressor, ml},
      {"TreeEnsembleRegressor", inferTreeRegressor, ml},
      {"TreeEnsemble", inferTreeEnsemble, ml},
      {"ArrayFeatureExtractor", inferArrayFeatureExtractor, ml},
      {"Binarizer Imputer Normalizer", inferSameShape, ml},
      {"CastMap", inferCastMap, ml},
      {"CategoryMapper", inferCategoryMapper, ml},
      {"LabelEncoder", inferLabelEncoder, ml},
      {"DictVectorizer", inferDictVectorizer, ml},
      {"FeatureVectorizer", inferFeatureVectorizer, ml},
      {"OneHotEncoder", inferOneHotEncoder, ml},
      {"Scaler", inferScaler, ml},
      {"ZipMap", inferZipMap, ml},
  };
  return rules;
}
