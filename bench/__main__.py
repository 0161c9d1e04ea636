"""Prints each speed target with its measured ratio. Peers are measured in the same run."""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import onnx

from bench import models
from bench.encodings import ENCODINGS
from bench.measure import Command, Table, call_seconds, mib, private_bytes, seconds
from modelgraph import check

CHECKER = "import onnx, sys; onnx.checker.check_model(sys.argv[1], full_check=True)"
TOOLS = "mglint", "mgconvert", "mgopt", "mginfo", "mgdiff"
LAYER_BYTES = 4 * models.WIDE**2


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.inputs = models.Inputs(args.bin.parent / "bench")
        self.output = self.inputs.folder / "output.onnx"
        self.table = Table()
        self.formats = [suffix for suffix in models.LAYERS if suffix in (args.formats or [suffix])]

    def tool(self, name: str, model: Path, *options: str) -> Command:
        rest: dict[str, Command] = {"mgconvert": ["-o", self.output], "mgdiff": [model]}
        return [self.args.bin / name, model, *rest.get(name, []), *options]

    def time(self, command: Command) -> float:
        return seconds(command, prepare=["rm", "-f", self.output] if self.output in command else ())

    def as_onnx(self, model: Path) -> Path:
        """What a peer that reads only ONNX is given."""
        subprocess.run(self.tool("mgconvert", model), capture_output=True, check=True)
        return self.output.replace(self.inputs.folder / "peer.onnx")

    def networks(self) -> list[Path]:
        command = [self.args.tf2onnx_python, Path(__file__).with_name("keras_models.py")]
        folder = self.inputs.make(
            "keras", lambda path: subprocess.run([*command, path], capture_output=True, check=True)
        )
        return [*sorted(folder.iterdir()), *self.args.tflite]

    def real(self) -> None:
        lite = next(model for model in self.networks() if model.stem == "mobilenet-v2")
        sources = {
            "tflite": lite,
            "onnx": self.inputs.make(
                f"{lite.stem}.onnx", lambda path: self.as_onnx(lite).rename(path)
            ),
        }
        encoded = [
            self.encoded(sources[source], suffix) for suffix, (source, _) in ENCODINGS.items()
        ]
        small = {model.name: model for model in sources.values()} | {
            f"{model.parent.name}/{model.name}": model for model in self.args.real
        }

        self.table.start("Lint a real network, whole process", "mglint", "onnx.checker")
        for name, model in small.items():
            peer = self.time([sys.executable, "-c", CHECKER, self.as_onnx(model)])
            self.table.faster(name, self.time(self.tool("mglint", model)), peer, 50)
        self.table.start_times("A real network through each tool", TOOLS)
        for name, model in (small | {model.name: model for model in encoded}).items():
            self.table.times(name, [self.time(self.tool(tool, model)) for tool in TOOLS])

    def lint(self) -> None:
        self.table.start("Lint a small model, whole process", "mglint", "onnx.checker")
        small = self.inputs.graph("onnx", 100)
        peer = self.time([sys.executable, "-c", CHECKER, small])
        for suffix in self.formats:
            self.table.faster(
                f"100 nodes, .{suffix}",
                self.time(self.tool("mglint", self.inputs.graph(suffix, 100))),
                peer,
                50,
            )

        def checker(model: Path) -> float:
            return statistics.median(
                call_seconds(partial(onnx.checker.check_model, model, full_check=True))
                for _ in range(3)
            )

        self.table.start("Lint a 100,000-node graph", "mglint", "onnx.checker, inside Python")
        chain = self.inputs.shaped(models.chain, 100_000)
        self.table.faster(
            "a chain, .onnx", self.time(self.tool("mglint", chain)), checker(chain), 10
        )
        quantized = self.inputs.shaped(models.lite_quantized, 100_000, "tflite")
        peer = checker(self.as_onnx(quantized))
        self.table.faster(
            "int8 convolutions, .tflite", self.time(self.tool("mglint", quantized)), peer, 10
        )
        peer = checker(self.inputs.graph("onnx", 100_000))
        for suffix in self.formats:
            self.table.faster(
                f"residual layers, .{suffix}",
                self.time(self.tool("mglint", self.inputs.graph(suffix, 100_000))),
                peer,
                10,
            )

    def weights(self) -> None:
        self.table.start("Lint a weight-heavy model", "mglint", "cat")
        heavy = {f"256 MiB, .{suffix}": self.inputs.heavy(suffix, 16) for suffix in self.formats}
        for name, model in heavy.items():
            self.table.within(
                name, self.time(self.tool("mglint", model)), self.time(["cat", model]), 1.5
            )

        self.table.start("Convert a weight-heavy model", "mgconvert", "cp")
        for name, model in (heavy | self.rewritten()).items():
            peer = self.time(["cp", "--reflink=never", model, self.output])
            self.table.within(
                name, self.time(self.tool("mgconvert", model)), peer, 2 if name in heavy else 4
            )

    def rewritten(self) -> dict[str, Path]:
        return {
            "256 MiB to transpose, .tflite": self.inputs.shaped(
                models.lite_convolutions, 16, "tflite"
            ),
            "256 MiB of int4 to transpose, .tflite": self.inputs.shaped(
                models.lite_nibbles, 16, "tflite"
            ),
        }

    def memory(self) -> None:
        self.table.start("Private memory", "Peak", "Allowance")
        cases = [(name, model, LAYER_BYTES) for name, model in self.rewritten().items()]
        quantized = self.inputs.shaped(models.lite_quantized, 100_000, "tflite")
        cases.append(("100,000 int8 nodes, .tflite", quantized, 1024 * 100_000))
        for suffix in self.formats:
            cases.append((f"256 MiB, .{suffix}", self.inputs.heavy(suffix, 16), 0))
            cases += [
                (f"{size:,} nodes, .{suffix}", self.inputs.graph(suffix, size), 1024 * size)
                for size in self.args.nodes
            ]
        for name, model, extra in cases:
            for tool in "mglint", "mgconvert":
                self.table.within(
                    f"{tool}, {name}", private_bytes(self.tool(tool, model)), 2**26 + extra, 1, mib
                )

    def tf2onnx(self) -> None:
        python = self.args.tf2onnx_python
        converted = {}
        self.table.start("Convert a real network, whole process", "mgconvert", "tf2onnx")
        for index, model in enumerate(self.networks()):
            ours, theirs = (
                self.inputs.folder / f"{side}-{index}.onnx" for side in ("ours", "theirs")
            )
            command = [python, "-m", "tf2onnx.convert", "--tflite", model, "--output", theirs]
            peer = call_seconds(partial(subprocess.run, command, capture_output=True, check=True))
            self.table.faster(model.stem, self.time(self.tool("mgconvert", model)), peer, 200)
            converted[model] = self.output.replace(ours), theirs

        self.table.start("Run the result in ONNX Runtime", "mgconvert's", "tf2onnx's")
        for model, pair in converted.items():
            sessions, inputs = (
                [check.open_onnx(path) for path in pair],
                check.seeded_inputs(model, 0),
            )
            # Taking turns spreads any drift over both.
            times = [
                [call_seconds(partial(check.run_session, session, inputs)) for session in sessions]
                for _ in range(300)
            ]
            own_time, peer_time = map(statistics.median, zip(*times, strict=True))
            # Equal graphs measure up to 2% apart.
            self.table.within(model.stem, own_time, peer_time, 1.02)
            own, other = (
                sum(node.op_type == "Transpose" for node in onnx.load(path).graph.node)
                for path in pair
            )
            self.table.within(f"{model.stem}, Transpose nodes", own, other, 1, str)

    def scaling(self) -> None:
        series: dict[str, dict[str, Path]] = {}

        def add(kind: str, make: Callable[[int], Path], sizes: Sequence[int]) -> None:
            series[kind] = {f"{size:,} nodes": make(size) for size in [sizes[0] // 10, *sizes]}

        sizes = self.args.nodes
        for suffix in self.formats:
            add(f".{suffix}", partial(self.inputs.graph, suffix), sizes)
            series[f"weights, .{suffix}"] = {
                f"{16 * n} MiB": self.inputs.heavy(suffix, n) for n in (2, 20)
            }
        for name, generator in models.SHAPES.items():
            add(name, partial(self.inputs.shaped, generator), sizes)
        # These take minutes to generate at the larger sizes.
        add(
            "int8, .tflite",
            partial(self.inputs.shaped, models.lite_quantized, suffix="tflite"),
            sizes[:1],
        )
        for suffix in ENCODINGS:
            add(f".{suffix}", partial(self.encoded_graph, suffix), sizes[:1])

        self.table.start("Ten times the size", "Time", "At a tenth")
        for (kind, inputs), tool in itertools.product(series.items(), TOOLS):
            options = ["--optimize"] if (kind, tool) == ("transposes", "mgconvert") else []
            times = [
                (size, self.time(self.tool(tool, model, *options)))
                for size, model in inputs.items()
            ]
            for (_, small), (size, large) in itertools.pairwise(times):
                self.table.within(f"{tool}, {size}, {kind}", large, small, 12)
        small, large = (
            self.time(self.tool("mglint", self.folder_of(count))) for count in (100, 1000)
        )
        self.table.within("mglint, a folder of 1,000 models", large, small, 12)

    def encoded(self, model: Path, suffix: str) -> Path:
        _, write = ENCODINGS[suffix]
        return self.inputs.make(
            f"{model.stem}.{suffix}", lambda path: write(model, path, self.args.bin)
        )

    def encoded_graph(self, suffix: str, nodes: int) -> Path:
        source, _ = ENCODINGS[suffix]
        return self.encoded(self.inputs.graph(source, nodes), suffix)

    def folder_of(self, count: int) -> Path:
        def write(folder: Path) -> None:
            folder.mkdir(exist_ok=True)
            for index in range(count):
                suffix = list(models.LAYERS)[index % len(models.LAYERS)]
                shutil.copy(self.inputs.graph(suffix, 100), folder / f"{index}.{suffix}")

        return self.inputs.make(f"folder-{count}", write)


def main() -> None:
    groups = ["real", "lint", "weights", "memory", "tf2onnx", "scaling"]
    parser = argparse.ArgumentParser("bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--formats", nargs="+", choices=list(models.LAYERS))
    parser.add_argument("--bin", type=Path, required=True, help="the folder of the tools")
    parser.add_argument("--tf2onnx-python", type=Path, help="a Python that has tf2onnx")
    parser.add_argument("--tflite", type=Path, nargs="+", default=[], help="more real networks")
    parser.add_argument(
        "--real", type=Path, nargs="+", default=[], help="small ones, in any format"
    )
    parser.add_argument(
        "--nodes", type=int, nargs="+", default=[100_000, 1_000_000], help="each ten times the last"
    )
    args = parser.parse_args()

    processor = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].split("\n")[0]
    peers = ", ".join(f"{name} {version(name)}" for name in ("onnx", "onnxruntime"))
    print(f"{processor}, {os.cpu_count()} cores; {peers}.")
    bench = Bench(args)
    for group in args.only:
        getattr(bench, group)()
    print(f"\n{bench.table.rows - bench.table.misses} of {bench.table.rows} targets met.")


if __name__ == "__main__":
    main()
