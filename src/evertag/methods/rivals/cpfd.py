"""CPFD: confidence-based pseudo-labels and pooled attention distillation."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.methods.base import Batch, Method, Step
from evertag.methods.losses import distillation, entropy, mean_over, old_to_new, pseudo_labels


def uncertainty(teacher_logits: Tensor) -> Tensor:
    n_old = teacher_logits.shape[1]
    return entropy(teacher_logits) / (n_old * math.log(n_old))


def balanced_cross_entropy(logits: Tensor, targets: Tensor, marked: Tensor, kept: Tensor, sentence: Tensor) -> Tensor:
    """The mean over `marked` words and the unmarked ones whose pseudo-label is `kept`, weighted by sentence.

    A word weighs the share of its sentence's unmarked words that were kept (the paper's nu). An old entity's weight
    is further multiplied by `0.5 + sigmoid(old words / marked words)` of its sentence.
    """
    old = kept & (targets > 0)
    names, owner = sentence.unique(return_inverse=True)
    member = F.one_hot(owner, len(names)).float()
    n_unmarked, n_kept, n_old, n_marked = (torch.stack([~marked, kept, old, marked]).float() @ member)[:, owner]
    weight = (n_kept / n_unmarked.clamp_min(1)).where(n_unmarked > 0, 1)
    weight = weight * (0.5 + (n_old / n_marked.clamp_min(1)).sigmoid()).where(old, 1)
    return mean_over(weight * F.cross_entropy(logits, targets, reduction="none"), marked | kept)


def attention_distillation(attention: Tensor, teacher_attention: Tensor, piece_mask: Tensor) -> Tensor:
    """The mean squared difference of one layer's maps pooled over heads, plus that of them pooled over queries."""
    pairs = piece_mask[:, :, None] & piece_mask[:, None, :]
    change = (attention.float() - teacher_attention) * pairs[:, None]
    over_queries = change.sum(2) / piece_mask.sum(1).clamp_min(1)[:, None, None]
    return mean_over(change.mean(1).square(), pairs) + mean_over(over_queries.square().mean(1), piece_mask)


@dataclass(frozen=True, kw_only=True)
class Cpfd(Method):
    """Learn from the pseudo-labels that the teacher is surest of, and hold the attention maps still.

    Where it departs from the official code:

    - Padding is left out of the attention term, which is a mean over the layers above the cached trunk.
    - Maps are not also pooled over keys: each query's attention sums to 1, so that term is always 0.

    Attributes:
        distillation_weight, attention_weight: Each multiplied by the square root of old over new types.
        min_threshold: A pseudo-label is kept if its uncertainty is below this or below its tag's median.
    """

    name = "cpfd"
    citation = "Zhang et al., EMNLP 2023"
    inspects_layers = True

    distillation_weight: float = 2.0
    attention_weight: float = 2.0
    min_threshold: float = 0.001

    def prepare(self, step: Step) -> Tensor:
        """`(n_old,)` thresholds."""
        logits = step.teacher()[0][step.tags == 0]
        doubt = uncertainty(logits)
        best = logits.argmax(-1)
        medians = doubt.new_zeros(step.n_old)
        for tag in best.unique().tolist():
            medians[tag] = doubt[best == tag].quantile(0.5)  # `median` takes the lower of two middle values
        return medians.clamp_min(self.min_threshold)

    def loss(self, batch: Batch, prepared: Tensor) -> dict[str, Tensor]:
        targets = pseudo_labels(batch.tags, batch.teacher_logits)
        kept = batch.unmarked & (uncertainty(batch.teacher_logits) < prepared[batch.teacher_logits.argmax(-1)])
        ratio = old_to_new(batch.n_old, batch.logits.shape[1])
        distilled = distillation(batch.logits, batch.teacher_logits, batch.unmarked)
        terms = {
            "text": balanced_cross_entropy(batch.logits, targets, batch.marked, kept, batch.sentence),
            "distillation": self.distillation_weight * ratio * distilled,
        }
        if batch.attentions and batch.piece_mask is not None:  # the head's own epochs run no layer
            pairs = zip(batch.attentions, batch.teacher_attentions, strict=True)
            drift = torch.stack([attention_distillation(new, old, batch.piece_mask) for new, old in pairs])
            terms["attention"] = self.attention_weight * ratio * drift.mean()
        return terms
