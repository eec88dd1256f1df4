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
    """This process's place among those that train together.

    Each rank holds every `size`-th document and caches only those. Gradients are averaged, and statistics summed.
    """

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
        return cls(rank=state.process_index, size=state.num_processes, state=state)

    @property
    def device(self) -> str | None:
        """This rank's own device, where there are several ranks."""
        return str(self.state.device) if self.state else None

    def total(self, array: np.ndarray) -> np.ndarray:
        """The sum of every rank's `array`."""
        if self.size == 1:
            return array
        return _sum_over_ranks(torch.tensor(array, device=self.state.device)).cpu().numpy()

    def totals(self, sums: Sums) -> Sums:
        """`total` for each field of a dataclass."""
        return type(sums)(**{name: self.total(array) for name, array in vars(sums).items()})

    def each(self, number: int) -> list[int]:
        """Every rank's `number`."""
        numbers = np.zeros(self.size, np.int64)
        numbers[self.rank] = number
        return self.total(numbers).tolist()

    def average_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        # DistributedDataParallel would not do: its hooks do not let methods call the head outside the forward pass.
        if self.size == 1:
            return
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in parameters
        ]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        mean = _sum_over_ranks(flat) / self.size
        sizes = [parameter.numel() for parameter in parameters]
        for parameter, gradient in zip(parameters, mean.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)


def _sum_over_ranks(tensor: torch.Tensor) -> torch.Tensor:
    from accelerate.utils import reduce

    return reduce(tensor, "sum")
