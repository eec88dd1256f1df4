"""From words to the encoder's states: windows, layers, caches, and the PyTorch and ONNX back ends."""
