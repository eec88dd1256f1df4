"""evertag's own method: the head proposes entities, and linear models of spans on the frozen trunk rescore them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import cross_entropy, distillation, focused_distillation
from evertag.methods.replay import Prototypes


@dataclass(frozen=True, kw_only=True)
class SpanRescoring(Method):
    """Distil the teacher's probabilities, replay old tags evenly, and decode with span scorers and prototypes.

    docs/research/span-rescoring.md explains it. Unlike POF it has no hard pseudo-labels, which would teach the old
    model's guesses as certainties.

    Attributes:
        marked_weight: How many times an annotated word counts, against a mean over all words.
        n_replayed: Features drawn for each batch. A tag's share is the square root of its count, to favour rare ones.
        old_mentions: An adopted type that the text mentions less often is rehearsed on made-up phrases.
    """

    name = "span-rescoring"
    decoding = "spans"

    head_epochs: int = 4
    marked_weight: float = 3.0
    distillation_weight: float = 2.0
    replay_weight: float = 0.2
    feature_weight: float = 2.0
    n_replayed: int = 128
    old_mentions: int = 50

    def mentions_wanted(self) -> int:
        return self.old_mentions

    def prepare(self, step: Step) -> Prototypes:
        return Prototypes.of(step.memory.words, step.tags.device)

    def loss(self, batch: Batch, prepared: Prototypes) -> dict[str, Tensor]:
        share = batch.marked.float().mean()
        old = batch.unmarked & (batch.teacher_logits.argmax(-1) > 0)
        drift = focused_distillation(batch.features, batch.teacher_features, old, per_old_word=False)
        terms = {
            "marked": self.marked_weight * share * cross_entropy(batch.logits, batch.tags, batch.marked),
            "distillation": self.distillation_weight * distillation(batch.logits, batch.teacher_logits, batch.unmarked),
            "features": self.feature_weight * drift,
        }
        if prepared.count.any() and self.n_replayed:
            replayed = torch.multinomial(prepared.count.float().sqrt(), self.n_replayed, replacement=True) + 1
            terms["replay"] = self.replay_weight * cross_entropy(batch.head(prepared.draw(replayed)), replayed)
        return terms
