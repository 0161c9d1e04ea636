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
#: Its x86 kernels give something other than the operator's definition for these.
DEPARTS = {
    *("AdderFusion", "Clip one bound", "Conv2DFusion 3", "Crop", "ExpFusion", "LayerNormFusion"),
    *("Round", "SparseToDense", "StridedSlice axes", "SubFusion relu", "TileFusion dims"),
}


@pytest.mark.parametrize("name", sorted(CASES.keys() - DOES_NOT_RUN - DEPARTS))
def test_expectation(mindspore, tmp_path, name):
    model = CASES[name].model()
    assert_close(mindspore(model.save(tmp_path / "model.ms"), model.inputs), CASES[name].expected)
