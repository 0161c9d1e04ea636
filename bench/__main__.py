"""Prints each speed target with its measured ratio. Peers are measured in the same run."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import onnx

from bench import models
from bench.measure import Command, Table, call_seconds, mib, private_bytes, seconds
from modelgraph import check

CHECKER = "import onnx, sys; onnx.checker.check_model(sys.argv[1], full_check=True)"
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
        transposed = self.inputs.shaped(models.lite_convolutions, 16, "tflite")
        for name, model in [*heavy.items(), ("256 MiB to transpose, .tflite", transposed)]:
            peer = self.time(["cp", "--reflink=never", model, self.output])
            self.table.within(
                name,
                self.time(self.tool("mgconvert", model)),
                peer,
                4 if model == transposed else 2,
            )

    def memory(self) -> None:
        self.table.start("Private memory", "Peak", "Allowance")
        cases = [
            (
                "256 MiB to transpose, .tflite",
                self.inputs.shaped(models.lite_convolutions, 16, "tflite"),
                LAYER_BYTES,
            )
        ]
        for suffix in self.formats:
            cases.append((f"256 MiB, .{suffix}", self.inputs.heavy(suffix, 16), 0))
            cases.append(
                (f"100,000 nodes, .{suffix}", self.inputs.graph(suffix, 100_000), 1024 * 100_000)
            )
        for name, model, extra in cases:
            for tool in "mglint", "mgconvert":
                self.table.within(
                    f"{tool}, {name}", private_bytes(self.tool(tool, model)), 2**26 + extra, 1, mib
                )

    def tf2onnx(self) -> None:
        python = self.args.tf2onnx_python
        script = Path(__file__).with_name("keras_models.py")
        folder = self.inputs.make(
            "keras",
            lambda path: subprocess.run([python, script, path], capture_output=True, check=True),
        )
        converted = {}
        self.table.start("Convert a real network, whole process", "mgconvert", "tf2onnx")
        for index, model in enumerate([*sorted(folder.iterdir()), *self.args.tflite]):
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
        size = self.args.nodes
        sizes = size // 10, size
        pairs = {}
        for suffix in self.formats:
            pairs[f"{size:,} nodes, .{suffix}"] = [self.inputs.graph(suffix, n) for n in sizes]
            pairs[f"320 MiB, .{suffix}"] = [self.inputs.heavy(suffix, n) for n in (2, 20)]
        for name, generator in models.SHAPES.items():
            pairs[f"{size:,} nodes, {name}"] = [self.inputs.shaped(generator, n) for n in sizes]
        for suffix in "mgir", "textproto", "json", "onnxtxt":
            pairs[f"{size:,} nodes, .{suffix}"] = [
                self.encoded(self.inputs.graph("onnx", n), suffix) for n in sizes
            ]

        self.table.start("Ten times the size", "Time", "At a tenth")
        for name, (small, large) in pairs.items():
            for tool in "mglint", "mgconvert", "mgopt", "mginfo", "mgdiff":
                options = ["--optimize"] if tool == "mgconvert" and "transposes" in name else []
                times = [self.time(self.tool(tool, model, *options)) for model in (large, small)]
                self.table.within(f"{tool}, {name}", times[0], times[1], 12)
        times = [self.time(self.tool("mglint", self.folder_of(count))) for count in (1000, 100)]
        self.table.within("mglint, a folder of 1,000 models", times[0], times[1], 12)

    def encoded(self, model: Path, suffix: str) -> Path:
        def write(path: Path) -> None:
            if suffix == "mgir":
                path.write_bytes(
                    subprocess.check_output(self.tool("mgopt", model, "--full-weights"))
                )
            else:
                onnx.save(onnx.load(model), path)

        return self.inputs.make(f"{model.stem}.{suffix}", write)

    def folder_of(self, count: int) -> Path:
        def write(folder: Path) -> None:
            folder.mkdir(exist_ok=True)
            for index in range(count):
                suffix = list(models.LAYERS)[index % len(models.LAYERS)]
                shutil.copy(self.inputs.graph(suffix, 100), folder / f"{index}.{suffix}")

        return self.inputs.make(f"folder-{count}", write)


def main() -> None:
    groups = ["lint", "weights", "memory", "tf2onnx", "scaling"]
    parser = argparse.ArgumentParser("bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--formats", nargs="+", choices=list(models.LAYERS))
    parser.add_argument("--bin", type=Path, required=True, help="the folder of the tools")
    parser.add_argument("--tf2onnx-python", type=Path, help="a Python that has tf2onnx")
    parser.add_argument("--tflite", type=Path, nargs="+", default=[], help="more real networks")
    parser.add_argument("--nodes", type=int, default=100_000, help="the larger size when scaling")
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
