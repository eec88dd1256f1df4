"""DLD: decomposed logits distillation. A reconstruction."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import cross_entropy, distillation


def evidence(features: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """`(n_words, n_tags)` sums of the positive, and of the negative, products `rows[c, d] * features[d]`."""
    # max(x, 0) is (x + |x|) / 2, so no (n_words, n_tags, width) tensor is needed.
    signed = features @ rows.T
    absolute = features.abs() @ rows.abs().T
    return (signed + absolute) / 2, (signed - absolute) / 2


@dataclass(frozen=True, kw_only=True)
class Dld(Method):
    """ExtendNER, with the evidence for and the evidence against each old tag distilled as well.

    This is a reconstruction from the paper's abstract; no official code is known. It differs from the port in the
    IS3 code, which sorts whole logits by sign and divides the two terms by the batch's size until they do little.
    Both terms here take their softmax over the old tags, and leave out the bias.

    Attributes:
        evidence_weight: The weight of each of the two terms.
    """

    name = "dld"
    citation = "Zhang et al., 2023"

    distillation_weight: float = 2.0
    evidence_weight: float = 2.0

    def prepare(self, step: Step) -> Tensor:
        """The teacher's rows, which the student's head still holds."""
        return step.head.weight[: step.n_old].detach().clone()

    def loss(self, batch: Batch, prepared: Tensor) -> dict[str, Tensor]:
        positive, negative = evidence(batch.features, batch.head.weight[: batch.n_old])
        teacher_positive, teacher_negative = evidence(batch.teacher_features, prepared)
        return {
            "marked": cross_entropy(batch.logits, batch.tags, batch.marked),
            "distillation": self.distillation_weight * distillation(batch.logits, batch.teacher_logits, batch.unmarked),
            "positive": self.evidence_weight * distillation(positive, teacher_positive, batch.unmarked),
            "negative": self.evidence_weight * distillation(negative, teacher_negative, batch.unmarked),
        }
