"""Train the scorers of a few new types, or correct one, on the whole sample and on each fold's remainder at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.calibration import Calibration, usual_threshold
from evertag.packs.curvature import curvature_with, yielding
from evertag.packs.features import N_VIEWS
from evertag.packs.finding import UNFOUND
from evertag.packs.lattice import IMPOSSIBLE
from evertag.packs.objective import Column, Objective, Text
from evertag.packs.optimise import minimise
from evertag.packs.prototypes import Prototype, mention_vectors
from evertag.packs.sample import Sample
from evertag.packs.scorer import MAX_WORDS, Scorer
from evertag.packs.spans import Spans

Mixing = Callable[[np.ndarray], np.ndarray]
"""A symmetric linear map, from parameters whose penalty is half their square to changes of the columns."""

_PENALTY, _PENALISED_MENTIONS = 0.07, (10, 250)  # a dimension, times the root of a type's mentions within these
_SHARED = 0.75  # of the sum of the weights of types taught together, which each of them gets
_RARE = -6.0  # a span's log-odds before any fitting
_UNMARKED = 0.6  # the chance that a mention in text that nobody annotated has no mark
_LEAST_LIMIT, _SPARE_WORDS = 8, 2
_STEPS = (8, 10, 18)  # between choices of the words to work on
_DOUBTED, _CONSIDERED = 1e-2, 1e-3  # the least marginals of spans that are worked on, and that calibrate
_BELIEVED = 0.1  # the marginal above which a span of plain text is no longer taken for a negative
_RUN, _ONE_RUN_IN = 4, 16  # the ordinary words of the first steps
_WORDS_FOR_MOMENTS = 4000
_FEW_SENTENCES, _INSISTENCE = 30, (2, 5, 15, 60)  # the weights that are tried for a smaller correction
_LEAST_TO_RECALIBRATE = 20  # mentions; fewer are likely to have been picked for being wrong
_OWN_FINDS, _OTHER_FINDS = 1.0, 0.25  # how firmly the head's finds in the background hold a correction of it


def taught(sample: Sample, types: Sequence[int], held: Sequence[np.ndarray]) -> list[list[Scorer]]:
    """For the whole sample and then without each mask of sentences in `held`: a scorer for each of these new types."""
    n_mentions = int(np.isin(sample.spans.types, types).sum()) // len(types)
    share = _SHARED if len(types) > 1 else 0

    def shared(free: np.ndarray) -> np.ndarray:
        by_type = free.reshape(-1, len(types), free.shape[1])
        return (by_type + share * by_type.sum(1, keepdims=True)).reshape(free.shape)

    return _trained(sample, types, held, _with_room(_blank(sample, n_mentions), sample, types), shared, 1)


def corrected(
    sample: Sample, position: int, held: Sequence[np.ndarray], earlier: Mapping[int, Scorer]
) -> list[list[Scorer]]:
    """The same for one known type. If it has no scorer in `earlier`, it is one of the head's.

    A few sentences are taken for mistakes that must not recur. They get the least weight that puts most of them right.
    """
    start = _with_room(earlier.get(position) or _as_the_head(sample, position), sample, [position])
    few = (~sample.background).sum() < _FEW_SENTENCES
    if few or start.rows is None:  # the background would outweigh the few, and is full of the head's own types
        sample, held = sample.select(~sample.background), [out[~sample.background] for out in held]
    mixing, tries = yielding(start), []
    if not few:
        return _trained(sample, [position], held, start, mixing, 1)
    for weight in _INSISTENCE:
        models = _trained(sample, [position], held, start, mixing, weight)
        tries.append((_n_wrong(sample, position, {**earlier, position: models[0][0]}), models))
        if not tries[-1][0]:
            break
    return min(tries, key=lambda tried: tried[0])[1]


def _n_wrong(sample: Sample, position: int, scorers: Mapping[int, Scorer]) -> int:
    found = Arbiter(scorers, {}).find(sample.vectors, sample.edges, sample.head, overlaps=False).of_type(position)
    marked = sample.spans.of_type(position)
    spurious = ~found.among(marked) & ~found.touch(~sample.covered[:, position])
    return int(spurious.sum() + (~marked.among(found)).sum())


def _blank(sample: Sample, n_mentions: int) -> Scorer:
    some = sample.vectors[:: len(sample.vectors) // _WORDS_FOR_MOMENTS + 1].astype(np.float32)
    shape, spread = (some.shape[1] // sample.width, sample.width), some.std(0)
    # Larger files have more wrong labels, which so many dimensions would learn by heart.
    penalty = _PENALTY * float(np.clip(n_mentions, *_PENALISED_MENTIONS)) ** 0.5 * len(spread)
    return Scorer(
        weight=np.zeros((N_VIEWS, *shape), np.float32),
        bias=np.zeros(N_VIEWS, np.float32),
        lengths=np.full(_LEAST_LIMIT, _RARE, np.float32),
        calibration=Calibration.usual(0),
        threshold=usual_threshold(0),
        prototype=Prototype.empty(*shape),
        centre=some.mean(0).reshape(shape),
        scale=((spread + 0.01 * spread.mean() + 1e-4) * penalty**0.5).reshape(shape),
        curvature=np.zeros((0, N_VIEWS, len(spread) + 1), np.float16),
        rows=np.zeros((2, sample.width + 1), np.float32),
    )


def _as_the_head(sample: Sample, position: int) -> Scorer:
    """A correction that changes nothing yet. Of the head's own data, all that can be had is what it finds."""
    lengths = np.full(_LEAST_LIMIT, UNFOUND, np.float32)
    blank = replace(_blank(sample, 0), lengths=lengths, calibration=Calibration(), threshold=0.5, rows=None)
    ordinary = sample.select(sample.background)
    finds = replace(ordinary.head, scores=np.where(ordinary.head.types == position, _OWN_FINDS, _OTHER_FINDS))
    return replace(blank, curvature=curvature_with(blank, Text.of(ordinary.vectors, ordinary.edges, blank), finds))


def _with_room(start: Scorer, sample: Sample, types: Sequence[int]) -> Scorer:
    """With a length limit that is a little above the longest mention."""
    lengths = sample.spans.lengths[np.isin(sample.spans.types, types)]
    limit = min(int(lengths[lengths <= MAX_WORDS].max(initial=0)) + _SPARE_WORDS, MAX_WORDS)
    return replace(start, lengths=np.pad(start.lengths, (0, max(0, limit - start.limit)), mode="edge"))


def _column(sample: Sample, position: int, start: Scorer) -> Column:
    n_words, spans = len(sample.vectors), sample.spans.of_type(position).flat()
    mentions, known = spans.select(spans.lengths <= MAX_WORDS), sample.covered[:, position]
    # A gap in an annotated sentence says nothing. Plain text says that mentions are rare, though it may hold some.
    unmarked = np.where(known, IMPOSSIBLE, 0)
    unmarked[sample.by_word(sample.background | ~sample.any_word(known))] = np.log(_UNMARKED)
    unmarked[spans.words(n_words)] = 0
    unmarked[mentions.words(n_words)] = IMPOSSIBLE
    found = sample.head.of_type(position) if start.rows is None else None
    return Column(start, mentions, np.ones(n_words), unmarked, found)


def _trained(
    sample: Sample, types: Sequence[int], held: Sequence[np.ndarray], start: Scorer, mixing: Mixing, weight: float
) -> list[list[Scorer]]:
    text, whole = Text.of(sample.vectors, sample.edges, start), [_column(sample, i, start) for i in types]
    weights = [weight * sample.by_word(~out) for out in (np.zeros_like(sample.background), *held)]
    objective = Objective(text, [replace(column, weights=own) for own in weights for column in whole])
    change = _descended(objective, sample, mixing)
    scorers, likely = objective.scorers(change), objective.marginals(change, _CONSIDERED)
    by_type = []
    for k, position in enumerate(types):
        own = slice(k, None, len(types))
        finished = _calibrated(sample, position, objective.columns[own], scorers[own], likely[own])
        p = likely[k].scores
        curvature = curvature_with(start, text, replace(likely[k], scores=weight * p * np.maximum(1 - p, 0)))
        by_type.append([replace(finished[0], curvature=curvature), *finished[1:]])
    return [list(model) for model in zip(*by_type, strict=True)]


def _descended(objective: Objective, sample: Sample, mixing: Mixing) -> np.ndarray:
    """Most words are soon plainly no mention, and add nothing to the gradient. So the steps work on the rest."""

    def penalised(working: Objective, free: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = working(mixing(free))
        return loss + float(np.vdot(free, free)) / 2, mixing(gradient) + free

    n_words, ordinary = len(sample.vectors), sample.by_word(sample.background)
    columns, free = objective.columns, np.zeros(objective.shape, np.float32)
    kept = Spans.joined(column.mentions for column in columns).words(n_words)
    # The first steps see no text that may hide mentions, so that those are believed by the time that it comes in.
    # With no annotated text, the background is the least likely to.
    annotated = np.any([(column.unmarked == IMPOSSIBLE) & ~kept for column in columns], axis=0)
    some = sample.head.words(n_words) | (np.arange(n_words) // _RUN % _ONE_RUN_IN == 0)
    working = kept | (some & annotated if annotated.any() else ordinary)
    for done, steps in enumerate(_STEPS):
        if done:
            likely = objective.marginals(mixing(free), _DOUBTED)
            trained_on = (own.select(c.weights[own.firsts] > 0) for own, c in zip(likely, columns, strict=True))
            working = kept = kept | Spans.joined(trained_on).words(n_words)
            if done == 1:
                columns = [_excusing(column, own, ~ordinary) for column, own in zip(columns, likely, strict=True)]
        free = minimise(partial(penalised, objective.near(working, columns)), free, steps)
    return mixing(free)


def _excusing(column: Column, likely: Spans, where: np.ndarray) -> Column:
    """What is believed in the user's plain text becomes unknown. A name that recurs would be unlearned otherwise."""
    believed = likely.select(likely.scores > _BELIEVED).words(len(where)) & where & (column.unmarked > IMPOSSIBLE)
    return replace(column, unmarked=np.where(believed, 0, column.unmarked))


def _calibrated(
    sample: Sample, position: int, columns: Sequence[Column], scorers: Sequence[Scorer], likely: Sequence[Spans]
) -> list[Scorer]:
    """One type's scorers, the whole sample's first, with their prototypes, calibrations and thresholds."""
    start, marked = columns[0].start, columns[0].mentions
    vectors = mention_vectors(sample.vectors, sample.edges, marked, sample.width)
    grown = [
        replace(scorer, prototype=start.prototype.plus(vectors[column.weights[marked.firsts] > 0]))
        for scorer, column in zip(scorers, columns, strict=True)
    ]
    if start.rows is None:
        return grown
    size = round(np.mean([scorer.n_mentions for scorer in grown[1:] or grown]))
    calibration = start.calibration.regrown(start.n_mentions, size)
    if len(columns) > 1 and (not start.n_mentions or len(vectors) >= _LEAST_TO_RECALIBRATE):
        folds = zip(likely[1:], columns[1:], strict=True)
        unseen = Spans.joined(spans.select(column.weights[spans.firsts] == 0) for spans, column in folds)
        unseen = unseen.select(~unseen.touch(~sample.covered[:, position] | sample.by_word(sample.background)))
        calibration = calibration.checked(
            unseen.scores, unseen.among(marked), len(vectors) / max(grown[0].n_mentions, 1)
        )
    return [
        replace(
            scorer,
            calibration=calibration.regrown(size, scorer.n_mentions),
            threshold=usual_threshold(scorer.n_mentions),
        )
        for scorer in grown
    ]
