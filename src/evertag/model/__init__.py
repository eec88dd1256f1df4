"""Encoder, head, statistics, windows, decoding, back ends and saving.

Importing this package, or tagging with an exported model, does not import PyTorch.
"""
