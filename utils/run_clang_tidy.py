"""Runs clang-tidy on each source file that has not already passed with the same inputs."""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "modelgraph/clang-tidy"


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def dependencies(build: Path) -> dict[Path, list[Path]]:
    """Each source file with the headers that its last compilation read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    found = {}
    for record in listing.split("\n\n"):
        if files := [Path(os.path.normpath(build / x.strip())) for x in record.splitlines()[1:]]:
            found[files[0]] = files
    return found


def check(build: Path, source: Path, stamp: Path) -> bool:
    command = [CLANG_TIDY, "--quiet", "-p", str(build), str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which everything has been built")
    build = parser.parse_args().build.resolve()
    CACHE.mkdir(parents=True, exist_ok=True)
    setup = subprocess.check_output([CLANG_TIDY, "--version"]) + digest(ROOT / ".clang-tidy")
    inputs = dependencies(build)

    stamps = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not source.is_relative_to(build):
            key = hashlib.sha256(setup + entry["command"].replace(str(ROOT), "").encode())
            key.update(b"".join(map(digest, inputs[source])))
            stamps[source] = CACHE / key.hexdigest()
    stale = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"clang-tidy: checking {len(stale)} of {len(stamps)} files", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(functools.partial(check, build), stale, stale.values()))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
