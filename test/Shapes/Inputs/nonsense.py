"""Prints models that apply every ONNX operator to arbitrary shapes, numbers and attributes.

Element types and counts follow the schemas, so that the nodes reach their shape functions.
"""

import random
import sys
from pathlib import Path

import yaml

NUMBERS = [0, 1, 1, 2, 2, 3, 4, -1, -1, -2, 7, 65, 2**31, 2**63 - 1, -(2**63)]
EXTENTS = ["0", "1", "1", "2", "2", "3", "4", "N", "M", "?", "-1", str(2**62)]
TEXTS = ["", "SAME_UPPER", "bidirectional", "not_larger", "i,i", "...ij->j...", "\\xFF->"]


def number(rng):
    return rng.choice(NUMBERS if rng.random() < 0.5 else [1, 2])


def numbers(rng, count):
    return ", ".join(str(number(rng)) for _ in range(count))


def attribute(rng, kind):
    return {
        "int": str(number(rng)),
        "ints": f"[{numbers(rng, rng.choice([0, 1, 2, 2, 4]))}]",
        "float": rng.choice(["0.0", "1.5", "nan", "-inf"]),
        "floats": rng.choice(["[0.5, 2.0]", "[nan]", "[1.0, 1.0, 2.0, inf]"]),
        "string": f'"{rng.choice(TEXTS)}"',
        "strings": '["a"]',
        "tensor": rng.choice(["const i64[1] [3]", "const f32[0] []"]),
        "type": "type f32[N]",
    }.get(kind)


def operand(rng, name, elements, lines):
    element = "i64" if "i64" in elements else elements[0]
    rank = rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 64])
    shape = "*" if rng.random() < 0.1 else ",".join(rng.choices(EXTENTS, k=rank))
    if element == "i64" and rng.random() < 0.5:
        shape, count = rng.choice([("", 1), ("0", 0), ("1", 1), ("2", 2), ("4", 4), ("2,2", 4)])
        lines.append(f"%{name} = const i64[{shape}] [{numbers(rng, count)}]")
    elif element == "f32" and rng.random() < 0.2:
        lines.append(f"%{name} = const f32[2] [{rng.choice(['0.5', 'inf', '1e30'])}, 2.0]")
    else:
        outer, _, inner = element.rstrip(">").rpartition("<")
        kind = f"{inner}[{shape}]" if element != "other" else "?"
        kind = f"{outer}<{kind}{'>' * element.count('<')}" if outer else kind
        lines.append(f"%{name} = undefined : {kind}")
    return f"%{name}"


def ports(rng, spelt):
    for port in spelt:
        name, _, variable = port.partition(":")
        for _ in range(rng.randint(1, 3) if name[-1] in "+*" else 1):
            yield None if name[-1] == "?" and rng.random() < 0.5 else variable.lstrip("~")


def node(rng, dialect, row, prefix, lines):
    operands = [
        "none"
        if variable is None
        else operand(rng, f"{prefix}_{at}", row.get("types", {}).get(variable, [variable]), lines)
        for at, variable in enumerate(ports(rng, row.get("operands", [])))
    ]
    results = [f"%{prefix}_r{at}" for at, _ in enumerate(ports(rng, row["results"]))]
    attrs = []
    for name, spec in row.get("attributes", {}).items():
        spec = spec if isinstance(spec, dict) else {"kind": spec}
        wanted = spec.get("required") or rng.random() < 0.3
        if wanted and (value := attribute(rng, spec["kind"])):
            attrs.append(f"{name} = {value}")
    call = f'"{dialect}".{row["name"]}({", ".join(operands)})'
    lines.append(f"{', '.join(results)} = {call} {{{', '.join(attrs)}}}")


def main(metadata, repeats):
    rng = random.Random(repeats)
    for path in sorted(Path(metadata).glob("*.yaml")):
        table = yaml.load(path.read_text(), yaml.CSafeLoader)
        for row in table["operators"]:
            lines = []
            for repeat in range(repeats):
                node(rng, table["dialect"], row, f"v{repeat}", lines)
            domain = "" if table["dialect"] == "onnx" else table["dialect"]
            print(f'model onnx opset("{domain}" = {row["since"]}) {{\ngraph @main() -> () {{')
            print("\n".join(lines), "}}", "// -----", sep="\n")
    print("model onnx { graph @last() -> () {} }")


main(sys.argv[1], int(sys.argv[2]))
