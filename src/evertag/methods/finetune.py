"""Plain fine-tuning, the lower bound."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method
from evertag.methods.losses import cross_entropy


@dataclass(frozen=True, kw_only=True)
class Finetune(Method):
    """Cross-entropy against the given tags. Old entities are unmarked, so they are taught as O and forgotten."""

    name = "finetune"

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        return {"tags": cross_entropy(batch.logits, batch.tags)}
