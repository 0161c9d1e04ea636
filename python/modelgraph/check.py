"""Runs models and compares their outputs."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Tolerance:
    """How far an output may be from the expected one."""

    #: For floats, as a share of the largest expected magnitude.
    relative: float = 1e-3
    #: For floats, added to the relative part.
    absolute: float = 1e-5
    #: For integers of up to 16 bits. Wider ones hold indices and counts, and must be exact.
    steps: int = 0


FLOAT = Tolerance()
#: Runtimes round each quantised layer in their own way.
QUANTIZED = Tolerance(relative=3e-2, steps=3)


@dataclass(frozen=True)
class Comparison:
    passed: bool
    summary: str


def compare(actual: Array, expected: Array, tolerance: Tolerance = FLOAT) -> Comparison:
    if actual.shape != expected.shape:
        return Comparison(False, f"shape {actual.shape}, expected {expected.shape}")
    if expected.dtype.kind in "SUO":
        wrong = int(np.count_nonzero(actual.astype(str) != expected.astype(str)))
        return Comparison(wrong == 0, f"{wrong} of {expected.size} strings differ")
    if actual.dtype != expected.dtype:
        return Comparison(False, f"type {actual.dtype}, expected {expected.dtype}")

    if expected.dtype.kind in "fc":
        finite = np.isfinite(expected)
        if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
            return Comparison(False, "NaN or infinite values differ")
        got, wanted = (array[finite].astype(np.complex128) for array in (actual, expected))
        error = float(np.abs(got - wanted).max(initial=0))
        # No runtime is closer than a few roundings of the type.
        relative = max(tolerance.relative, 8 * float(np.finfo(expected.dtype).eps))
        allowed = relative * float(np.abs(wanted).max(initial=0)) + tolerance.absolute
    else:
        # Python's integers cannot overflow.
        differ = actual != expected
        distances = np.abs(actual[differ].astype(object) - expected[differ].astype(object))
        error = float(distances.max(initial=0))
        is_narrow = expected.dtype.kind in "iu" and expected.dtype.itemsize <= 2
        allowed = tolerance.steps if is_narrow else 0
    return Comparison(error <= allowed, f"largest error {error:.4g}, allowed {allowed:.4g}")


def assert_close(
    actual: Sequence[Array], expected: Sequence[Array], tolerance: Tolerance = FLOAT
) -> None:
    if len(actual) != len(expected):
        raise AssertionError(f"{len(actual)} outputs, expected {len(expected)}")
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        result = compare(np.asarray(got), np.asarray(wanted), tolerance)
        if not result.passed:
            raise AssertionError(f"output {index}: {result.summary}")


def _int8_kernels_saturate() -> bool:
    """ONNX Runtime's fused int8 kernels overflow on x86 processors without VNNI."""
    cpu = Path("/proc/cpuinfo")
    return platform.machine() == "x86_64" and cpu.exists() and "vnni" not in cpu.read_text()


def open_onnx(model: Path | str, *, optimize: bool = True, threads: int = 1) -> Any:
    """An ONNX Runtime session on the CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if _int8_kernels_saturate():
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def run_session(session: Any, inputs: Sequence[Array]) -> list[Array]:
    """Feeds the inputs by position."""
    names = [value.name for value in session.get_inputs()]
    if len(names) != len(inputs):
        raise ValueError(f"the model takes {len(names)} inputs, but {len(inputs)} were given")
    arrays = [np.asarray(value) for value in inputs]
    feeds = [a.astype(str).astype(object) if a.dtype.kind in "SU" else a for a in arrays]
    return [np.asarray(value) for value in session.run(None, dict(zip(names, feeds, strict=True)))]


def run_onnx(model: Path | str, inputs: Sequence[Array], *, optimize: bool = True) -> list[Array]:
    return run_session(open_onnx(model, optimize=optimize), inputs)


def open_litert(model: Path | str, *, reference: bool = True) -> Any:
    """A LiteRT interpreter without delegates, on its reference kernels or its optimised ones."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = (
        OpResolverType.BUILTIN_REF
        if reference
        else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    return Interpreter(model_path=str(model), experimental_op_resolver_type=kernels)


def run_litert(
    model: Path | str, inputs: Sequence[Array], *, reference: bool = True
) -> list[Array]:
    """One call from the initial state. Inputs and outputs are in the subgraph's order."""
    interpreter = open_litert(model, reference=reference)
    feeds = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for details, value in feeds:
        if tuple(details["shape"]) != np.shape(value):
            interpreter.resize_tensor_input(details["index"], np.shape(value))
    interpreter.allocate_tensors()
    for details, value in feeds:
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def seeded_inputs(model: Path | str, seed: int) -> list[Array]:
    """Random inputs for a TFLite model, at its stored sizes."""
    random = np.random.default_rng(seed)
    inputs: list[Array] = []
    for details in open_litert(model).get_input_details():
        dtype, shape = np.dtype(details["dtype"]), tuple(details["shape"])
        if dtype.kind == "f":
            inputs.append(random.standard_normal(shape).astype(dtype))
        elif dtype.kind in "iu" and dtype.itemsize <= 2:
            limits = np.iinfo(dtype)
            inputs.append(random.integers(limits.min, limits.max, shape, dtype, endpoint=True))
        elif dtype.kind in "iub":
            # Wide integers are indices or masks, for which little else is safe.
            inputs.append(random.integers(0, 2, shape).astype(dtype))
        else:
            raise ValueError(f"cannot make up input '{details['name']}' of type {dtype}")
    return inputs
