"""Self-training: the teacher fills in the old types."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method
from evertag.methods.losses import cross_entropy, pseudo_labels


@dataclass(frozen=True, kw_only=True)
class SelfTraining(Method):
    """Cross-entropy against the given tag on marked words and the teacher's best tag on the others.

    This is one mean over all words, as in the IS3 code. The CFNER code instead averages marked and unmarked words
    apart, which gives marked words more weight, and halves the student's logits on unmarked ones.
    """

    name = "self-training"
    citation = "Rosenberg et al., 2005; De Lange et al., 2019"

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        return {"text": cross_entropy(batch.logits, pseudo_labels(batch.tags, batch.teacher_logits))}
