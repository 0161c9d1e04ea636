"""Models with senseless attributes and operands get findings or convert, and never crash."""

import os
import random

import numpy as np
import pytest

from support.mslite import ENUMS, SCALARS, TABLES
from support.mslite_cases import CASES

NUMBERS = [-(2**63), -(2**31), -5, -1, 0, 1, 2, 3, 7, 2**31 - 1, 2**40, 2**63 - 1]
PRIMITIVES = list(ENUMS["PrimitiveType"][1])


def senseless(rng, kind):
    if kind in ENUMS:
        return rng.randrange(5)
    if kind in ("bool", "int"):
        return rng.randrange(2)
    if kind in SCALARS:
        return rng.choice([*NUMBERS, np.nan, 0.5] if kind == "float" else NUMBERS)
    if kind[1:-1] in SCALARS:
        return [senseless(rng, kind[1:-1]) for _ in range(rng.randrange(5))]
    return {"string": "", "Vec2D": {"data": [{"data": rng.choices(NUMBERS, k=2)}]}}.get(kind, [])


def damage(rng, root):
    [node] = root["nodes"]
    primitive, operands = node["primitive"], node["inputIndex"]
    fields = TABLES[primitive["value_type"]]
    tensor = root["allTensors"][rng.choice(operands or [0])]
    match rng.randrange(8):
        case 0 | 1 | 2 if fields:
            name = rng.choice(list(fields))
            primitive["value"] = primitive["value"] | {name: senseless(rng, fields[name][1])}
        case 3:
            node["primitive"] = {"value_type": rng.choice(PRIMITIVES), "value": {}}
        case 4:
            node["inputIndex"] = rng.choices(operands or [0], k=rng.randrange(7))
        case 5:
            tensor["dataType"] = rng.choice([0, 12, 17, 30, 32, 34, 43])
        case 6 if "data" in tensor and tensor["dataType"] == 34:
            values = rng.choices(NUMBERS[1:-2], k=rng.randrange(5))
            tensor |= {"dims": [len(values)], "data": np.int32(values).tobytes()}
        case _:
            tensor["dims"] = rng.choices([-1, 0, 1, 2, 3, 2**31 - 1], k=rng.randrange(6))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MG_SEEDS", "2"))))
def test_no_crash(tools, seed):
    rng = random.Random(seed)
    paths = []
    for index, case in enumerate([*CASES.values()] * 2):
        model = case.model()
        for _ in range(rng.randint(1, 3)):
            damage(rng, model.root)
        paths.append(model.save(tools.scratch / f"{index}.ms"))
    tools.run("mglint", *paths, status=1)
    for path in rng.sample(paths, 40):
        tools.run("mgconvert", path, "-o", tools.scratch / "out.onnx", status=(0, 1))
