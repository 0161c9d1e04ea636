"""Run a converted model in ONNX Runtime and report the error of each output.

The exit status is 0 if every output is within the tolerance, 1 if one is not, and 2 if the check
could not be made.

examples:
  mgcheck model.onnx --data io.npz
  mgcheck model.onnx --against model.tflite
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modelgraph.check import Array, Tolerance


def printable(text: object) -> str:
    """Keeps a model's names from acting on the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def pick(arrays: dict[str, Array], ports: Sequence[Any], prefix: str) -> list[Array]:
    """For each input or output, the array with its name, or else with its position."""
    picked = []
    for index, port in enumerate(ports):
        found = arrays.get(port.name, arrays.get(f"{prefix}{index}"))
        if found is None:
            raise ValueError(
                f"the data has no array '{port.name}' or '{prefix}{index}', only {sorted(arrays)}"
            )
        picked.append(found)
    return picked


def tolerance_for(args: argparse.Namespace) -> Tolerance:
    from modelgraph import check

    tolerance = check.QUANTIZED if args.quantized else check.FLOAT
    given = {"relative": args.rtol, "absolute": args.atol, "steps": args.steps}
    return replace(tolerance, **{key: value for key, value in given.items() if value is not None})


def run(args: argparse.Namespace) -> bool:
    import numpy as np

    from modelgraph import check

    session = check.open_onnx(args.model)
    arrays = {}
    if args.data:
        with np.load(args.data, allow_pickle=False) as archive:
            arrays = dict(archive)
        inputs = pick(arrays, session.get_inputs(), "in")
    else:
        inputs = check.seeded_inputs(args.against, args.seed)
    if args.against:
        expected = check.run_litert(args.against, inputs, reference=not args.optimized_kernels)
    else:
        expected = pick(arrays, session.get_outputs(), "out")

    actual = check.run_session(session, inputs)
    if len(actual) != len(expected):
        print(f"FAIL the model has {len(actual)} outputs, expected {len(expected)}")
        return False
    passed = True
    for port, got, wanted in zip(session.get_outputs(), actual, expected, strict=True):
        result = check.compare(got, wanted, tolerance_for(args))
        print(f"{'ok  ' if result.passed else 'FAIL'} {printable(port.name)}: {result.summary}")
        passed &= result.passed
    return passed


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "mgcheck", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("model", type=Path, help="the ONNX model")
    add("--data", type=Path, metavar="NPZ", help="arrays named as in the model, or in0, out0, ...")
    add("--against", type=Path, metavar="TFLITE", help="take expected outputs from LiteRT")
    add("--optimized-kernels", action="store_true", help="use those, not LiteRT's reference ones")
    add("--seed", type=int, default=0, help="for the inputs, where there is no --data")
    add("--quantized", action="store_true", help="allow 3%% and 3 steps, not 0.1%% and none")
    add("--rtol", type=float, help="float error, as a share of the largest expected magnitude")
    add("--atol", type=float, help="float error on top of that")
    add("--steps", type=int, help="error of 8-bit and 16-bit integers")
    args = parser.parse_args(argv)
    if not args.data and not args.against:
        parser.error("give --data, --against or both")

    try:
        return 0 if run(args) else 1
    except ModuleNotFoundError as error:
        extra = "litert" if args.against else "check"
        message = f"{error.name} is missing; run pip install 'modelgraph[{extra}]'"
    except Exception as error:  # The runtimes raise types of their own.
        message = str(error)
    print(f"mgcheck: error: {printable(message)}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
