"""The encoder in PyTorch: for GPUs, for fine-tuning, and for what does not convert to ONNX."""
