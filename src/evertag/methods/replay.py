"""Draw stand-in features for old tags from their stored statistics."""

from dataclasses import dataclass

import torch
from torch import Tensor

from evertag.model.memory import WordStatistics


@dataclass(frozen=True)
class Prototypes:
    """POF's Eqs. 2 to 6 as tensors. Row `i` is tag `i + 1`."""

    count: Tensor
    direction: Tensor
    direction_spread: Tensor
    length: Tensor
    length_spread: Tensor

    @classmethod
    def of(cls, words: WordStatistics, device: torch.device) -> "Prototypes":
        parts = (words.direction, words.direction_spread, words.mean_length, words.length_spread)
        floats = (torch.tensor(part, dtype=torch.float32, device=device) for part in parts)
        return cls(torch.tensor(words.count, dtype=torch.long, device=device), *floats)

    def due(self, index: int, n_batches: int) -> Tensor:
        """The tags to replay in batch `index`, such that an epoch replays each exactly `count` times."""
        shares = (index + 1) * self.count // n_batches - index * self.count // n_batches
        return torch.repeat_interleave(shares) + 1

    def draw(self, tags: Tensor) -> Tensor:
        """Eq. 7: a direction times a length, each from its own Gaussian. The direction is not renormalised."""
        direction = self.direction[tags - 1]
        length = self.length[tags - 1]
        direction = direction + self.direction_spread[tags - 1] * torch.randn_like(direction)
        length = length + self.length_spread[tags - 1] * torch.randn_like(length)
        return direction * length.clamp_min(1e-6)[:, None]
