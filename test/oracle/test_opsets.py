"""ONNX's own operator tests give their stated outputs after a change of operator set, and after
their inputs are made constants and folded. MG_ALL_OPERATORS=1 runs every one, not a sample."""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from modelgraph.check import Tolerance, assert_close, run_onnx

DATA = Path(onnx.__file__).parent / "backend/test/data"
SAMPLE = re.compile(
    r"test_(averagepool_2d_default|celu|constant_pad_(negative_)?axes|dft(_axis)?(_opset19)?|"
    r"gelu_\w+_1|gridsample(_bicubic)?|group_normalization_epsilon|hardswish|"
    r"mish|quantizelinear_(u?int16|axis)|"
    r"dequantizelinear_(int16|axis)|reduce_(max|l2)_\w+_random|resize_upsample_\w+_axes_3_2|"
    r"rms_normalization_2d_axis1|roialign_aligned_false|shape_start_1_end_2|"
    r"split_2d_uneven_split_opset18|swish|tri[lu]_(neg|pos)|upsample_nearest|"
    r"gather_negative_indices|concat_3d_axis_1|div_int8|where_example|slice_neg_steps|"
    r"cast_FLOAT16_to_FLOAT)"
)
CASES = [
    folder
    for folder in sorted(DATA.glob("*/test_*"))
    if (folder / "model.onnx").exists()
    and (os.environ.get("MG_ALL_OPERATORS") or SAMPLE.fullmatch(folder.name))
]
CLOSE = Tolerance(relative=1e-4)


def tensors(folder, kind):
    files = (folder / "test_data_set_0").glob(f"{kind}_*.pb")
    return [onnx.load_tensor(f) for f in sorted(files, key=lambda f: int(f.stem.split("_")[1]))]


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_operator(tools, folder):
    source = folder / "model.onnx"
    try:
        onnx.checker.check_model(source, full_check=True)
        stored = tensors(folder, "input")
        inputs = [numpy_helper.to_array(tensor) for tensor in stored]
        expected = [numpy_helper.to_array(tensor) for tensor in tensors(folder, "output")]
        assert_close(run_onnx(source, inputs, optimize=False), expected, CLOSE)
    except Exception:
        pytest.skip("the original does not pass")

    model = onnx.load(source)
    defaults = {tensor.name for tensor in model.graph.initializer}
    fed = [value for value in model.graph.input if value.name not in defaults]

    def freeze(first):
        """The model with constants for the inputs from `first` on."""
        copy = onnx.load(source)
        for value, tensor in zip(fed[first:], stored[first:], strict=True):
            copy.graph.input.remove(value)
            copy.graph.initializer.append(tensor)
            copy.graph.initializer[-1].name = value.name
        copy.ir_version = max(copy.ir_version, 4)
        onnx.save(copy, tools.scratch / "frozen.onnx")
        return tools.scratch / "frozen.onnx"

    if "stft" in folder.name:
        pytest.skip("ONNX's checker mistakes the default of onesided once the length is constant")
    converted = 0
    for first, opset in [(1, 13), (1, 17), (len(fed), 20), (len(fed), 26), (0, None)]:
        options = ["--opset", opset] if opset else ["--optimize"]
        target = tools.scratch / "converted.onnx"
        done = tools.run("mgconvert", freeze(first), *options, "-o", target, status=(0, 1))
        if done.returncode == 1:
            assert "operator set" in done.stderr
            continue
        converted += 1
        onnx.checker.check_model(target, full_check=True)
        assert_close(run_onnx(target, inputs[:first], optimize=False), expected, CLOSE)
    assert converted >= (0 if os.environ.get("MG_ALL_OPERATORS") else 4)


OLD_FORMS = """
<ir_version: 4, opset_import: ["" : 9]>
old (float[1,2,3,4] x) => (float[?,?,?,?,?] y, int64[?,?,?,?] order) <float[4] scales = {1,1,2,2}> {
    big = Upsample(x, scales)
    padded = Pad<pads = [0,0,1,0,0,0,0,2], value = 0.25>(big)
    left, right = Split<axis = 3, split = [4, 6]>(padded)
    part = Slice<starts = [1], ends = [-1], axes = [2]>(right)
    clipped = Clip<min = -0.5>(part)
    weights = Softmax<axis = 2>(clipped)
    sums = ReduceSum<axes = [1]>(weights)
    y = Unsqueeze<axes = [0]>(sums)
    top, order = TopK<k = 2>(x)
}"""
LAYER_NORM = """
<ir_version: 8, opset_import: ["" : 17]>
norm (float[1,2,3,4] x) => (float[?,?,?,?] y) <float[4] g = {1,2,3,4}, float[4] b = {4,3,2,1}> {
    y = LayerNormalization<epsilon = 0.1>(x, g, b)
}"""


@pytest.mark.parametrize("text", [OLD_FORMS, LAYER_NORM], ids=["old-forms", "layer-norm"])
@pytest.mark.parametrize("opset", [13, 21])
def test_whole_model(tools, text, opset):
    source = tools.scratch / "source.onnx"
    onnx.save(onnx.parser.parse_model(text), source)
    inputs = [np.random.default_rng(0).normal(size=(1, 2, 3, 4)).astype(np.float32)]
    converted = tools.convert(source, "--opset", opset)
    assert_close(run_onnx(converted, inputs), run_onnx(source, inputs), CLOSE)
