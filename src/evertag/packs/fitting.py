"""Fit scorers for new types, correct those of known ones, and check both on held-out sentences."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.calibration import Calibration
from evertag.packs.features import N_VIEWS, span_views
from evertag.packs.finding import UNFOUND
from evertag.packs.lattice import IMPOSSIBLE
from evertag.packs.objective import Column, Objective, standardised
from evertag.packs.optimise import minimise
from evertag.packs.prototypes import Prototype, main_directions, mention_vectors
from evertag.packs.rows import fitted_rows
from evertag.packs.sample import Sample
from evertag.packs.scorer import MAX_WORDS, N_CURVATURES, Scorer
from evertag.packs.selection import N_FOLDS, choose_sentences, folds, word_budget
from evertag.packs.spans import Spans, sentence_of

__all__ = ["Fitted", "Sample", "choose_sentences", "fit", "word_budget"]

_PENALTY = 0.15  # for each dimension
_SHARED = 0.7
_STEPS = 30
_RARE = -6.0
_THRESHOLD = 0.35
_BACKGROUND = 0.3
_UNMARKED_IN_BACKGROUND = 0.1
_UNMARKED_IN_PLAIN_TEXT = 0.5
_LEAST_LIMIT, _SPARE_WORDS = 8, 2
_TYPES_AT_ONCE = 8
_ALL_FOLDS_UP_TO = 16_000  # words
_CONSIDERED = 1e-3
_HARDEST = 256
_FIRMNESS = 1.0
_FEW_SENTENCES = 30
_LEAST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class Fitted:
    """Attributes:
    held_out: What the finished model would find in sentences that it had not seen. `None` if there was no check.
    predicted: `(n_sentences,)` true for the sentences that `held_out` speaks of.
    """

    scorers: dict[int, Scorer]
    held_out: Spans | None
    predicted: np.ndarray


def fit(
    sample: Sample,
    types: Sequence[int],
    *,
    n_head_types: int,
    earlier: Mapping[int, Scorer],
    seed: int = 0,
    quick: bool = False,
    advance: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """Scorers for `types`. Those in `earlier`, or below `n_head_types`, are corrected.

    `quick` leaves out the cross-validation. `advance` is given shares of the work, which add up to 1.
    """
    types = sorted(set(types))
    held = [] if quick else _held_out(sample, types, seed)
    new = [i for i in types if i >= n_head_types and i not in earlier]
    batches = [part.tolist() for part in np.array_split(new, -(-len(new) // _TYPES_AT_ONCE))] if new else []
    batches += [[i] for i in types if i not in new]
    models: list[dict[int, Scorer]] = [{} for _ in range(1 + len(held))]
    for batch in batches:
        fitted = _fit_batch(sample, batch, held, earlier.get(batch[0]), batch[0] < n_head_types)
        for model, scorers in zip(models, fitted, strict=True):
            model |= scorers
        advance(len(batch) / len(types))
    if taught := [i for i in types if i >= n_head_types]:
        known = np.stack([_known(sample, i) for i in taught], axis=1)
        before = {i: scorer.rows for i, scorer in earlier.items() if scorer.rows is not None}
        for i, rows in fitted_rows(sample, taught, known, before).items():
            models[0][i] = replace(models[0][i], rows=rows)
    parts = []
    for model, sentences in zip(models[1:], held, strict=True):
        part = sample.select(sentences := sentences & ~sample.background)
        found = Arbiter({**earlier, **model}, {}).find(part.vectors, part.edges, part.head, overlaps=False)
        parts.append(found.shifted(sample.rows(sentences)[0][found.firsts] - found.firsts))
    predicted = np.any([np.zeros_like(sample.background), *held], axis=0) & ~sample.background
    return Fitted(models[0], Spans.joined(parts).in_order() if held else None, predicted)


def _known(sample: Sample, position: int) -> np.ndarray:
    marked = sample.spans.of_type(position).words(len(sample.vectors))
    return sample.covered[:, position] | marked | sample.by_word(sample.background)


def _held_out(sample: Sample, types: Sequence[int], seed: int) -> list[np.ndarray]:
    own, n = ~sample.background, len(sample.background)
    if own.sum() < N_FOLDS:
        return []
    counts = [np.bincount(sentence_of(sample.edges, sample.spans.of_type(i).firsts), minlength=n) for i in types]
    fold = np.arange(n) % N_FOLDS
    fold[own] = folds(sample.groups[own], np.stack(counts, axis=1)[own], seed)
    used = range(N_FOLDS if len(sample.vectors) <= _ALL_FOLDS_UP_TO else 1)
    return [fold == k for k in used if (fold[own] == k).any()]


def _blank(sample: Sample, of_head: bool) -> Scorer:
    some = sample.vectors[:: len(sample.vectors) // 4000 + 1].astype(np.float32)
    shape, spread = (some.shape[1] // sample.width, sample.width), some.std(0)
    scale = (spread + 0.01 * spread.mean() + 1e-4) * (_PENALTY * len(spread)) ** 0.5
    return Scorer(
        weight=np.zeros((N_VIEWS, *shape), np.float32),
        lengths=np.full(_LEAST_LIMIT, UNFOUND if of_head else _RARE, np.float32),
        calibration=Calibration() if of_head else Calibration.usual(0),
        threshold=0.5 if of_head else _THRESHOLD,
        prototype=Prototype.empty(sample.width),
        centre=some.mean(0).reshape(shape),
        scale=scale.reshape(shape),
        curvature=np.zeros((0, N_VIEWS, len(spread) + 1), np.float16),
        rows=None if of_head else np.zeros((2, sample.width + 1), np.float32),
    )


def _curvature(start: Scorer, words: np.ndarray, edges: np.ndarray, spans: Spans) -> np.ndarray:
    spans = spans.select(np.argsort(-spans.scores, kind="stable")[:_HARDEST])
    views = span_views(words, edges, spans.firsts, spans.stops) * np.sqrt(spans.scores, dtype=np.float32)[:, None, None]
    rows = np.concatenate([start.curvature, views]).reshape(-1, N_VIEWS * words.shape[1])
    return main_directions(rows, N_CURVATURES).reshape(-1, N_VIEWS, words.shape[1]).astype(np.float16)


def _fit_batch(
    sample: Sample, types: list[int], held: list[np.ndarray], earlier: Scorer | None, of_head: bool
) -> list[dict[int, Scorer]]:
    correcting = of_head or earlier is not None
    start = earlier or _blank(sample, of_head)
    if of_head and earlier is None:
        ordinary = sample.inside(sample.head, sample.background)
        words = standardised(sample.vectors, start.centre, start.scale)
        firm = replace(ordinary, scores=np.where(ordinary.types == types[0], 1.0, 0.25))
        start = replace(start, curvature=_curvature(start, words, sample.edges, firm))
    if correcting:
        used = ~sample.background
        sample, held = sample.select(used), [sentences[used] for sentences in held]
    n_words = len(sample.vectors)
    mentions = {i: sample.spans.of_type(i).flat() for i in types}
    longest = max(int(spans.lengths[spans.lengths <= MAX_WORDS].max(initial=0)) for spans in mentions.values())
    more = max(0, min(longest + _SPARE_WORDS, MAX_WORDS) - start.limit)
    start = replace(start, lengths=np.pad(start.lengths, (0, more), mode="edge"))
    words = standardised(sample.vectors, start.centre, start.scale)

    weights = np.where(sample.background, _BACKGROUND, max(1, _FEW_SENTENCES / len(sample.groups)) if correcting else 1)
    columns = []
    for out in [np.zeros_like(sample.background), *held]:
        for i in types:
            fits = mentions[i].lengths <= MAX_WORDS
            plain = sample.by_word(~sample.any_word(sample.covered[:, i]))
            unmarked = np.where(sample.covered[:, i], IMPOSSIBLE, np.where(plain, np.log(_UNMARKED_IN_PLAIN_TEXT), 0))
            unmarked[sample.by_word(sample.background)] = np.log(_UNMARKED_IN_BACKGROUND)
            unmarked[mentions[i].select(fits).words(n_words)] = IMPOSSIBLE
            unmarked[mentions[i].select(~fits).words(n_words)] = 0
            found = sample.head.of_type(i) if of_head else None
            columns.append(Column(start, mentions[i].select(fits), sample.by_word(weights * ~out), unmarked, found))
    objective = Objective(words, sample.edges, columns)

    firm = _FIRMNESS * start.curvature.reshape(-1, N_VIEWS * words.shape[1]).astype(np.float32)
    firm = np.pad(main_directions(firm, N_CURVATURES), ((0, 0), (0, start.limit)))
    squares = np.square(firm).sum(1)
    give = 1 / (1 + squares + np.sqrt(1 + squares))

    def mixed(free: np.ndarray) -> np.ndarray:
        if correcting:
            return free - (free @ firm.T * give) @ firm
        by_type = free.reshape(-1, len(types), free.shape[1])
        share = _SHARED / len(types) ** 0.5 if len(types) > 1 else 0
        return (by_type + share * by_type.sum(1, keepdims=True)).reshape(free.shape)

    def penalised(free: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(mixed(free))
        return loss + float(np.vdot(free, free)) / 2, mixed(gradient) + free

    change = mixed(minimise(penalised, np.zeros(objective.shape, np.float32), _STEPS))
    scorers, likely = objective.scorers(change), objective.marginals(change, _CONSIDERED)

    models: list[dict[int, Scorer]] = [{} for _ in range(1 + len(held))]
    for k, i in enumerate(types):
        own = range(k, len(columns), len(types))
        marked = columns[k].mentions
        vectors = mention_vectors(sample.vectors, sample.edges, marked, sample.width)
        prototypes = [start.prototype.plus(vectors[columns[c].weights[marked.firsts] > 0]) for c in own]
        size = round(np.mean([prototype.count for prototype in prototypes[bool(held) :]]))
        calibration = start.calibration if of_head else start.calibration.regrown(start.n_mentions, size)
        if held and not of_head and (not correcting or len(marked.firsts) >= _LEAST_TO_CALIBRATE):
            checked = Spans.joined(sample.inside(likely[c], out) for c, out in zip(own[1:], held, strict=True))
            checked = checked.select(~checked.touch(~(sample.covered[:, i] & ~sample.by_word(sample.background))))
            calibration = calibration.checked(checked.scores, checked.among(marked), 1 + start.n_mentions / 30)
        for model, c, prototype in zip(models, own, prototypes, strict=True):
            line = calibration if of_head else calibration.regrown(size, prototype.count)
            model[i] = replace(scorers[c], prototype=prototype, calibration=line)
        p = likely[k].scores
        hard = replace(likely[k], scores=p * np.maximum(1 - p, 0) * columns[k].weights[likely[k].firsts])
        models[0][i] = replace(models[0][i], curvature=_curvature(start, words, sample.edges, hard))
    return models
