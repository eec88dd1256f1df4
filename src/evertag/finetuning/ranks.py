"""The processes that share a step, under `accelerate launch` or `torchrun`. Usually there is one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from evertag.errors import require

Sums = TypeVar("Sums")


@dataclass(frozen=True)
class Ranks:
    """Each rank holds every `size`-th document and caches only those. Gradients are averaged, statistics summed."""

    rank: int = 0
    size: int = 1
    state: Any = None

    @classmethod
    def detect(cls, device: str | None = None) -> "Ranks":
        """Join the other processes, if there are any. `device` is where the model is, if that has been chosen."""
        if int(os.environ.get("WORLD_SIZE") or 1) < 2:
            return cls()
        accelerate = require("accelerate", extra="distributed", purpose="Training in several processes")
        state = accelerate.PartialState(cpu=device == "cpu" or not torch.cuda.is_available())
        return cls(state.process_index, state.num_processes, state)

    @property
    def device(self) -> str | None:
        """This rank's own device, where there are several ranks."""
        return str(self.state.device) if self.state else None

    def total(self, array: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return array
        return _summed(torch.tensor(array, device=self.state.device)).cpu().numpy()

    def totals(self, sums: Sums) -> Sums:
        """`total` for each field of a dataclass."""
        return type(sums)(**{name: self.total(array) for name, array in vars(sums).items()})

    def each(self, number: int) -> list[int]:
        """Every rank's `number`."""
        return self.total(np.where(np.arange(self.size) == self.rank, number, 0)).tolist()

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        # Not DistributedDataParallel: methods call the head outside the forward pass, which its hooks do not allow.
        if self.size > 1:
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
            flat = _summed(torch.cat([gradient.flatten() for gradient in gradients])) / self.size
            for parameter, part in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
                parameter.grad = part.view_as(parameter)


def _summed(tensor: torch.Tensor) -> torch.Tensor:
    from accelerate.utils import reduce

    return reduce(tensor, "sum")
