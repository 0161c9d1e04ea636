"""The expectations of the oracle tests, against the MindSpore Lite 2.0 runtime itself."""

import pytest

from modelgraph.check import assert_close
from support.mslite_cases import CASES

#: It has no kernel for these, or the converter rewrites them, or they came with a later release.
DOES_NOT_RUN = {
    *("AddN int", "Affine", "All", "AudioSpectrogram", "BatchToSpaceND", "BinaryCrossEntropy"),
    *("Depend", "Dropout", "Elu", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"),
    *("FftImag", "FftReal", "FillV2", "FormatTranspose", "GRU length", "HashtableLookup"),
    *("LeakyRelu", "LinSpace", "LpNormalization", "LSTM projection", "Mfcc", "NonZero", "Rfft"),
    *("ScatterElements", "SigmoidCrossEntropyWithLogits", "SmoothL1Loss", "Split uneven"),
    *("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"),
    *("SparseSoftmaxCrossEntropyWithLogits grad", "UnsortedSegmentSum"),
}
#: Where its x86 kernels give something other than the operator's definition, and why.
DEPARTS = {
    "AdderFusion": "the SSE build packs rows in fours, and the kernel reads them in twelves",
    "Clip one bound": "this release ignores the operand, which later ones read",
    "Conv2DFusion 3": "a window that lies wholly in the padding gives more than the bias",
    "Crop": "the kernel assumes rank 4, and an offset for each axis",
    "ExpFusion": "with a shift, the scale is dropped",
    "LayerNormFusion": "the row of the parameters is found by a division, not by a remainder",
    "Round": "the AVX kernel rounds halves to even, unlike the portable one",
    "SparseToDense": "the floats are right, but are labelled with the type of the shape operand",
    "StridedSlice axes": "where one axis shrinks, a fast path ignores the reversal of another",
    "SubFusion relu": "the activation is ignored",
    "TileFusion dims": "the shape rule reads dims, but the kernel does not",
}


@pytest.mark.parametrize("name", sorted(CASES.keys() - DOES_NOT_RUN - DEPARTS.keys()))
def test_expectation(mindspore, tmp_path, name):
    model = CASES[name].model()
    assert_close(mindspore(model.save(tmp_path / "model.ms"), model.inputs), CASES[name].expected)
