"""Small models of every format and encoding, and configurations, for the fuzzers to start from.

python -m support.seeds BIN FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import json_format, text_format
from oracle import test_tengine

from support import lite_cases, mslite_cases, onnx_messages, pte_cases
from support.random_onnx import random_model

ROOT = Path(__file__).parents[2]


def write_models(folder, step):
    for index, (name, (draw_case, kinds)) in list(enumerate(lite_cases.CASES.items()))[::step]:
        draw = lite_cases.Draw(np.random.default_rng(index), name, kinds[index % len(kinds)])
        draw_case(draw)
        draw.model.circle = draw.chance()
        draw.model.save(folder / f"{index}.tflite")
    for index, case in enumerate(list(mslite_cases.CASES.values())[:: 2 * step]):
        case.model().save(folder / f"{index}.ms")
    for index, name in enumerate(list(test_tengine.CASES)[::step]):
        test_tengine.build(name, folder / f"{index}.tmfile")
    for build in pte_cases.PROGRAMS:
        (folder / f"{build.__name__}.pte").write_bytes(build())
    for index in range(0, 40, step):
        onnx.save(random_model(index, size=8)[0], folder / f"{index}.onnx")
    for model in (onnx_messages.network(), onnx_messages.everything()):
        stem = folder / f"messages-{len(model.functions)}"
        onnx.save(model, stem.with_suffix(".onnx"))
        stem.with_suffix(".pbtxt").write_text(text_format.MessageToString(model))
        stem.with_suffix(".json").write_text(json_format.MessageToJson(model))
    (folder / "syntax.onnxtxt").write_text(onnx.printer.to_text(onnx_messages.network()))


def write_seeds(tools, folder, step=1):
    """Takes one in `step` of the cases that there are many of."""
    folder.mkdir(parents=True, exist_ok=True)
    write_models(folder, step)
    # Text reaches decoders and passes far sooner than bytes do, and a splat fits any shape.
    for path in [path for path in folder.iterdir() if path.suffix != ".mgir"]:
        text = subprocess.check_output([tools / "mgopt", path], text=True)
        Path(f"{path}.mgir").write_text(re.sub(r"elided\(.*?\)", "splat(1)", text))

    def extract(pattern, files):
        text = "\n".join(path.read_text() for path in sorted(files))
        return re.findall(pattern, re.sub(r"(?m)^ *//.*\n", "", text), re.DOTALL | re.MULTILINE)

    for index, text in enumerate(extract(r"^model .*?^}", ROOT.glob("test/**/*.mgir"))[::step]):
        (folder / f"test-{index}.mgir").write_text(text)
    for index, text in enumerate(extract(r"```yaml\n(.*?)```", ROOT.glob("docs/*.md"))):
        (folder / f"{index}.yaml").write_text(text)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    write_seeds(*map(Path, sys.argv[1:]))
