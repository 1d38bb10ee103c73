"""A field model's mean and decoder as ONNX, and its forces as C or an FMU."""
