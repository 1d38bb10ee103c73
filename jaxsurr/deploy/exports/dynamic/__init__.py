"""A dynamic model as C, an FMU or ONNX, each checked against Python over a whole record."""
