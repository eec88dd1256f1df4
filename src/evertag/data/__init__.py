"""Documents, annotation formats, word splitting and checks. Nothing here imports PyTorch."""
