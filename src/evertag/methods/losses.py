"""Losses that several methods share. They take tensors, know no trainer, and are 0 over no words."""

import math

from torch import Tensor
from torch.nn import functional as F


def mean_over(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `(n_words,)` values where `mask` holds."""
    return values[mask].sum() / mask.sum().clamp_min(1)


def cross_entropy(logits: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
    if mask is not None:
        logits = logits[mask]
        tags = tags[mask]
    return F.cross_entropy(logits, tags, reduction="sum") / max(len(tags), 1)


def pseudo_labels(tags: Tensor, teacher_logits: Tensor) -> Tensor:
    """The given tag on marked words, and the teacher's best on the others."""
    return tags.where(tags > 0, teacher_logits.argmax(-1))


def distillation(logits: Tensor, teacher_logits: Tensor, mask: Tensor, *, temperature: float = 1.0) -> Tensor:
    """KL from the teacher to the student, whose logits alone are divided by `temperature`.

    The student's softmax runs over all its tags and is not renormalised, so this also pushes new tags down.
    """
    student = (logits / temperature).log_softmax(-1)[:, : teacher_logits.shape[1]]
    teacher = teacher_logits.log_softmax(-1)
    return mean_over((teacher.exp() * (teacher - student)).sum(-1), mask)


def focused_distillation(features: Tensor, teacher_features: Tensor, old: Tensor, *, per_old_word: bool) -> Tensor:
    """POF's Eq. 10: the squared drift of the features of `old` words, over all words or over those alone."""
    drift = (features - teacher_features).square().mean(-1)
    return mean_over(drift, old) if per_old_word else drift[old].sum() / max(len(drift), 1)


def cosine_distillation(features: Tensor, teacher_features: Tensor, mask: Tensor) -> Tensor:
    """One minus the cosine between the student's feature and the teacher's."""
    return mean_over(1 - F.cosine_similarity(features, teacher_features, dim=-1), mask)


def entropy(logits: Tensor) -> Tensor:
    """`(n_words,)` in nats."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def folded(logits: Tensor) -> Tensor:
    """Where the trainer has moved a tag's probability to O and left -1e4. No loss should aim at such a tag."""
    return logits < -5e3


def old_to_new(n_old: int, n_tags: int, *, by_type: bool = True) -> float:
    """The square root of old over new types, or tags. A step that adds no type counts as adding one."""
    return math.sqrt((n_old - 1 if by_type else n_old) / max(n_tags - n_old, 2))
