"""The other ways to store a model. Each function writes `source` as `path`."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime

SCHEMA = Path(__file__).parents[1] / "schemas/circle/tflite.fbs"


def onnx_text(source: Path, path: Path, _tools: Path) -> None:
    onnx.save(onnx.load(source), path)


def ort(source: Path, path: Path, _tools: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(source, options)


def textual_ir(source: Path, path: Path, tools: Path) -> None:
    path.write_bytes(subprocess.check_output([tools / "mgopt", "--full-weights", source]))


def lite_json(source: Path, path: Path, _tools: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--json", "--strict-json", "--no-warnings", "-o", folder]
        subprocess.run(["flatc", *options, str(SCHEMA), "--", str(source)], check=True)
        shutil.move(next(Path(folder).iterdir()), path)


#: By suffix: the format of the source, and the writer.
ENCODINGS: dict[str, tuple[str, Callable[[Path, Path, Path], None]]] = {
    "ort": ("onnx", ort),
    "mgir": ("onnx", textual_ir),
    "json": ("onnx", onnx_text),
    "onnxtxt": ("onnx", onnx_text),
    "textproto": ("onnx", onnx_text),
    "tflite.json": ("tflite", lite_json),
}
