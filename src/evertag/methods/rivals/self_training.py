"""Self-training: the teacher fills in the old types."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method
from evertag.methods.losses import cross_entropy, pseudo_labels


@dataclass(frozen=True, kw_only=True)
class SelfTraining(Method):
    """Cross-entropy against the given tag on marked words and the teacher's best tag on the others.

    The defaults are those of the IS3 code. The CFNER code has `separate_means=True` and `temperature=2`.

    Attributes:
        separate_means: Average marked and unmarked words apart, which gives marked words more weight.
        temperature: Divides the student's logits on unmarked words.
    """

    name = "self-training"
    citation = "Rosenberg et al., 2005; De Lange et al., 2019"

    separate_means: bool = False
    temperature: float = 1.0

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        logits = batch.logits.where(batch.marked[:, None], batch.logits / self.temperature)
        targets = pseudo_labels(batch.tags, batch.teacher_logits)
        parts = {"marked": batch.marked, "unmarked": batch.unmarked} if self.separate_means else {"text": None}
        return {name: cross_entropy(logits, targets, words) for name, words in parts.items()}
