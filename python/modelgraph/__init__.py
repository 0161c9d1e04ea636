"""Checks a converted model in ONNX Runtime. The other tools are native programs."""
