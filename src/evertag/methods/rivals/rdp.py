"""RDP: task relation distillation and prototypical pseudo-labels."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import cross_entropy, distillation, entropy, folded


def relation_distillation(logits: Tensor, teacher_logits: Tensor, tags: Tensor) -> Tensor:
    """Cross-entropy, over the number of tags, against the softmax of the teacher's sigmoids and the given tag's 1."""
    n_tags = logits.shape[1]
    scores = F.pad(teacher_logits.sigmoid(), (0, n_tags - teacher_logits.shape[1]))
    scores = scores.masked_fill(F.one_hot(tags, n_tags).bool() & (tags > 0)[:, None], 1)
    targets = scores.masked_fill(folded(logits), float("-inf")).softmax(-1)
    return -(targets * logits.log_softmax(-1)).sum() / max(logits.numel(), 1)


@dataclass(frozen=True, kw_only=True)
class Rdp(Method):
    """Correct the teacher's pseudo-labels by the distance to each old tag's mean feature in this step's text.

    Where it departs from the official code:

    - Prototypes are true means. That code reshapes where it should transpose, which scrambles them.
    - A tag that the teacher never predicts has no prototype and is never chosen. There it has one at the origin.
    - The relation and entropy terms are means over words, without padding or later pieces.
    - A marked word of a known type keeps its 1 in the relation's target. That code has no such words.
    """

    name = "rdp"
    citation = "Zhang et al., 2023"

    relation_weight: float = 0.3
    entropy_weight: float = 0.1
    distillation_weight: float = 2.0

    def prepare(self, step: Step) -> tuple[Tensor, Tensor]:
        """The `(n_old, width)` mean feature of the unmarked words that the teacher gives each tag, and their number."""
        logits, features = step.teacher()
        member = (F.one_hot(logits.argmax(-1), step.n_old) * (step.tags == 0)[:, None]).T.to(features.dtype)
        count = member.sum(1)
        return member @ features / count.clamp_min(1)[:, None], count

    def loss(self, batch: Batch, prepared: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        prototypes, count = prepared
        # The best of p * softmax(-distance), in logarithms: the product underflows at these distances.
        scores = batch.teacher_logits - torch.cdist(batch.teacher_features, prototypes)
        targets = batch.tags.where(batch.marked, scores.masked_fill(count == 0, float("-inf")).argmax(-1))
        return {
            "text": cross_entropy(batch.logits, targets),
            "relation": self.relation_weight * relation_distillation(batch.logits, batch.teacher_logits, batch.tags),
            "entropy": self.entropy_weight * entropy(batch.logits).sum() / max(batch.logits.numel(), 1),
            "distillation": self.distillation_weight * distillation(batch.logits, batch.teacher_logits, batch.unmarked),
        }
