"""POF: prototypical replay with old-class focusing distillation."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import cross_entropy, distillation, focused_distillation, pseudo_labels
from evertag.methods.replay import Prototypes


@dataclass(frozen=True, kw_only=True)
class Pof(Method):
    """Learn from pseudo-labels, replay Gaussians of old tags through the head, and hold old entities' features still.

    No official code is known. Where the paper is silent or slips:

    - Lengths (Eqs. 5 and 6) are those of the raw feature, and the head is linear; a cosine head would cancel them.
    - Statistics are kept for each B and each I tag, since Eq. 8 needs one of them as its target.
    - `N_e / k` is fractional, so draws are spread over the epoch; rounding down would never replay a rare tag.
    - ExtendNER's distillation, named in the paper's implementation notes but not in Eq. 12, has weight 2.
    - Eq. 1 is a mean over the batch's words, not over sentences. Eq. 11 reads pseudo-labels, not gold ones.

    Attributes:
        replay_weight, feature_weight: The paper's alpha and beta.
        per_old_word: Divide Eq. 10 by the number of old-entity words, not of all words.
    """

    name = "pof"
    citation = "Liu, Zhu, Li and Chen, AAAI 2025"

    replay_weight: float = 1.0
    feature_weight: float = 2.0
    distillation_weight: float = 2.0
    per_old_word: bool = False

    def prepare(self, step: Step) -> Prototypes:
        return Prototypes.of(step.memory.words, step.tags.device)

    def loss(self, batch: Batch, prepared: Prototypes) -> dict[str, Tensor]:
        targets = pseudo_labels(batch.tags, batch.teacher_logits)
        old = batch.unmarked & (targets > 0)  # Eq. 11
        replayed = prepared.due(batch.index, batch.n_batches)
        drift = focused_distillation(batch.features, batch.teacher_features, old, per_old_word=self.per_old_word)
        return {
            "text": cross_entropy(batch.logits, targets),  # Eq. 1
            "replay": self.replay_weight * cross_entropy(batch.head(prepared.draw(replayed)), replayed),  # Eqs. 7, 8
            "features": self.feature_weight * drift,  # Eq. 10
            "distillation": self.distillation_weight * distillation(batch.logits, batch.teacher_logits, batch.unmarked),
        }


@dataclass(frozen=True, kw_only=True)
class PofNoReplay(Pof):
    """The paper's ablation without prototypical replay."""

    name = "pof-no-replay"
    replay_weight: float = 0.0


@dataclass(frozen=True, kw_only=True)
class PofNoOfkd(Pof):
    """The paper's ablation without old-class focusing distillation."""

    name = "pof-no-ofkd"
    feature_weight: float = 0.0
