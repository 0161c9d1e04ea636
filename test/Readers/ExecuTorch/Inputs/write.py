"""Writes the named cases, as NAME.pte, into the folder given first."""

import sys
from pathlib import Path

from support import pte, pte_cases


def single(emit):
    m = pte.Method()
    emit(m, m.input([4]))
    return pte.program(m.returning(m.inputs[0]))


def deep(m, x):
    for position in range(200):
        m.jump_unless(x, 400 - position)
    m.instructions += [{"instr_args_type": "FreeCall", "instr_args": {}}] * 200


def xnnpack_without_value():
    g = pte.Xnnpack()
    g.node("Abs", input_id=7, output_id=g.value([4], output=0))
    return pte_cases.delegated("XnnpackBackend", g.payload(), [], [([4],)])


def xnnpack_without_result():
    g = pte.Xnnpack()
    g.node("Abs", input_id=g.value([4], input=0), output_id=g.value([4], output=1))
    return pte_cases.delegated("XnnpackBackend", g.payload(), [[4]], [([4],), ([4],)])


CASES = {
    **{case.__name__: case for case in pte_cases.PROGRAMS},
    "bundle": lambda: pte.bundle(pte_cases.state()),
    "truncated": lambda: pte_cases.xnnpack()[:-20],
    "no_value": lambda: single(lambda m, x: m.move(pte.Slot(9), x)),
    "no_operator": lambda: single(lambda m, x: m.emit("KernelCall", op_index=3)),
    "wild_jump": lambda: single(lambda m, x: m.jump_unless(x, 9)),
    "deep": lambda: single(deep),
    "damaged_payload": xnnpack_without_value,
    "unbound_result": xnnpack_without_result,
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:]:
    (folder / f"{name}.pte").write_bytes(CASES[name]())
