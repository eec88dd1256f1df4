"""A small convolutional network that says, of each lower-case word, how likely it is to have had a capital.

`scripts/train_truecaser.py` trains it, and the README beside this file credits its data.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from safetensors.numpy import load

from evertag.text.casing.lexicon import Entry, Lexicon

WEIGHTS_FILE = "truecaser.safetensors"
DILATIONS = (1, 1, 2, 4)
"""Each layer reads a word and those this far on each side of it."""


class CaseNetwork:
    """The bundled weights, with the lexicon that they were trained on."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.lexicon = Lexicon(arrays["lexicon.keys"], arrays["lexicon.odds"])
        self._weights = {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"}

    def capital_odds(self, entries: Sequence[Entry]) -> np.ndarray:
        """Log-odds for the words of one sentence."""
        words = self._weights["words.weight"][[entry.row for entry in entries]]
        suffixes = self._weights["suffixes.weight"][[entry.suffix for entry in entries]]
        facts = np.array([entry.usage + entry.form for entry in entries], np.float32)
        states = np.maximum(self._apply("first", np.hstack([words, suffixes, facts])), 0)
        for i, distance in enumerate(DILATIONS):
            edge = np.zeros((distance, states.shape[1]), np.float32)
            before = np.vstack([edge, states])[:-distance]
            after = np.vstack([states, edge])[distance:]
            states += np.maximum(self._apply(f"layers.{i}", np.hstack([before, states, after])), 0)
        return self._apply("last", states)[:, 0]

    def _apply(self, layer: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._weights[f"{layer}.weight"].T + self._weights[f"{layer}.bias"]


@cache
def bundled_network() -> CaseNetwork:
    return CaseNetwork(load((files("evertag.text.casing") / WEIGHTS_FILE).read_bytes()))
