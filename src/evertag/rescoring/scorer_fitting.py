"""Fit the span scorers of a step's types, on trunk vectors."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from evertag.finetuning.examples import Examples, among
from evertag.finetuning.ranks import Ranks
from evertag.progress import Advance
from evertag.rescoring.span_scorers import N_VIEWS, Scorers

_PENALTY = 1 / 15  # on the squared weights, for each dimension of a word vector, against a loss summed over spans
_LONGEST = 6  # words in a span that is shown as a wrong answer
_ITERATIONS = 40
_BIAS_UNIT = 30.0  # the bias moves in steps of this size, which L-BFGS needs to fit it as soon as the weights
_GROUP = 6  # types fitted together
_ENOUGH_WORDS, _ENOUGH_SENTENCES = 30_000, 300  # beyond these, for the text and for each type, it is sampled


def fit_scorers(
    scorers: Scorers,
    examples: Examples,
    types: Sequence[int],
    vectors_of: Callable[[Sequence[int]], np.ndarray],
    *,
    seed: int,
    ranks: Ranks,
    advance: Advance,
) -> Scorers:
    """`scorers` with those of `types` fitted. One that exists already is moved no further than the new text demands.

    Args:
        vectors_of: Gives the trunk vectors of some sentences' words.
    """
    scorers = scorers.grown(examples.excluded.shape[1] // 2)
    for start in range(0, len(types), _GROUP):
        group = np.array(types[start : start + _GROUP])
        sentences, stands_for = _sample(examples, group, np.random.default_rng([seed, start]))
        words = np.concatenate([np.arange(examples.edges[i], examples.edges[i + 1]) for i in sentences])
        edges = np.cumsum([0, *np.diff(examples.edges)[sentences]])
        firsts, stops, right, judged = _spans(examples, words, edges, group)
        counts = judged * stands_for[np.searchsorted(edges, firsts, side="right") - 1, None]
        spans = firsts, stops, *neighbours(edges, firsts, stops)
        fitted = _fit(scorers.select(group.tolist()), vectors_of(sentences.tolist()), spans, right, counts, ranks)
        scorers.weight[group], scorers.bias[group], scorers.known[group] = fitted.weight, fitted.bias, fitted.known
        advance(len(group))
    return scorers


def neighbours(edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the words before and after each span. At a sentence's end the span's own end word stands in."""
    return firsts - ~np.isin(firsts, edges), stops - np.isin(stops, edges)


def _sample(examples: Examples, types: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some sentences, and how many each stands for. All those of a rare type are among them."""
    chance = np.full(len(examples.sentences), _ENOUGH_WORDS / len(examples.tags))
    for kind in types:
        own = np.unique(examples.sentence_of(examples.spans[examples.spans[:, 2] == kind, 0]))
        chance[own] = np.maximum(chance[own], _ENOUGH_SENTENCES / max(len(own), 1))
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    return chosen, 1 / np.minimum(chance[chosen], 1)


def _spans(
    examples: Examples, words: np.ndarray, edges: np.ndarray, types: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The entities and all short spans; then for each span and type, whether it is one, and whether that is known."""
    tags, rows = examples.tags[words], np.arange(len(words))
    entities, entity_stop = among(examples.spans, words), np.zeros_like(rows)
    entity_stop[entities[:, 0]] = entities[:, 1]
    room = np.repeat(edges[1:], np.diff(edges)) - rows
    firsts, extra = np.nonzero(np.arange(_LONGEST) < room[:, None])
    long = np.flatnonzero(entity_stop - rows > _LONGEST)
    firsts, stops = np.concatenate([firsts, long]), np.concatenate([firsts + extra + 1, entity_stop[long]])
    right = (entity_stop[firsts] == stops)[:, None] & (tags[firsts, None] == 2 * types + 1)
    # Entities do not overlap, so a word of any entity rules out every other span over it, whatever its file covers.
    settled = examples.excluded[examples.scope[words]][:, 2 * types + 1] | (tags > 0)[:, None]
    so_far = np.pad(settled.cumsum(0), ((1, 0), (0, 0)))
    return firsts, stops, right, so_far[stops] > so_far[firsts]


def _fit(
    start: Scorers,
    vectors: np.ndarray,
    spans: Sequence[np.ndarray],
    right: np.ndarray,
    counts: np.ndarray,
    ranks: Ranks,
) -> Scorers:
    """Logistic regression on standardised vectors, with a penalty on the distance from `start`."""
    n_words = ranks.total(np.array([float(len(vectors))]))
    mean = ranks.total(vectors.sum(0, dtype=np.float64)) / n_words
    vectors = vectors - mean.astype(np.float32)
    spread = np.sqrt(ranks.total(np.square(vectors).sum(0, dtype=np.float64)) / n_words) + 1e-3
    vectors /= spread.astype(np.float32)
    n_right, n_judged = ranks.total((right * counts).sum(0)), ranks.total(counts.sum(0))
    start = start.through(np.diag(spread), mean)
    prior = np.where(start.known, start.bias, np.log((n_right + 0.5) / (n_judged + 1)))

    x, rows = torch.from_numpy(vectors), [torch.from_numpy(part) for part in spans]
    weight, bias, y, times = (torch.tensor(a, dtype=torch.float32) for a in (start.weight, prior, right, counts))
    change = torch.zeros(len(bias), weight[0].numel() + 1, requires_grad=True)
    penalty = torch.full_like(change, _PENALTY * x.shape[1])
    penalty[:, -1] = torch.from_numpy(start.known) * _BIAS_UNIT**2  # a new type's bias is free

    def parameters() -> tuple[Tensor, Tensor]:
        return weight + change[:, :-1].view_as(weight), bias + _BIAS_UNIT * change[:, -1]

    def objective() -> float:
        change.grad = None
        loss = F.binary_cross_entropy_with_logits(_scores(x, rows, *parameters()), y, times, reduction="sum")
        loss = loss + (penalty * change.square()).sum() / ranks.size
        change.grad = torch.from_numpy(ranks.total(torch.autograd.grad(loss, change)[0].contiguous().numpy()))
        return float(ranks.total(np.array([loss.item()]))[0])

    with torch.enable_grad():
        torch.optim.LBFGS([change], max_iter=_ITERATIONS, line_search_fn="strong_wolfe").step(objective)
    fitted_weight, fitted_bias = (part.detach().numpy() for part in parameters())
    return Scorers(fitted_weight, fitted_bias, np.ones_like(start.known)).through(np.diag(1 / spread), -mean / spread)


def _scores(vectors: Tensor, spans: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
    """`Scorers.score`, but each word is multiplied once, however many spans it is in."""
    firsts, stops, before, after = spans
    inside, *ends = (vectors @ weight.flatten(0, 1).T).view(len(vectors), -1, N_VIEWS).permute(2, 0, 1).contiguous()
    so_far = F.pad(inside.cumsum(0), (0, 0, 1, 0))
    scores = (so_far.index_select(0, stops) - so_far.index_select(0, firsts)) / (stops - firsts)[:, None] + bias
    for view, rows in zip(ends, (firsts, stops - 1, before, after), strict=True):
        scores = scores + view.index_select(0, rows)
    return scores
