"""An encoder as an ONNX graph, whose weights lie apart from it so that nothing has to copy them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evertag.encoder.backend import HiddenLayers

INPUTS = {
    "ids": ("windows", "length"),
    "mask": ("windows", "length"),
    "real": ("pieces",),
    "grid": ("windows", "length"),
    "firsts": ("words",),
}
"""The fields of `Packed` that a graph may read, with the names of their axes."""
FEATURES = "features"
"""The output that a head reads, for each word's first piece."""


def name_depth(depth: int) -> str:
    """The output that has every piece's state after that many layers."""
    return f"depth_{depth}"


def name_outputs(hidden_layers: HiddenLayers) -> list[str]:
    depths = list(map(name_depth, hidden_layers.depths))
    return [FEATURES, *depths] if hidden_layers.head else depths


@dataclass(frozen=True)
class Graph:
    """A serialised ONNX model, and by name the weights that it takes as further inputs."""

    model: bytes
    arrays: Mapping[str, np.ndarray]


class NotConvertible(Exception):
    """The error that an encoder has no graph that agrees with it. Its message is the fact alone."""
