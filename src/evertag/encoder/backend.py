"""What tagging asks of an encoder, whichever library runs it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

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
    """Runs an encoder and its head.

    Attributes:
        budget, pads: The most pieces in a batch, and whether its windows may differ in length.
        n_at_once: How many batches to run side by side, in threads.
        precision: "fp32", "bf16" or "int8".
    """

    budget: int
    pads: bool
    n_at_once: int
    precision: str

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        """Each word's logits, and the means of its pieces' states at `hidden_layers.depths`, side by side."""


class UnderHead:
    """A `Backend` made of one that gives the head's input, and of that head."""

    def __init__(self, encoder: Backend, logits_of: Callable[[np.ndarray], np.ndarray]) -> None:
        self.budget = encoder.budget
        self.pads = encoder.pads
        self.n_at_once = encoder.n_at_once
        self.precision = encoder.precision
        self._encoder = encoder
        self._logits_of = logits_of

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        features, means = self._encoder.run(windows, hidden_layers)
        return self._logits_of(features) if hidden_layers.head else features[:, :0], means


def run_batches(
    backend: Backend, windows: Sequence[Window], hidden_layers: HiddenLayers
) -> Iterator[tuple[list[int], tuple[np.ndarray, np.ndarray]]]:
    """Run batches of like length. Yield the positions of each one's windows, with what `Backend.run` gave."""

    def run(batch: list[int]) -> tuple[list[int], tuple[np.ndarray, np.ndarray]]:
        return batch, backend.run([windows[i] for i in batch], hidden_layers)

    n_pieces = sum(len(window.ids) for window in windows)
    share = math.ceil(n_pieces / backend.n_at_once) if backend.n_at_once > 1 else backend.budget
    batches = list(batches_by_length(windows, budget=min(backend.budget, share), pad=backend.pads))
    if backend.n_at_once == 1 or len(batches) == 1:
        yield from map(run, batches)
        return
    with ThreadPoolExecutor(backend.n_at_once) as threads:
        running: deque[Future[Any]] = deque()
        for batch in batches:
            running.append(threads.submit(run, batch))
            if len(running) > 2 * backend.n_at_once:  # so that results do not pile up, and an interruption is quick
                yield running.popleft().result()
        yield from (future.result() for future in running)


def encode(backend: Backend, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
    """`Backend.run` for any number of windows above none."""
    at = np.cumsum([0, *(window.n_words for window in windows)])
    if not hidden_layers.head and not hidden_layers.depths:
        return np.empty((at[-1], 0), np.float32), np.empty((at[-1], 0), np.float32)
    whole: list[np.ndarray] = []
    for batch, parts in run_batches(backend, windows, hidden_layers):
        whole = whole or [np.empty((at[-1], part.shape[1]), np.float32) for part in parts]
        rows = np.concatenate([np.arange(at[i], at[i + 1]) for i in batch])
        for array, part in zip(whole, parts, strict=True):
            array[rows] = part
    return whole[0], whole[1]


def take_pieces(windows: Iterable[Window], n_pieces: int) -> list[Window]:
    """The first windows, until they hold that many pieces."""
    taken = []
    for window in windows:
        taken.append(window)
        n_pieces -= len(window.ids)
        if n_pieces <= 0:
            break
    return taken


def measure_error(exact: np.ndarray, given: np.ndarray) -> float:
    """How far one back end's rows are from another's, against how much words differ from each other."""
    if not exact.size:
        return 0
    variances = exact.var(axis=0)  # by channel, or a few huge ones would be all that counts
    floor = np.median(variances) + 1e-12
    error = (np.square(given - exact).mean(axis=0) / variances.clip(floor)).mean()
    return float(np.nan_to_num(error, nan=1.0, posinf=1.0) ** 0.5)
