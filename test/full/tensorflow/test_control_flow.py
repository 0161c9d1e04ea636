"""Loops, state and recurrent layers as TensorFlow's own converter writes them."""

import numpy as np
import pytest
import tensorflow as tf

from modelgraph.check import assert_close


class Stream(tf.Module):
    def __init__(self):
        self.history = tf.Variable(tf.ones([2, 8]))
        self.calls = tf.Variable(3)

    def __call__(self, x):
        joined = tf.concat([self.history, x[0]], 0)
        self.history.assign(joined[-2:])
        for _ in tf.range(self.calls.assign_add(1)):
            if tf.reduce_sum(self.history) > 0:
                self.history.assign_sub(joined[:2])
        return joined, self.history + 0


def accumulate(x):
    rows = tf.TensorArray(tf.float32, 6, element_shape=[8])
    for step in tf.range(6):
        rows = rows.write(step, x[0, step] * tf.cast(step, tf.float32))
    return rows.stack(), tf.scan(lambda total, row: total * 0.5 + row, x[0])


def spectrogram(x):
    return tf.abs(tf.signal.stft(tf.reshape(x, [-1]), 12, 4, 16))


def suppress(x):
    corners = x[0, :, :2] * 0.1
    boxes = tf.concat([corners, corners + 1], 1)
    return tf.image.non_max_suppression_with_scores(boxes, x[0, :, 7], 4, 0.9, soft_nms_sigma=0.5)


def segments(x):
    ids = tf.cast(x[0, :, 0] > 0, tf.int32)
    return tf.math.unsorted_segment_sum(x[0], ids, 3), *tf.unique(ids)


layers = tf.keras.layers
FUNCTIONS = {
    "lstm": lambda: layers.LSTM(4, return_sequences=True, go_backwards=True),
    "gru": lambda: layers.Bidirectional(layers.GRU(4, return_sequences=True)),
    "rnn": lambda: layers.SimpleRNN(4),
    "stream": Stream,
    "accumulate": lambda: accumulate,
    "spectrogram": lambda: spectrogram,
    "suppress": lambda: suppress,
    "segments": lambda: segments,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(tools, tmp_path, name):
    tf.keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=[1, 6, 8]).astype("f4")
    function = FUNCTIONS[name]()
    concrete = tf.function(lambda x: function(x)).get_concrete_function(tf.TensorSpec(x.shape))
    # Without an owner of the variables, the converter freezes them.
    owner = function if isinstance(function, Stream) else None
    path = tmp_path / "model.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner).convert())

    interpreter = tf.lite.Interpreter(str(path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    expected = [interpreter.get_tensor(o["index"]) for o in interpreter.get_output_details()]
    assert_close(tools.convert_and_run(path, [x]), expected)
