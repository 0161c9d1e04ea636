"""Each MindSpore Lite primitive, converted and run, against NumPy."""

import numpy as np
import pytest

from modelgraph.check import assert_close
from support.mslite import Model
from support.mslite_cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_primitive(tools, name):
    model = CASES[name].model()
    outputs = tools.convert_and_run(model.save(tools.scratch / "model.ms"), model.inputs)
    assert_close(outputs, CASES[name].expected)


@pytest.mark.parametrize(
    ("primitive", "operand", "attributes", "mean", "deviation"),
    [
        ("RandomNormal", np.zeros((60, 50), "f4"), {"mean": 3, "scale": 2, "seed": 1}, 3, 2),
        ("RandomStandardNormal", [60, 50], {"seed": 1}, 0, 1),
        ("UniformReal", [60, 50], {"seed2": 1}, 0.5, 12**-0.5),
    ],
)
def test_random_numbers(tools, primitive, operand, attributes, mean, deviation):
    model = Model()
    model.main.outputs(model.main.op(primitive, operand, **attributes))
    [drawn] = tools.convert_and_run(model.save(tools.scratch / "model.ms"), [])
    assert drawn.shape == (60, 50)
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), abs=deviation / 10)
