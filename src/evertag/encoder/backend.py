"""What tagging asks of an encoder, whichever library runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evertag.encoder.windows import Window, batches_by_length


@dataclass(frozen=True)
class HiddenLayers:
    """The depths whose states are wanted: one for the head's span models, and those that packs read.

    Without `head`, nothing reads the logits, and a back end may stop at the last of those depths.
    """

    span_layer: int | None = None
    pack_layers: tuple[int, ...] = ()
    head: bool = True

    @property
    def depths(self) -> tuple[int, ...]:
        return self.pack_layers if self.span_layer is None else (self.span_layer, *self.pack_layers)


class Backend(Protocol):
    """Runs the encoder and its head, on batches of at most `budget` pieces, which it `pads` or not."""

    budget: int
    pads: bool

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        """Each word's logits, and the means of its pieces' states at `hidden_layers.depths`, side by side."""


def encode(backend: Backend, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
    """`Backend.run` for any number of windows above none, in batches of like length."""
    at = np.cumsum([0, *(window.n_words for window in windows)])
    if not hidden_layers.head and not hidden_layers.depths:
        return np.empty((at[-1], 0), np.float32), np.empty((at[-1], 0), np.float32)
    whole: list[np.ndarray] = []
    for batch in batches_by_length(windows, budget=backend.budget, pad=backend.pads):
        parts = backend.run([windows[i] for i in batch], hidden_layers)
        whole = whole or [np.empty((at[-1], part.shape[1]), np.float32) for part in parts]
        rows = np.concatenate([np.arange(at[i], at[i + 1]) for i in batch])
        for array, part in zip(whole, parts, strict=True):
            array[rows] = part
    return whole[0], whole[1]
