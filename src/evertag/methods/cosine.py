"""How LUCIR and PODNet treat their cosine head: new rows are imprinted, and old rows stay where they are."""

import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.methods.base import Batch, Method, Step


def imprint(step: Step) -> None:
    """Point each new row at its words' mean unit teacher feature, at the mean length of the old entity rows.

    An I tag with no words copies its B row. A B tag with none keeps its random row.
    """
    features = step.teacher()[1]
    rows = step.head.weight.data
    length = rows[1 : step.n_old].norm(dim=-1).mean()
    for tag in range(step.n_old, step.n_tags):
        has_tag = step.tags == tag
        if has_tag.any():
            rows[tag] = length * F.normalize(F.normalize(features[has_tag], dim=-1).mean(0), dim=0)
        elif tag % 2 == 0:
            rows[tag] = rows[tag - 1]


class CosineMethod(Method):
    cosine_head = True
    bench_only = True

    def prepare(self, step: Step) -> None:
        imprint(step)


def scaled_cosines(batch: Batch) -> tuple[Tensor, Tensor]:
    """The head's learned scale, and `(n_words, n_tags)` cosines that pass no gradient to the teacher's rows."""
    rows = torch.cat([batch.head.weight[: batch.n_old].detach(), batch.head.weight[batch.n_old :]])
    return batch.head.get_parameter("scale"), F.linear(F.normalize(batch.features, dim=-1), F.normalize(rows, dim=-1))
