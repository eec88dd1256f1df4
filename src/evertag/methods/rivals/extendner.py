"""ExtendNER: learn the marked words, and distil the teacher on the rest."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method
from evertag.methods.losses import cross_entropy, distillation


@dataclass(frozen=True, kw_only=True)
class ExtendNer(Method):
    """Cross-entropy on marked words, and KL from the teacher on unmarked ones, each averaged over its own words.

    The defaults are those of the IS3 code. The CFNER code has `distillation_weight=1` and `temperature=2`.

    Attributes:
        temperature: Divides the student's logits only, as in both.
    """

    name = "extendner"
    citation = "Monaikul et al., 2021"

    distillation_weight: float = 2.0
    temperature: float = 1.0

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        distilled = distillation(batch.logits, batch.teacher_logits, batch.unmarked, temperature=self.temperature)
        return {
            "marked": cross_entropy(batch.logits, batch.tags, batch.marked),
            "distillation": self.distillation_weight * distilled,
        }
