"""Batches and steps small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from evertag.encoder.pytorch.network import CosineHead
from evertag.methods import Batch, Step
from evertag.model.memory import Memory, WordStatistics

FOLDED = -1e4


def floats(rows):
    return torch.as_tensor(rows, dtype=torch.float32)


def logs(rows):
    """Logits whose softmax is `rows`. A probability of 0 is a folded tag."""
    return floats(rows).log().clamp_min(FOLDED)


def near(value):
    return pytest.approx(value, abs=1e-4)


def values(terms):
    return {name: term.item() for name, term in terms.items()}


def head(rows, *, scale=None):
    """A linear head with no bias, or with `scale` a cosine head."""
    made = (nn.Linear if scale is None else CosineHead)(len(rows[0]), len(rows))
    made.weight.data, made.bias.data = floats(rows), torch.zeros(len(rows))
    if scale is not None:
        made.scale.data.fill_(scale)
    return made


def batch(tags, logits, teacher_logits, **given):
    """One sentence, unless `given` says otherwise."""
    n = len(tags)
    rest = {"features": torch.ones(n, 2), "teacher_features": torch.ones(n, 2), "head": None, "encode": None}
    rest |= {"words": torch.arange(n), "sentence": torch.zeros(n, dtype=torch.long)}
    rest |= {"epoch": 0, "index": 0, "n_batches": 1}
    return Batch(tags=torch.tensor(tags), logits=logits, teacher_logits=teacher_logits, **rest | given)


def memory(features, tags, n_types):
    words = WordStatistics.of(np.array(features, float), np.array(tags), n_types)
    return replace(Memory.empty(n_types, len(features[0])), words=words)


def step(tags=(0,), teacher_logits=None, teacher_features=None, **given):
    rest = {"n_old": 3, "n_tags": 5, "memory": Memory.empty(1, 2), "head": None, "pieces": []}
    return Step(
        tags=torch.tensor(tags),
        sentence=torch.zeros(len(tags), dtype=torch.long),
        teacher=lambda: (teacher_logits, teacher_features),
        **rest | given,
    )
