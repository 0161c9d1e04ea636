"""Prints a program that calls every operator with random arguments: nonsense.py ROOT SEED"""

import random
import re
import sys
from pathlib import Path

import yaml

root, chance = Path(sys.argv[1]), random.Random(sys.argv[2])
TYPES = """f32[] f32[0] f32[4] f32[2,4] f32[4,4] f32[?,?] f32[2,4,4] f32[1,4,4,4] f32[4,4,1,1]
    f32[?,?,?,?] f32[1,2,2,2,2] f32[*] ? i64[] i64[2] i64[4,0] i64[?] i8[4,4] u8[4,4] bool[] bool[4]
    f16[4,4] complex64[4] string[4] f32[4611686018427387904,4]"""
CONSTANTS = ["i64[] [0]", "i64[] [-1]", "i64[2] [2, 2]", "i64[4,0] []", "u8[4,4] splat(1)"]
INTEGERS = [0, 0, 1, 1, 1, 2, 2, -1, 4, -5, 2**31, 2**63 - 1, -(2**63)]
FBS = (root / "schemas/executorch/xnnpack.fbs").read_text()
FBS_KINDS = {"uint": "int", "[uint]": "ints", "float": "double"}


def literal(kind):
    if kind == "any":
        kind = chance.choice(["int", "double", "bool"])
    if kind in ("ints", "doubles"):
        count = chance.choice([0, 1, 2, 2, 2, 4])
        return f"[{', '.join(literal(kind[:-1]) for _ in range(count))}]"
    reals = ["0.0", "0.5", "2.0", "-1.0", "1e300", "inf", "nan"]
    texts = ['"none"', '"floor"', '"relu"', '"ASYMMETRIC"']
    choices = {"int": INTEGERS, "bool": ["true", "false"], "string": texts}
    return str(chance.choice(choices.get(kind, reals)))


def attribute_kinds(row):
    table = re.search(rf"table {row.get('options')} {{(.*?)}}", FBS, re.DOTALL)
    for name, kind in re.findall(r"(\w+): (\S+);", table[1] if table else ""):
        if not name.endswith(("_id", "flags")):
            yield name, FBS_KINDS[kind]
    for name, entry in row.get("attributes", {}).items():
        yield name, entry if isinstance(entry, str) else entry["kind"]


def repeated(port):
    return chance.randrange(4) if port.endswith("*") else 1


values = [f"%x{index}" for index in range(len(TYPES.split()))]
inputs = [f"{value}: {spelling}" for value, spelling in zip(values, TYPES.split(), strict=True)]
lines = [f"%c{index} = const {constant}" for index, constant in enumerate(CONSTANTS)]
values += [f"%c{index}" for index in range(len(CONSTANTS))]
outputs = []
for path in sorted((root / "metadata/executorch").glob("*.yaml")):
    document = yaml.load(path.read_text(), yaml.CSafeLoader)
    for row in document["operators"] * 12:
        kinds = dict(attribute_kinds(row))
        if "decode" not in row or "graph" in kinds.values():
            continue
        favourite = chance.choice(values)
        operands = [
            "none"
            if port.endswith("?") and chance.random() < 0.7
            else chance.choice([favourite, chance.choice(values)])
            for port in row.get("operands", [])
            for _ in range(repeated(port))
        ]
        count = sum(map(repeated, row.get("results", [])))
        results = [f"%r{len(outputs) + index}" for index in range(count)]
        outputs += results
        attributes = ", ".join(f"{name} = {literal(kind)}" for name, kind in kinds.items())
        call = f"{document['dialect']}.{row['name']}({', '.join(operands)}) {{{attributes}}}"
        lines.append(f"{', '.join(results)} = {call}" if results else call)

print(f"model executorch {{ graph @forward({', '.join(inputs)}) -> ({', '.join(outputs)}) {{")
print(*lines, "} }", sep="\n")
