"""The stream, and its export to ONNX and C."""
