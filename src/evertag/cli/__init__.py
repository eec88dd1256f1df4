"""The command line: thin shells over the Python API. Importing it loads no PyTorch."""
