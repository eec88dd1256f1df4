"""PODNet: a margin loss on a cosine head, with every trained layer distilled."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from evertag.methods.base import Batch
from evertag.methods.cosine import CosineMethod, scaled_cosines
from evertag.methods.losses import cosine_distillation, mean_over, old_to_new


def nca(cosines: Tensor, tags: Tensor, mask: Tensor, *, scale: Tensor, margin: float) -> Tensor:
    """`-v[y] + ln(1 + sum of exp(v[c]) over c != y)`, where `v` is the logits, `y`'s less the margin, topped at 0."""
    is_target = F.one_hot(tags, cosines.shape[1]).bool()
    logits = scale * (cosines - margin * is_target)
    logits = logits - logits.amax(-1, keepdim=True)
    return mean_over(logits.masked_fill(is_target, 0).logsumexp(-1) - logits[is_target], mask)


def layer_distillation(layer: Tensor, teacher_layer: Tensor, mask: Tensor) -> Tensor:
    """The distance between the student's and the teacher's `(n_words, width)` outputs, both at unit length."""
    return mean_over((F.normalize(layer.float(), dim=-1) - F.normalize(teacher_layer, dim=-1)).norm(dim=-1), mask)


@dataclass(frozen=True, kw_only=True)
class PodNet(CosineMethod):
    """An image classifier's method, as the CFNER code adapts it to tagging.

    The original relies on stored exemplars. Without them no term keeps new tags off unmarked words, so it is weak.
    The head is a true cosine whose scale starts at 16, and new rows are imprinted from the training words.

    Attributes:
        margin: Taken off the given tag's cosine, so 0.6 is 9.6 logits at first. That code takes it off every logit,
            where it cancels: 0 gives its loss.
        layer_weight: Of a Euclidean distance, averaged over the layers above the cached trunk. That code computes
            its layer term without a gradient: 0 gives its training.
        feature_weight: Multiplied by the square root of old over new tags.
    """

    name = "podnet"
    citation = "Douillard et al., 2020"
    inspects_layers = True

    margin: float = 0.6
    feature_weight: float = 1.0
    layer_weight: float = 1.0

    def loss(self, batch: Batch, prepared: None) -> dict[str, Tensor]:
        scale, cosines = scaled_cosines(batch)
        weight = self.feature_weight * old_to_new(batch.n_old, cosines.shape[1], by_type=False)
        pairs = zip(batch.layers, batch.teacher_layers, strict=True)
        drift = sum((layer_distillation(new, old, batch.unmarked) for new, old in pairs), cosines.new_zeros(()))
        return {
            "marked": nca(cosines, batch.tags, batch.marked, scale=scale, margin=self.margin),
            "features": weight * cosine_distillation(batch.features, batch.teacher_features, batch.unmarked),
            "layers": self.layer_weight * drift / max(len(batch.layers), 1),
        }
