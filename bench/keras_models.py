"""Writes well-known networks, with seeded weights, through TensorFlow's own TFLite converter."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def export(network: tf.keras.Model, path: Path, *, int8: bool) -> None:
    signature = tf.TensorSpec([1, *network.input_shape[1:]])
    function = tf.function(lambda x: network(x, training=False)).get_concrete_function(signature)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if int8:
        random = np.random.default_rng(0)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (
            [random.random(signature.shape, np.float32)] for _ in range(4)
        )
        converter.inference_input_type = converter.inference_output_type = tf.int8
    path.write_bytes(converter.convert())


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    tf.keras.utils.set_random_seed(0)
    applications = tf.keras.applications
    for name, create in [
        ("mobilenet-v2", applications.MobileNetV2),
        ("efficientnet-b0", applications.EfficientNetB0),
    ]:
        network = create(weights=None, input_shape=(128, 128, 3), classes=10)
        # Untrained offsets are zero, and activations then fade to nothing.
        for weight in network.weights:
            if weight.name in ("beta", "bias"):
                weight.assign(tf.random.normal(weight.shape, stddev=0.2))
        export(network, folder / f"{name}.tflite", int8=False)
        export(network, folder / f"{name}-int8.tflite", int8=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
