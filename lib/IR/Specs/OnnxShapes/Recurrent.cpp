// Recurrent layers.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

static void checkActivationNames(ShapeContext &c) {
  static constexpr StringRef known[] = {"Affine",   "Elu",        "HardSigmoid",    "LeakyRelu",
                                        "Relu",     "ScaledTanh", "Sigmoid",        "Softplus",
                                        "Softsign", "Tanh",       "ThresholdedRelu"};
  for (const Attribute &name : c.attrs.get("activations").list())
    if (llvm::none_of(known,
                      [&](StringRef entry) { return entry.equals_insensitive(name.text()); }))
      c.fail(Fault::Attribute, "{} is not an activation that a recurrent layer takes", name);
}

template <int64_t numGates> static void inferRecurrent(ShapeContext &c) {
  Type input = c.in(0);
  c.expectRank(0, "input", 3);
  Dim directions = c.text("direction") == "bidirectional" ? 2 : 1;
  bool isBatchFirst = c.integer("layout") != 0;
  // DynamicQuantizeLSTM stores its weights transposed.
  bool isTransposed = !c.node.op().isOnnx;
  Dim steps = input.dim(isBatchFirst ? 1 : 0);
  Dim batch = input.dim(isBatchFirst ? 0 : 1);
  Dim hidden = c.hasAttribute("hidden_size") ? Dim(c.positive("hidden_size"))
                                             : c.in(2).dim(isTransposed ? 1 : 2);
  Dim rows = hidden * numGates;
  auto weights = [&](Dim columns) {
    return isTransposed ? Shape{directions, columns, rows} : Shape{directions, rows, columns};
  };
  c.expectShape(1, "the input weight", weights(input.dim(2)));
  c.expectShape(2, "the recurrent weight", weights(hidden));
  c.expectShape(3, "bias", {directions, rows * 2});
  c.expectShape(4, "the list of sequence lengths", batch);
  c.expectWithin(4, "a sequence length", 0, steps);
  Shape state = isBatchFirst ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  c.expectShape(5, "the initial hidden state", state);
  c.expectShape(6, "the initial cell state", state);
  c.expectShape(7, "the peephole weight", {directions, hidden * 3});

  checkActivationNames(c);
  Dim numActivations = directions * std::max<int64_t>(numGates - 1, 1);
  size_t given = c.attrs.get("activations").list().size();
  // A plain RNN's default lists two, whatever its direction.
  if (given != 0 && !numActivations.is(given) && !(numGates == 1 && given == 2))
    c.fail(Fault::Attribute, "there are {} activations, but the layer needs {}", given,
           numActivations);

  c.setShape(isBatchFirst ? Shape{batch, steps, directions, hidden}
                          : Shape{steps, directions, batch, hidden});
  c.setShape(state, 1);
  c.setShape(state, 2);
}

static void inferAttnLstm(ShapeContext &c) {
  Dim directions = c.text("direction") == "bidirectional" ? 2 : 1;
  Shape state{directions, c.in(0).dim(1), c.size("hidden_size")};
  c.setShape({c.in(0).dim(0), state[0], state[1], state[2]});
  c.setShape(state, 1);
  c.setShape(state, 2);
}

static void inferMamba(ShapeContext &c) {
  setLastExtent(c, c.size("heads") * c.size("head_dim"));
  c.setShapeOf(c.in(1), 1);
  c.setShapeOf(c.in(2), 2);
}

static void inferGatedDeltaNet(ShapeContext &c) {
  Type query = c.in(0);
  Type state = c.in(6);
  c.setShapeOf(state, 1);
  // Without a value operand, the query packs all three and the state tells their sizes.
  size_t numHeadAxes = c.has(2) ? 2 : 1;
  if (!c.expectMinRank(0, "the query", numHeadAxes + 1))
    return;
  Shape dims(query.dims().drop_back(numHeadAxes));
  dims.push_back(c.has(2) ? maxDim(query.dim(-2), c.in(2).dim(-2)) : Dim());
  dims.push_back(c.has(2) ? c.in(2).dim(-1) : state.dim(2));
  c.setShape(dims);
  if (!state.hasRank())
    c.setShape({Dim(), c.in(2).dim(-2), c.in(2).dim(-1), query.dim(-1)}, 1);
  c.setRank(2, 2);
}

ArrayRef<ShapeRule> shapes::recurrentRules() {
  static constexpr ShapeRule rules[] = {
      {"RNN", inferRecurrent<1>},
      {"GRU", inferRecurrent<3>},
      {"LSTM", inferRecurrent<4>},
      {"DynamicQuantizeLSTM", inferRecurrent<4>, microsoft},
      {"AttnLSTM", inferAttnLstm, microsoft},
      {"GRUUnit", inferSameShape},
      {"ConvStateReplay GatedDeltaNetStateReplay", inferShapesOf<2>, microsoft},
      {"VarlenCausalConvWithState", inferShapesOf<0, 4>, microsoft},
      {"Mamba2Verify", inferMamba, microsoft},
      {"GatedDeltaNet", inferGatedDeltaNet, microsoft},
  };
  return rules;
}
