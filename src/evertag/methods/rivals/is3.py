"""IS3: a debiased cross-entropy, and one stored mean for each old tag."""

from dataclasses import dataclass

import torch
from torch import Tensor

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import cross_entropy, distillation


def damped(loss: Tensor, weight: Tensor, rows: slice, factor: float) -> Tensor:
    """`loss` with the same value, and its gradient on those `rows` of `weight` multiplied by `factor`."""
    (gradient,) = torch.autograd.grad(loss, weight, retain_graph=True)
    return loss + (factor - 1) * (gradient[rows] * (weight[rows] - weight[rows].detach())).sum()


@dataclass(frozen=True, kw_only=True)
class Is3(Method):
    """ExtendNER, with marked words pushing less on old rows, and the head kept right on each old tag's mean.

    As in the official code, a mean is that of unit-length features, with no noise and not rescaled, and batches with
    no marked word skip it. It departs in that the teacher runs without dropout.

    Attributes:
        old_row_factor: Multiplies the gradient of the marked words' term, and no other, on the weights of old B and
            I tags. O, new tags, biases and the encoder keep the full gradient.
    """

    name = "is3"
    citation = "Qiu et al., 2024"

    distillation_weight: float = 2.0
    replay_weight: float = 0.1
    old_row_factor: float = 0.6

    def prepare(self, step: Step) -> tuple[Tensor, Tensor]:
        """The stored means, and their tags."""
        words = step.memory.words
        device = step.tags.device
        seen = words.count.nonzero()[0]
        means = torch.tensor(words.mean_unit[seen], dtype=torch.float32, device=device)
        return means, torch.tensor(seen + 1, device=device)

    def loss(self, batch: Batch, prepared: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        means, tags = prepared
        marked = cross_entropy(batch.logits, batch.tags, batch.marked)
        return {
            "marked": damped(marked, batch.head.weight, slice(1, batch.n_old), self.old_row_factor),
            "distillation": self.distillation_weight * distillation(batch.logits, batch.teacher_logits, batch.unmarked),
            "replay": self.replay_weight * batch.marked.any() * cross_entropy(batch.head(means), tags),
        }
