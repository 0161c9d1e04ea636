"""Runs the MindSpore Lite converter and runtime, in the old Python that their wheel needs.

Each argument is a JSON file with any of these keys:
  source   an .onnx or .tflite file to convert into `model`, with `settings` on the Converter
           and the sections of its configuration file in `config`
  model    the .ms file
  inputs   an .npz file of arrays, by position; the outputs then go to `outputs`

Each job has a process of its own, since the library crashes on some models.
"""

import json
import os
import sys

import mindspore_lite as lite
import numpy as np


def convert(job):
    converter = lite.Converter()
    converter.save_type = lite.ModelType.MINDIR_LITE
    for name, value in job.get("settings", {}).items():
        setattr(converter, name, getattr(lite.Format, value) if name == "input_format" else value)
    stem = job["model"][: -len(".ms")]
    with open(stem + ".cfg", "w") as config:
        for section, entries in job.get("config", {}).items():
            config.write(f"[{section}]\n" + "".join(f"{k}={v}\n" for k, v in entries.items()))
    framework = lite.FmkType.ONNX if job["source"].endswith(".onnx") else lite.FmkType.TFLITE
    config_file = stem + ".cfg" if job.get("config") else ""
    converter.convert(framework, job["source"], stem, config_file=config_file)


def run(job):
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = 1
    model = lite.Model()
    model.build_from_file(job["model"], lite.ModelType.MINDIR_LITE, context)
    stored = np.load(job["inputs"])
    arrays = [stored[f"arr_{index}"] for index in range(len(stored))]
    shapes = [list(array.shape) for array in arrays]
    if [tensor.shape for tensor in model.get_inputs()] != shapes:
        model.resize(model.get_inputs(), shapes)
    tensors = model.get_inputs()
    for index, tensor in enumerate(tensors):
        tensor.set_data_from_numpy(arrays[index])
    np.savez(job["outputs"], *[tensor.get_data_to_numpy() for tensor in model.predict(tensors)])


def main():
    failures = 0
    for path in sys.argv[1:]:
        child = os.fork()
        if child == 0:
            with open(path) as file:
                job = json.load(file)
            if "source" in job:
                convert(job)
            if "inputs" in job:
                run(job)
            os._exit(0)
        failures += os.waitpid(child, 0)[1] != 0
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
