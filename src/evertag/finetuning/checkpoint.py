"""Save a run's place, so that it can continue after an interruption as if there had been none."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from evertag.errors import EvertagError, warn

Terms = dict[str, list[float]]
"""Each term of the loss, at each update of the current epoch."""

_TRAINING_PER_SAVE = 50  # Training goes on for this many times as long as a save took, so that saving costs little.


class Checkpoint:
    """A run's state in one file. It is named for everything that decides the result, so no other run picks it up.

    Random numbers are seeded anew for each update, so weights, optimizer state and a count are the whole state.
    """

    def __init__(self, folder: Path, key: str, *, writes: bool) -> None:
        self.path = folder / f"{key}.safetensors"
        self._writes = writes
        self._interval = float(os.environ.get("EVERTAG_CHECKPOINT_SECONDS", "30"))
        self._last_saved = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._last_saved >= self._interval

    def save(
        self, done: int, terms: Terms, parameters: Sequence[nn.Parameter], optimizer: torch.optim.Optimizer
    ) -> None:
        if not self._writes:
            return
        started = time.monotonic()
        tensors: dict[str, Tensor] = {"done": torch.tensor(done)}
        for name, values in terms.items():
            tensors[f"loss.{name}"] = torch.tensor(values, dtype=torch.float64)
        for index, parameter in enumerate(parameters):
            tensors[f"{index}.weight"] = parameter.detach()
            for name, value in optimizer.state.get(parameter, {}).items():
                tensors[f"{index}.{name}"] = value
        partial = self.path.with_suffix(".partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            save_file(tensors, partial)
            partial.replace(self.path)
        except (OSError, SafetensorError) as error:
            partial.unlink(missing_ok=True)
            raise EvertagError(
                f"{self.path}: cannot write a checkpoint ({error}). Free space and run again."
            ) from error
        self._last_saved = time.monotonic()
        if self._interval:
            self._interval = max(self._interval, _TRAINING_PER_SAVE * (self._last_saved - started))

    def restore(self, parameters: Sequence[nn.Parameter], optimizer: torch.optim.Optimizer) -> tuple[int, Terms]:
        """Load the weights and the optimizer's state. Return the number of updates made, and their epoch's losses."""
        if not self.path.exists():
            return 0, {}
        try:
            tensors = load_file(self.path)
        except (OSError, SafetensorError) as error:
            warn(f"{self.path}: the checkpoint is damaged ({error}), so training starts over.")
            return 0, {}
        done = int(tensors.pop("done"))
        terms: Terms = {}
        for key, tensor in tensors.items():
            owner, name = key.split(".", 1)
            if owner == "loss":
                terms[name] = tensor.tolist()
                continue
            parameter = parameters[int(owner)]
            if name == "weight":
                parameter.data.copy_(tensor)
            else:
                optimizer.state[parameter][name] = tensor.to(parameter.device, copy=True)
        return done, terms
