"""The encoder as an ONNX graph: made, rounded to 8 bits, and run."""
