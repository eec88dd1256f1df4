"""Ways to learn new types. These names, and `evertag.methods.losses`, are what an outside method builds on."""

from evertag.methods.base import Batch, Method, Step

__all__ = ["Batch", "Method", "Step"]
