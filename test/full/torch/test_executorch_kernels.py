"""Each kernel, in a program of one instruction, against PyTorch and the ExecuTorch runtime."""

import faulthandler
import functools
import multiprocessing
import warnings
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

import executorch.exir.passes._quant_patterns_and_replacements  # Defines quantised operators.
import executorch.exir.passes.dim_order_ops_registry
import executorch.kernels.quantized  # noqa: F401
import numpy as np
import pytest
import torch
import yaml
from executorch.runtime import Runtime

from modelgraph.check import assert_close
from support import pte
from support.kernel_cases import CASES

METADATA = Path(__file__).parents[3] / "metadata/executorch"
ROWS = {
    f"{document['dialect']}::{row['name']}": row
    for name in ("aten", "dim_order_ops", "et_copy", "executorch_prim", "quantized_decomposed")
    for document in [yaml.load((METADATA / f"{name}.yaml").read_text(), yaml.CSafeLoader)]
    for row in document["operators"]
}
# Their extra results are empty, and differ in shape from one implementation to the next.
ONE_RESULT = ("_native_batch_norm_legit.out", "_native_batch_norm_legit_no_training.out")


def qualified(name):
    return name if "::" in name else f"aten::{name}"


def with_defaults(name, args):
    """Every argument, and a function that runs the functional form of the kernel in PyTorch."""
    space, _, rest = qualified(name).partition("::")
    base, _, overload = rest.partition(".")
    packet = getattr(getattr(torch.ops, space), base)
    if (overload or "default") not in packet.overloads():
        attributes = ROWS[qualified(name)]["attributes"].values()
        omitted = [None for attribute in attributes if attribute["wire"] >= len(args)]
        return [*args, *omitted], lambda: packet(*args)
    schema = getattr(packet, overload or "default")._schema
    arguments = [argument for argument in schema.arguments if not argument.is_out]
    args = [*args, *(argument.default_value for argument in arguments[len(args) :])]
    copies = [arg.clone() if torch.is_tensor(arg) else arg for arg in args]
    named = {a.name: value for a, value in zip(arguments, copies, strict=True) if a.kwarg_only}
    return args, lambda: packet(*copies[: len(args) - len(named)], **named)


def build(name, args, results, *, constants, dynamic):
    """With `constants`, only the first tensor is an input."""
    method, feeds = pte.Method(), []

    def slot(arg):
        if isinstance(arg, torch.dtype):
            return pte.SCALAR_TYPES[str(arg).removeprefix("torch.")]
        if isinstance(arg, list) and any(map(torch.is_tensor, arg)):
            return (tuple if "index" in name else list)(map(slot, arg))
        if not torch.is_tensor(arg):
            return arg
        if constants and feeds:
            return method.constant(arg.numpy())
        is_filter = len(feeds) > 0 and ("convolution" in name or "mixed" in name)
        feeds.append(arg.contiguous().numpy())
        return method.input(arg.shape, arg.numpy().dtype, dynamic=dynamic and not is_filter)

    slots = [slot(arg) for arg in args]
    outs = [method.tensor(r.shape, r.numpy().dtype, dynamic=dynamic) for r in results]
    if name.endswith("_"):
        outs = [method.raw_call(name, *slots, slots[0])]
    elif ROWS[qualified(name)]["results"] == ["results*"]:
        method.call(name, *slots, method.value(outs))
    else:
        method.raw_call(name, *slots, *outs, outs if len(outs) > 1 else outs[0])
    return pte.program(method.returning(*outs[: 1 if name in ONE_RESULT else None])), feeds


def execute(program, feeds):
    faulthandler.disable()
    method = Runtime.get().load_program(program).load_method("forward")
    return [np.array(r) for r in method.execute([torch.from_numpy(feed) for feed in feeds])]


@functools.cache
def worker():
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork"))


def run_in_runtime(program, feeds):
    """None if the runtime lacks the kernel or refuses the call, which it may do by aborting."""
    try:
        return worker().submit(execute, program, feeds).result()
    except BrokenProcessPool:
        worker.cache_clear()
    except RuntimeError:
        pass
    return None


def expected_results(name, args, eager):
    x = args[0]
    # These have no implementation in PyTorch.
    if "mixed_mm" in name:
        return [x @ (args[1] * args[2][:, None])]
    if "mixed_linear" in name:
        groups = args[1].view(*args[2].view(4, -1).shape, -1) * args[2].view(4, -1, 1)
        return [x @ groups.flatten(1).T]
    if name == "quantized_decomposed::add.out":
        real = (x.float() - args[2]) * args[1] + (args[5].float() - args[7]) * args[6]
        return [(real / args[10] + args[11]).round().clamp(0, 255).to(x.dtype)]
    results = eager()
    return list(results) if isinstance(results, list | tuple) else [results]


@pytest.mark.parametrize("case", CASES, ids=[f"{n}-{case[0]}" for n, case in enumerate(CASES)])
def test_kernel(case, tools):
    name = case[0]
    args, eager = with_defaults(name, case[1:])
    results = expected_results(name, args, eager)
    expected = [r.numpy() for r in results[: 1 if name in ONE_RESULT else None]]
    path = tools.scratch / "model.pte"
    for constants, dynamic in ((True, False), (False, True)):
        program, feeds = build(name, args, results, constants=constants, dynamic=dynamic)
        path.write_bytes(program)
        if any(np.iscomplexobj(feed) for feed in feeds):
            assert tools.lint(path) == []
            continue
        actual = tools.convert_and_run(path, feeds)
        assert_close(actual, expected)
        # Unlike PyTorch's, the runtime's integer remainder has the sign of the dividend.
        if dynamic or (name.startswith("remainder") and expected[0].dtype.kind == "i"):
            continue
        if native := run_in_runtime(program, feeds):
            assert_close(actual, native)
        elif "nonstandard" not in ROWS[qualified(name)].get("traits", []):
            warnings.warn(f"the runtime refuses {name}: compared with PyTorch only", stacklevel=1)


PRIMITIVES = [
    *((f"{name}.Scalar", *args) for name in ("add", "sub", "mul") for args in ((7, -2), (7, 0.5))),
    *((f"{name}.Scalar", 7, 2) for name in ("sym_max", "sym_min", "eq", "gt", "lt", "ge", "le")),
    *((name, 7, 2) for name in ("floordiv.Scalar", "floordiv.int", "mod.Scalar", "mod.int")),
    *((f"{name}.Scalar", -2.5) for name in ("neg", "ceil", "round", "trunc", "sym_int")),
    ("floordiv.Scalar", -7, 2),
    ("truediv.Scalar", 7, 2),
    ("sym_float.Scalar", 7),
    ("sym_not.Scalar", True),
    ("sym_ite.Scalar", False, 1, 2),
]


@pytest.mark.parametrize("case", PRIMITIVES, ids=str)
def test_primitive(case, tools):
    """The first argument comes out of a tensor, and the runtime says what the result is."""
    name, first, *rest = case
    feed = np.array([first])

    def program(result):
        method = pte.Method()
        item = method.value(type(first)())
        method.raw_call("_local_scalar_dense", method.input([1], feed.dtype), item)
        out = method.raw_call(f"executorch_prim::{name}", item, *rest, method.value(result))
        return pte.program(method.returning(out))

    (expected,) = run_in_runtime(program(0), [feed])
    path = tools.scratch / "model.pte"
    path.write_bytes(program(type(expected.item())()))
    assert_close(tools.convert_and_run(path, [feed]), [expected])


def test_every_kernel_is_called():
    """But for those with unspecified results, and those that programs with a structure call."""
    called = {qualified(case[0]) for case in CASES}
    called |= {f"executorch_prim::{case[0]}" for case in PRIMITIVES}
    assert {name.partition("::")[2].partition(".")[0] for name in ROWS.keys() - called} == {
        *("empty", "_empty_dim_order", "rand", "randn", "_h2d_copy", "_d2h_copy"),
        *("sym_size", "sym_numel", "_local_scalar_dense", "et_view", "et_copy_index"),
    }
