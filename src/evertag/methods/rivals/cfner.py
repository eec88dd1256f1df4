"""CFNER: each entity word is predicted jointly with its nearest neighbours in the teacher's feature space."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import distillation, mean_over, old_to_new, pseudo_labels

_CHUNK = 1024  # words whose distances are held at once
_SAME = 1 - 1e-5  # a cosine above this is a distance of zero, to rounding
_FIRST_THRESHOLD = 0.9  # The curriculum starts with only the old entities that the student is this sure of.
_CURRICULUM_EPOCHS = 10  # Its threshold falls to 0 over this many.


def nearest(features: Tensor, n_neighbours: int, n_candidates: int) -> Tensor:
    """`(n_words, n_neighbours)` each row's nearest among the first `n_candidates`, by angle; -1 where they run out.

    A word's own feature, and any copy of it, is left out.
    """
    found = torch.full((len(features), n_neighbours), -1, device=features.device)
    candidates = F.normalize(features[:n_candidates], dim=-1)
    for start in range(0, len(features), _CHUNK):
        cosines = F.normalize(features[start : start + _CHUNK], dim=-1) @ candidates.T
        best, rows = cosines.masked_fill_(cosines > _SAME, -2).topk(min(n_neighbours, len(candidates)))
        found[start : start + _CHUNK, : rows.shape[1]] = rows.masked_fill(best == -2, -1)
    return found


def joint_surprise(log_p: Tensor, neighbours_p: Tensor, present: Tensor) -> Tensor:
    """`-ln((p + mean of the neighbours' p) / 2)`, or `-ln p` for a word with none.

    `log_p` is `(n_words,)`; the others are `(n_words, n_neighbours)`.
    """
    theirs = (neighbours_p * present).sum(-1) / present.sum(-1).clamp_min(1)
    return -(log_p.logaddexp(theirs.log()) - math.log(2)).where(present.any(-1), log_p)


@dataclass(frozen=True, kw_only=True)
class Cfner(Method):
    """ExtendNER, with the student's probability on marked words and old entities averaged with their neighbours'.

    Neighbours are found once, among marked words and among the teacher's entities separately. Their sentences are
    encoded again in every batch, which makes this the slowest method. It departs from the official code in letting
    a word with too few distinct neighbours use those it has.

    Attributes:
        distillation_weight: Multiplied by the square root of old over new types.
        n_neighbours: 0 turns the joint prediction off, as the IS3 code does on Few-NERD.
        n_candidates: Only this many words of each pool, the first, can be neighbours.
        curriculum: Treat an old entity so only once the student's probability of some old tag, out of all tags,
            reaches a threshold that falls from 0.9 in the first epoch to 0 in the tenth. The official settings leave
            it off.
    """

    name = "cfner"
    citation = "Zheng et al., 2022"

    distillation_weight: float = 2.0
    n_neighbours: int = 3
    n_candidates: int = 5000
    curriculum: bool = False

    def prepare(self, step: Step) -> Tensor:
        """`(n_words, n_neighbours)` word numbers, and -1 for none."""
        logits, features = step.teacher()
        neighbours = torch.full((len(step.tags), self.n_neighbours), -1, device=step.tags.device)
        for pool in (step.tags > 0, (step.tags == 0) & (logits.argmax(-1) > 0)):
            words = pool.nonzero()[:, 0]
            rows = nearest(features[words], self.n_neighbours, self.n_candidates)
            neighbours[words] = words[rows].where(rows >= 0, -1)
        return neighbours

    def loss(self, batch: Batch, prepared: Tensor) -> dict[str, Tensor]:
        targets = pseudo_labels(batch.tags, batch.teacher_logits)
        log_p = batch.logits.log_softmax(-1)
        old = batch.unmarked & (targets > 0)
        if self.curriculum:
            threshold = _FIRST_THRESHOLD * (1 - batch.epoch / (_CURRICULUM_EPOCHS - 1))
            old &= log_p[:, : batch.n_old].amax(-1).exp() >= threshold
        neighbours = prepared[batch.words]
        present = (neighbours >= 0) & (batch.marked | old)[:, None]
        theirs = log_p.new_zeros(neighbours.shape)
        if present.any():
            owners = present.nonzero()[:, 0]
            words, places = neighbours[present].unique(return_inverse=True)
            logits = batch.encode(words)[places]
            logits[old[owners], batch.n_old :] = float("-inf")  # an old entity's neighbours vote among old tags
            theirs[present] = logits.softmax(-1).gather(1, targets[owners, None])[:, 0]
        surprise = joint_surprise(log_p.gather(1, targets[:, None])[:, 0], theirs, present)
        outside = batch.unmarked & ~old
        total = surprise[old].sum() + outside.sum() * distillation(batch.logits, batch.teacher_logits, outside)
        weight = self.distillation_weight * old_to_new(batch.n_old, log_p.shape[1])
        return {
            "marked": mean_over(surprise, batch.marked),
            "distillation": weight * total / batch.unmarked.sum().clamp_min(1),
        }
