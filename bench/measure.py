"""Timing and memory of whole processes, and the table of results."""

from __future__ import annotations

import json
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

Command = Sequence[str | Path]


def seconds(command: Command, *, prepare: Command = (), budget: float = 1.0) -> float:
    """The median wall time with a warm file cache, over about `budget` seconds of runs."""
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    runs = min(max(int(budget / (time.perf_counter() - start)), 3), 200)
    # Findings and differences exit with 1, and print nothing here.
    if done.returncode not in (0, 1) or (done.returncode and b"error" in done.stderr):
        raise RuntimeError(f"{spell(command)} failed: {done.stderr.decode()[:500]}")
    with tempfile.NamedTemporaryFile() as report:
        options = [
            "--shell=none",
            "--ignore-failure",
            f"--runs={runs}",
            f"--export-json={report.name}",
        ]
        options += [f"--prepare={spell(prepare)}"] if prepare else []
        subprocess.run(["hyperfine", *options, spell(command)], capture_output=True, check=True)
        return float(json.load(report)["results"][0]["median"])


def spell(command: Command) -> str:
    return shlex.join(map(str, command))


def call_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def private_bytes(command: Command) -> int:
    """The peak of anonymous memory, sampled. The kernel's own peak also counts mapped files."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            _, found, rest = status.read_text().partition("RssAnon:")
            peak = max(peak, 1024 * int(rest.split()[0]) if found else 0)
    return peak


def ms(duration: float) -> str:
    return f"{1000 * duration:.3g} ms" if duration < 1 else f"{duration:.2f} s"


def mib(size: float) -> str:
    return f"{size / 2**20:.0f} MiB"


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self) -> None:
        self.rows = 0
        self.misses = 0

    def start(self, title: str, ours: str, peer: str) -> None:
        print(
            f"\n### {title}\n\n| Input | {ours} | {peer} | Ratio | Target |\n|---|--:|--:|--:|---|"
        )

    def start_times(self, title: str, columns: Sequence[str]) -> None:
        print(f"\n### {title}\n\n| Input | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")

    def times(self, name: str, durations: Sequence[float]) -> None:
        """A row without a target."""
        print(f"| {name} | {' | '.join(map(ms, durations))} |", flush=True)

    def faster(self, name: str, ours: float, peer: float, target: float) -> None:
        ratio = peer / ours
        self._row(name, ms(ours), ms(peer), f"{ratio:.1f}x faster", f"{target:g}x", ratio >= target)

    def within(
        self, name: str, ours: float, peer: float, target: float, unit: Callable[[float], str] = ms
    ) -> None:
        ratio = ours / peer if peer else 1 + ours
        self._row(
            name, unit(ours), unit(peer), f"{ratio:.2f}x", f"at most {target:g}x", ratio <= target
        )

    def _row(self, name: str, ours: str, peer: str, ratio: str, target: str, met: bool) -> None:
        self.rows += 1
        self.misses += not met
        print(
            f"| {name} | {ours} | {peer} | {ratio} | {target}{'' if met else ', **missed**'} |",
            flush=True,
        )
