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


class Checkpoint:
    """One file, named for everything that decides the result: another run never picks it up.

    Random numbers are seeded anew for each update, so weights, optimizer state and a count are the whole state.
    """

    def __init__(self, folder: Path, key: str, *, writes: bool) -> None:
        self.path, self._writes = folder / f"{key}.safetensors", writes
        self._interval = float(os.environ.get("EVERTAG_CHECKPOINT_SECONDS", "30"))
        self._last = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._last >= self._interval

    def save(self, done: int, parameters: Sequence[nn.Parameter], optimizer: torch.optim.Optimizer) -> None:
        if not self._writes:
            return
        started = time.monotonic()
        tensors: dict[str, Tensor] = {"done": torch.tensor(done)}
        for i, parameter in enumerate(parameters):
            tensors[f"{i}.weight"] = parameter.detach()
            tensors |= {f"{i}.{name}": value for name, value in optimizer.state.get(parameter, {}).items()}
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
        self._last = time.monotonic()
        if self._interval:  # spend at most a fiftieth of the time on this
            self._interval = max(self._interval, 50 * (self._last - started))

    def restore(self, parameters: Sequence[nn.Parameter], optimizer: torch.optim.Optimizer) -> int:
        """The number of updates already made."""
        if not self.path.exists():
            return 0
        try:
            tensors = load_file(self.path)
        except (OSError, SafetensorError) as error:
            warn(f"{self.path}: the checkpoint is damaged ({error}), so training starts over.")
            return 0
        done = int(tensors.pop("done"))
        for key, tensor in tensors.items():
            index, name = key.split(".")
            parameter = parameters[int(index)]
            if name == "weight":
                parameter.data.copy_(tensor)
            else:
                optimizer.state[parameter][name] = tensor.to(parameter.device, copy=True)
        return done
