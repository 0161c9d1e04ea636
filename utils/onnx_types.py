"""The spellings that metadata/ has for the types in the registries of onnx and onnxruntime."""

import re
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[1]


def element_spellings() -> dict[str, str]:
    """The textual IR's spelling of each type, by the name that the registries use."""
    table = (ROOT / "include/modelgraph/IR/ElementTypes.def").read_text()
    rows = re.findall(r'^ELEMENT_TYPE\(\w+, "(\w+)", \w+, \d+, ([1-9]\d*)\)', table, re.MULTILINE)
    names = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()}
    # An older onnx lacks the newest types.
    return {names[int(code)]: spelling for spelling, code in rows if int(code) in names}


ELEMENTS = element_spellings()
WRAPPERS = {
    "tensor": "{}",
    "sparse_tensor": "sparse<{}>",
    "seq(tensor": "seq<{}>",
    "optional(tensor": "optional<{}>",
    "optional(seq(tensor": "optional<seq<{}>>",
}
TYPES = {
    f"{wrapper}({element}": pattern.format(spelling)
    for wrapper, pattern in WRAPPERS.items()
    for element, spelling in ELEMENTS.items()
}


def spell_type(name: str) -> str:
    """'seq(tensor(float))' becomes 'seq<f32>'."""
    return TYPES.get(name.rstrip(")"), "other")
