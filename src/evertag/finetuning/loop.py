"""The one training loop. Every method runs through it, in `learn` and in `bench`, and so does `distill`."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from evertag.errors import EvertagError
from evertag.finetuning.checkpoint import Checkpoint, Terms
from evertag.finetuning.ranks import Ranks
from evertag.progress import Progress

_POOL = 8  # batches are sorted by length together, which saves padding and still leaves them random

BatchT = TypeVar("BatchT")


class DivergenceError(EvertagError):
    """The loss or the weights are no longer finite."""


@dataclass(frozen=True, kw_only=True)
class Update:
    """An update's place in a run. `epoch`, `index` in the epoch and `number` in the run all count from 0."""

    epoch: int
    index: int
    number: int
    total: int


class Objective(Protocol[BatchT]):
    """What the loop trains on: each epoch's batches, and their loss."""

    n_batches: int

    def batches(self, epoch: int) -> Sequence[BatchT]:
        """They depend on nothing but a seed and the epoch, so that a resumed run repeats an unbroken one."""

    def loss(self, batch: BatchT, update: Update) -> Mapping[str, Tensor]:
        """Named, weighted terms, which the loop sums."""

    def apply_gradients(self, optimizer: Optimizer) -> None:
        """Step the optimizer and clear the gradients."""

    def explain_divergence(self, terms: Sequence[str], update: Update) -> str:
        """The message for the user when these terms are not finite."""


@dataclass(frozen=True, kw_only=True)
class Loop:
    """One run of an optimizer over an objective, which can be interrupted and resumed.

    Attributes:
        stage: Its name in the progress display.
        schedule: Gives a group's learning rate at an update, from the group's `"peak"`.
        save_last: Write a checkpoint after the last update too, for a run that long work follows.
        judge: Scores the model after each epoch. If it is given, the best epoch's weights are kept.
    """

    stage: str
    objective: Objective[Any]
    optimizer: Optimizer
    schedule: Callable[[float, Update], float]
    epochs: int
    progress: Progress
    checkpoint: Checkpoint | None = None
    save_last: bool = False
    judge: Callable[[], float] | None = None
    ranks: Ranks = field(default_factory=Ranks)

    def run(self) -> dict[str, float]:
        """Train, and return the last epoch's mean of each term of the loss."""
        n_batches = self.objective.n_batches
        total = self.epochs * n_batches
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        best = _BestEpoch(parameters)
        done, terms = self._resume(parameters)
        stage = f"{self.stage}, resumed at update {done}" if done else self.stage
        advance = self.progress(stage, total - done)
        with _defer_interrupt() as interrupts:
            for epoch in range(done // n_batches, self.epochs):
                batches = self.objective.batches(epoch)
                first_index = done % n_batches
                if first_index == 0:
                    terms = {}
                for index in range(first_index, n_batches):
                    update = Update(epoch=epoch, index=index, number=done, total=total)
                    for name, value in self._train_on(batches[index], update, parameters).items():
                        terms.setdefault(name, []).append(value)
                    done += 1
                    advance(1)
                    must_save = bool(interrupts) or (self.save_last and done == total)
                    if self.checkpoint and (must_save or self.checkpoint.due()):
                        self.checkpoint.save(done, terms, parameters, self.optimizer)
                    if interrupts:
                        raise KeyboardInterrupt
                if self.judge:
                    best.consider(self.judge())
        best.restore()
        return {name: round(float(np.mean(values)), 5) for name, values in terms.items()}

    def _resume(self, parameters: Sequence[nn.Parameter]) -> tuple[int, Terms]:
        if not self.checkpoint:
            return 0, {}
        done, terms = self.checkpoint.restore(parameters, self.optimizer)
        if len(set(self.ranks.each(done))) > 1:
            raise EvertagError(
                f"{self.checkpoint.path}: only some processes can read it. Use a shared disk, or delete it."
            )
        return done, terms

    def _train_on(self, batch: Any, update: Update, parameters: Sequence[nn.Parameter]) -> dict[str, float]:
        """Make one update, and return the value of each term of its loss."""
        for group in self.optimizer.param_groups:
            group["lr"] = self.schedule(group["peak"], update)
        terms = self.objective.loss(batch, update)
        stacked = torch.stack([term.float() for term in terms.values()])
        values = dict(zip(terms, stacked.tolist(), strict=True))
        diverged = [name for name, value in values.items() if not math.isfinite(value)]
        if diverged:
            raise DivergenceError(self.objective.explain_divergence(diverged, update))
        stacked.sum().backward()
        self.ranks.average_gradients(parameters)
        self.objective.apply_gradients(self.optimizer)
        return values


class _BestEpoch:
    """A copy of the weights as they were after the epoch with the highest score."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._parameters = parameters
        self._score = -math.inf
        self._weights: list[Tensor] = []

    def consider(self, score: float) -> None:
        if score > self._score:
            self._score = score
            self._weights = [parameter.detach().clone() for parameter in self._parameters]

    def restore(self) -> None:
        if self._weights:
            for parameter, weight in zip(self._parameters, self._weights, strict=True):
                parameter.data.copy_(weight)


def shuffled_batches(lengths: np.ndarray, n_batches: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Every index once, in batches of like length. With fewer indices than batches, some are used again."""
    order = np.resize(rng.permutation(len(lengths)), max(len(lengths), n_batches))
    batches = np.array_split(order, n_batches)
    for start in range(0, n_batches, _POOL):
        pooled = batches[start : start + _POOL]
        indices = np.concatenate(pooled)
        by_length = indices[np.argsort(lengths[indices], kind="stable")]
        batches[start : start + _POOL] = np.array_split(by_length, len(pooled))
    return [batches[i] for i in rng.permutation(n_batches)]


def other_trainable(module: nn.Module, taken: Sequence[nn.Parameter]) -> list[nn.Parameter]:
    """The parameters of `module` that train and are not among `taken`."""
    ids = {id(parameter) for parameter in taken}
    return [parameter for parameter in module.parameters() if parameter.requires_grad and id(parameter) not in ids]


@contextmanager
def _defer_interrupt() -> Iterator[list[int]]:
    """Note Ctrl-C in the list instead of raising in the middle of an update. A second one raises at once."""
    caught: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield caught
        return

    def note(number: int, frame: Any) -> None:
        caught.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield caught
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
