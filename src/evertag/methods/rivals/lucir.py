"""LUCIR: a cosine head, features held in direction, and a margin between old and new tags."""

from dataclasses import dataclass

from torch import Tensor

from evertag.methods.base import Batch
from evertag.methods.cosine import CosineMethod, scaled_cosines
from evertag.methods.losses import cosine_distillation, cross_entropy, folded, mean_over, old_to_new


def margin_ranking(cosines: Tensor, anchors: Tensor, rivals: Tensor, mask: Tensor, *, margin: float) -> Tensor:
    """How far each word's `anchors` tag falls short of leading by `margin` the best tag where `rivals` holds."""
    best = cosines.masked_fill(~rivals, float("-inf")).amax(-1)
    return mean_over((margin - cosines.gather(1, anchors[:, None])[:, 0] + best).relu(), mask)


@dataclass(frozen=True, kw_only=True)
class Lucir(CosineMethod):
    """An image classifier's method, as the CFNER code adapts it to tagging, with unmarked words for exemplars.

    Where it departs from that code:

    - The head is a true cosine, where that code normalises over positions, and its scale starts at 16, not 1.
    - New rows are imprinted from the training words, not from dev.

    Attributes:
        feature_weight: Multiplied by the square root of old over new tags.
        rank_o_logit: As in that code, O's logit must lead the new tags' by the margin, on old entities too. Otherwise
            the cosine of the teacher's best tag must lead theirs, as in LUCIR's paper.
    """

    name = "lucir"
    citation = "Hou et al., 2019"

    feature_weight: float = 50.0
    ranking_weight: float = 1.0
    margin: float = 0.5
    rank_o_logit: bool = False

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        scale, cosines = scaled_cosines(batch)
        rivals = ~folded(batch.logits)
        rivals[:, : batch.n_old] = False
        best = batch.teacher_logits.argmax(-1)
        if self.rank_o_logit:
            ranked = scale * cosines
            anchors = best.new_zeros(len(best))
        else:
            ranked = cosines
            anchors = best
        ranking = margin_ranking(ranked, anchors, rivals, batch.unmarked, margin=self.margin)
        weight = self.feature_weight * old_to_new(batch.n_old, cosines.shape[1], by_type=False)
        return {
            "marked": cross_entropy(scale * cosines, batch.tags, batch.marked),
            "features": weight * cosine_distillation(batch.features, batch.teacher_features, batch.unmarked),
            "ranking": self.ranking_weight * ranking,
        }
