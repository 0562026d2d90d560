"""What the ONNX exports of all tasks share."""
