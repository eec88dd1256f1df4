"""Fit the span scorers of a step's types, on trunk vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.progress import Advance
from evertag.rescoring.annotated_words import AnnotatedWords
from evertag.rescoring.span_scorers import N_VIEWS, Scorers

_PENALTY = 1 / 15  # on the squared weights, for each dimension of a word vector, against a loss summed over spans
_LONGEST_NEGATIVE = 6  # words, which bounds the number of spans
_ITERATIONS = 40  # of L-BFGS, which bounds the time of a fit
_BIAS_UNIT = 30.0  # The bias moves in steps of this size, which L-BFGS needs to fit it as soon as the weights.
_TYPES_AT_ONCE = 6  # They share one sample of the text, and one pass over its vectors.
_ENOUGH_WORDS = 30_000  # A longer text is sampled, which bounds the memory of a fit.
_ENOUGH_SENTENCES = 300  # A type keeps this many in the sample, so that a rare one loses none.
_LEAST_DEVIATION = 1e-3  # It keeps a constant dimension from being divided by 0.

Total = Callable[[np.ndarray], np.ndarray]
"""Sums an array over all the processes that hold a share of the text."""


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The spans that scorers are fitted on: the entities, and all short spans.

    Attributes:
        is_entity: `(n_spans, n_types)` whether the span is exactly an entity of the type.
        is_known: `(n_spans, n_types)` whether the annotations settle that.
    """

    firsts: np.ndarray
    stops: np.ndarray
    is_entity: np.ndarray
    is_known: np.ndarray


def fit_scorers(
    scorers: Scorers,
    text: AnnotatedWords,
    types: Sequence[int],
    vectors_of: Callable[[Sequence[int]], np.ndarray],
    *,
    seed: int,
    total: Total,
    advance: Advance,
) -> Scorers:
    """`scorers` with those of `types` fitted. One that exists already is moved no further than the new text demands.

    Args:
        vectors_of: Gives the trunk vectors of some sentences' words.
    """
    scorers = scorers.grown(text.n_types)
    for start in range(0, len(types), _TYPES_AT_ONCE):
        group = np.array(types[start : start + _TYPES_AT_ONCE])
        sentences, sentence_weights = _sample_sentences(text, group, np.random.default_rng([seed, start]))
        sample = text.select(sentences)
        candidates = _list_candidates(sample, group)
        span_weights = sentence_weights[sample.sentence_of(candidates.firsts)]
        fitted = _fit(
            scorers.select(group.tolist()),
            vectors=vectors_of(sentences.tolist()),
            spans=_with_neighbours(sample.edges, candidates.firsts, candidates.stops),
            is_entity=candidates.is_entity,
            counts=candidates.is_known * span_weights[:, None],
            total=total,
        )
        scorers.weight[group] = fitted.weight
        scorers.bias[group] = fitted.bias
        scorers.known[group] = fitted.known
        advance(len(group))
    return scorers


def _with_neighbours(edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> list[Tensor]:
    """Each span's first word and stop, and the words before and after it.

    At a sentence's edge, the span's own end word stands in for the neighbour.
    """
    before = np.where(np.isin(firsts, edges), firsts, firsts - 1)
    after = np.where(np.isin(stops, edges), stops - 1, stops)
    return [torch.from_numpy(rows) for rows in (firsts, stops, before, after)]


def _sample_sentences(
    text: AnnotatedWords, types: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some sentences, and how many each stands for. All those of a rare type are among them."""
    firsts, _, span_types = text.spans.T
    chance = np.full(len(text.edges) - 1, _ENOUGH_WORDS / len(text.tags))
    for kind in types:
        mentioning = np.unique(text.sentence_of(firsts[span_types == kind]))
        chance[mentioning] = np.maximum(chance[mentioning], _ENOUGH_SENTENCES / max(len(mentioning), 1))
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    return chosen, 1 / np.minimum(chance[chosen], 1)


def _list_candidates(text: AnnotatedWords, types: np.ndarray) -> Candidates:
    rows = np.arange(len(text.tags))
    entity_stop = np.zeros_like(rows)
    entity_stop[text.spans[:, 0]] = text.spans[:, 1]

    words_left = np.repeat(text.edges[1:], np.diff(text.edges)) - rows
    short_firsts, n_later_words = np.nonzero(np.arange(_LONGEST_NEGATIVE) < words_left[:, None])
    long_firsts = np.flatnonzero(entity_stop - rows > _LONGEST_NEGATIVE)
    firsts = np.concatenate([short_firsts, long_firsts])
    stops = np.concatenate([short_firsts + n_later_words + 1, entity_stop[long_firsts]])

    b_tags = 2 * types + 1
    is_entity = (entity_stop[firsts] == stops)[:, None] & (text.tags[firsts, None] == b_tags)
    # Entities do not overlap, so a word of any entity rules out every other span over it, whatever its file covers.
    settled = text.excluded[text.scope][:, b_tags] | (text.tags > 0)[:, None]
    n_settled_before = np.pad(settled.cumsum(0), ((1, 0), (0, 0)))
    is_known = n_settled_before[stops] > n_settled_before[firsts]
    return Candidates(firsts=firsts, stops=stops, is_entity=is_entity, is_known=is_known)


def _fit(
    start: Scorers,
    *,
    vectors: np.ndarray,
    spans: Sequence[Tensor],
    is_entity: np.ndarray,
    counts: np.ndarray,
    total: Total,
) -> Scorers:
    """Logistic regression on standardised vectors, with a penalty on the distance from `start`.

    Args:
        counts: `(n_spans, n_types)` how many times each answer counts in the loss.
    """
    n_processes = int(total(np.ones(1))[0])
    standardised, mean, deviation = _standardise(vectors, total)
    start = start.through(np.diag(deviation), mean)
    n_entities = total((is_entity * counts).sum(0))
    n_known = total(counts.sum(0))
    base_rate = (n_entities + 0.5) / (n_known + 1)

    start_weight = torch.tensor(start.weight, dtype=torch.float32)
    start_bias = torch.tensor(np.where(start.known, start.bias, np.log(base_rate)), dtype=torch.float32)
    targets = torch.tensor(is_entity, dtype=torch.float32)
    target_weights = torch.tensor(counts, dtype=torch.float32)
    # Each row holds a type's changes of weight, and then its change of bias. A new type's bias is not penalised.
    change = torch.zeros(len(start_bias), start_weight[0].numel() + 1, requires_grad=True)
    penalty = torch.full_like(change, _PENALTY * standardised.shape[1])
    penalty[:, -1] = torch.from_numpy(np.where(start.known, _BIAS_UNIT**2, 0))

    def apply_change() -> tuple[Tensor, Tensor]:
        weight = start_weight + change[:, :-1].view_as(start_weight)
        bias = start_bias + _BIAS_UNIT * change[:, -1]
        return weight, bias

    def evaluate() -> float:
        change.grad = None
        scores = _score_spans(standardised, spans, *apply_change())
        loss = F.binary_cross_entropy_with_logits(scores, targets, target_weights, reduction="sum")
        loss = loss + (penalty * change.square()).sum() / n_processes
        (gradient,) = torch.autograd.grad(loss, change)
        change.grad = torch.from_numpy(total(gradient.contiguous().numpy()))
        return float(total(np.array([loss.item()]))[0])

    with torch.enable_grad():
        torch.optim.LBFGS([change], max_iter=_ITERATIONS, line_search_fn="strong_wolfe").step(evaluate)
    weight, bias = apply_change()
    fitted = Scorers(weight=weight.detach().numpy(), bias=bias.detach().numpy(), known=np.ones_like(start.known))
    return fitted.through(np.diag(1 / deviation), -mean / deviation)


def _standardise(vectors: np.ndarray, total: Total) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """The standardised vectors, and the mean and standard deviation that they had over all processes."""
    n_words = total(np.array([float(len(vectors))]))
    mean = total(vectors.sum(0, dtype=np.float64)) / n_words
    vectors = vectors - mean.astype(np.float32)
    variance = total(np.square(vectors).sum(0, dtype=np.float64)) / n_words
    deviation = np.sqrt(variance) + _LEAST_DEVIATION
    vectors /= deviation.astype(np.float32)
    return torch.from_numpy(vectors), mean, deviation


def _score_spans(vectors: Tensor, spans: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
    """`Scorers.score` with gradients. Each word is multiplied once, however many spans it is in."""
    firsts, stops, before, after = spans
    word_scores = (vectors @ weight.flatten(0, 1).T).view(len(vectors), -1, N_VIEWS)
    inside, *single_word_views = word_scores.permute(2, 0, 1).contiguous()
    running_sum = F.pad(inside.cumsum(0), (0, 0, 1, 0))
    sums = running_sum.index_select(0, stops) - running_sum.index_select(0, firsts)
    scores = sums / (stops - firsts)[:, None] + bias
    for view, rows in zip(single_word_views, (firsts, stops - 1, before, after), strict=True):
        scores = scores + view.index_select(0, rows)
    return scores
