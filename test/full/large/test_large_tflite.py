"""A TFLite model past 2 GiB, as a sparse file whose constants follow the FlatBuffer."""

import os
import subprocess

import numpy as np

from modelgraph.check import assert_close, run_onnx
from support.lite import Model

WIDTH, LAYERS = 8192, 9
LAYER_BYTES = 4 * WIDTH * WIDTH
#: The target is 64 MiB and the largest tensor that has to be rewritten, and none has to be.
PRIVATE_KIB = 64 << 10


def write_model(path):
    """Layer n multiplies the first feature by n + 2, and drops the rest."""
    model = Model()
    g = model.main
    y = g.input([1, WIDTH])
    start = 1 << 16
    for layer in range(LAYERS):
        weights = g.tensor([WIDTH, WIDTH], data=b"")
        buffer = model.table.buffers[g[weights].buffer]
        buffer.offset, buffer.size = start + layer * LAYER_BYTES, LAYER_BYTES
        y = g.op("FULLY_CONNECTED", [y, weights], shape=[1, WIDTH])
    g.outputs(y)
    with path.open("wb") as file:
        file.write(model.to_bytes())
        for layer in range(LAYERS):
            os.pwrite(file.fileno(), np.float32(layer + 2).tobytes(), start + layer * LAYER_BYTES)
        file.truncate(start + LAYERS * LAYER_BYTES)


def test_converts_with_external_data(tools, tmp_path):
    source, target = tmp_path / "large.tflite", tmp_path / "large.onnx"
    write_model(source)
    assert source.stat().st_size > 2 << 30
    try:
        # The limit counts private writable memory, and not the mapped file.
        limited = ["sh", "-c", f'ulimit -d {PRIVATE_KIB} && exec "$@"', "-"]
        subprocess.run([*limited, tools.bin / "mgconvert", source, "-o", target], check=True)
        assert target.stat().st_size < 1 << 16
        expected = np.zeros((1, WIDTH), "f4")
        expected[0, 0] = np.prod(np.arange(LAYERS) + 2)
        assert_close(run_onnx(target, [np.ones((1, WIDTH), "f4")], optimize=False), [expected])
    finally:
        for file in tmp_path.iterdir():
            file.unlink()
