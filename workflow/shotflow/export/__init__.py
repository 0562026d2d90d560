"""Export a saved model to ONNX and C, checking each file as it is written."""
