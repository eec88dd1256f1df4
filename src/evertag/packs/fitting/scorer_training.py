"""Train the scorers of a few new types, or correct one, on the whole sample and on each fold's remainder at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.calibration import Calibration, usual_threshold
from evertag.packs.candidates import UNFOUND
from evertag.packs.features import N_VIEWS
from evertag.packs.fitting.curvature import add_curvature, resist_change
from evertag.packs.fitting.descent import Descent, Mixing
from evertag.packs.fitting.objective import Labels, Objective
from evertag.packs.lattice import IMPOSSIBLE
from evertag.packs.prototypes import Prototype, mention_vectors
from evertag.packs.sample import Sample
from evertag.packs.scorer import MAX_WORDS, Scorer
from evertag.text.spans import Spans

_PENALTY = 0.005  # on each dimension, times the root of a type's mentions
_PENALISED_MENTIONS = (10, 250)  # the range over which it grows: larger files have more wrong labels to learn by heart
_SHARED = 0.75  # of the sum of the weights of types taught together, which each of them gets
_RARE = -6.0  # a span's log-odds before any fitting
_UNMARKED = 0.6  # the chance that a mention in text that nobody annotated has no mark
_LEAST_MAX_WORDS = 8  # so that a few short examples do not rule out longer mentions
_SPARE_WORDS = 2  # by which a mention may be longer than any example
_WORDS_FOR_MOMENTS = 4000  # from which the vectors' mean and spread are taken
_FEW_SENTENCES = 30  # fewer are taken for mistakes that must not recur
_INSISTENCE = (0.5, 1, 2, 5, 15, 60)  # the weights that are tried for those, in turn
_LEAST_TO_RECALIBRATE = 20  # mentions; fewer are likely to have been picked for being wrong
_OWN_FINDS = 1.0  # how firmly the head's finds of a type in the background hold a correction of that type
_OTHER_FINDS = 0.25  # and its finds of other types


@dataclass(frozen=True)
class Training:
    """Fits scorers to a sample.

    Each method gives a list of models: that of the whole sample, and then one without each fold. A model is a scorer
    for each of the types that were named.

    Attributes:
        folds: For each fold, a mask of its sentences.
        budget: The bytes of word vectors to hold in memory.
    """

    sample: Sample
    folds: Sequence[np.ndarray]
    budget: int

    def teach(self, types: Sequence[int]) -> list[list[Scorer]]:
        """Learn new types together. Where a name starts and ends is much the same for all, so they share weights."""
        n_mentions = int(np.isin(self.sample.spans.types, types).sum()) // len(types)
        share = _SHARED if len(types) > 1 else 0

        def share_weights(free: np.ndarray) -> np.ndarray:
            by_type = free.reshape(-1, len(types), free.shape[1])
            return (by_type + share * by_type.sum(1, keepdims=True)).reshape(free.shape)

        start = _lengthen(_make_blank(self.sample, n_mentions), self.sample, types)
        return self._train(types, start, share_weights, weight=1)

    def correct(self, position: int, earlier: Mapping[int, Scorer]) -> list[list[Scorer]]:
        """Go on with one known type. If it has no scorer in `earlier`, it is one of the head's.

        A few sentences get the least weight that puts most of them right.
        """
        start = earlier.get(position) or _imitate_head(self.sample, position)
        start = _lengthen(start, self.sample, [position])
        is_users = ~self.sample.background
        are_few = is_users.sum() < _FEW_SENTENCES
        mixing = resist_change(start)
        training = self
        if are_few or start.corrects_head:  # the background would outweigh the few, and is full of the head's own types
            training = replace(self, sample=self.sample.select(is_users), folds=[fold[is_users] for fold in self.folds])
        sample = training.sample
        if start.corrects_head and len((claimed := _find_claimed(sample, position, earlier)).firsts):
            # They are learned as if the head had missed them, so with the head's help they will outbid any claim.
            head = sample.head.select(~sample.head.among(claimed, by_type=True))
            training = replace(training, sample=replace(sample, head=head))
            start = replace(start, insists=True)
        if not are_few:
            return training._train([position], start, mixing, weight=1)
        tries = []
        for weight in _INSISTENCE:
            models = training._train([position], start, mixing, weight)
            n_wrong = _count_wrong(sample, position, {**earlier, position: models[0][0]})
            tries.append((n_wrong, models))
            if not n_wrong:
                break
        return min(tries, key=lambda tried: tried[0])[1]

    def _train(self, types: Sequence[int], start: Scorer, mixing: Mixing, weight: float) -> list[list[Scorer]]:
        sample = self.sample
        by_type = [_label(sample, position, corrects_head=start.corrects_head) for position in types]
        left_out = [np.zeros_like(sample.background), *self.folds]
        weights = [np.float32(weight) * sample.by_word(~sentences) for sentences in left_out]
        columns = [replace(labels, weights=of_model) for of_model in weights for labels in by_type]
        objective = Objective(start, len(columns))
        change, likely = Descent(objective, sample, columns, self.budget).run(mixing)
        scorers = objective.scorers(change)

        finished = []
        for k, position in enumerate(types):
            of_type = slice(k, None, len(types))
            grown = _add_mentions(sample, scorers[of_type], columns[of_type])
            if not start.corrects_head:
                grown = _calibrate(sample, position, start, grown, columns[of_type], likely[of_type])
            marginal = likely[k].scores
            second_derivatives = replace(likely[k], scores=weight * marginal * np.maximum(1 - marginal, 0))
            grown[0] = replace(grown[0], curvature=add_curvature(start, sample, second_derivatives))
            finished.append(grown)
        return [list(model) for model in zip(*finished, strict=True)]


def _find_claimed(sample: Sample, position: int, scorers: Mapping[int, Scorer]) -> Spans:
    """The marked mentions of one of the head's types that the head finds, but that a taught type takes from it."""
    found = Arbiter(scorers, {}).find(sample.vectors, sample.edges, sample.head, overlaps=False)
    claims = found.select(np.isin(found.types, [i for i, scorer in scorers.items() if not scorer.corrects_head]))
    marked = sample.spans.of_type(position)
    return marked.select(marked.among(sample.head, by_type=True) & marked.touch(claims.words(sample.n_words)))


def _count_wrong(sample: Sample, position: int, scorers: Mapping[int, Scorer]) -> int:
    found = Arbiter(scorers, {}).find(sample.vectors, sample.edges, sample.head, overlaps=False).of_type(position)
    marked = sample.spans.of_type(position)
    spurious = ~found.among(marked) & ~found.touch(~sample.covered[:, position])
    missed = ~marked.among(found)
    return int(spurious.sum() + missed.sum())


def _make_blank(sample: Sample, n_mentions: int) -> Scorer:
    """A scorer that finds nothing yet. Its scale holds the penalty."""
    size = sample.layout.n_dimensions
    some = sample.vectors[:: sample.n_words // _WORDS_FOR_MOMENTS + 1][:, :size].astype(np.float32)
    spread = some.std(0)
    spread += 0.01 * spread.mean() + 1e-4  # so that a constant dimension divides nothing by zero
    penalty = _PENALTY * float(np.clip(n_mentions, *_PENALISED_MENTIONS)) ** 0.5 * size
    return Scorer(
        layout=sample.layout,
        weight=np.zeros((N_VIEWS, size), np.float32),
        bias=np.zeros(N_VIEWS, np.float32),
        length_bias=np.full(_LEAST_MAX_WORDS, _RARE, np.float32),
        calibration=Calibration.usual(0),
        threshold=usual_threshold(0),
        prototype=Prototype.empty(sample.layout),
        centre=some.mean(0),
        scale=spread * penalty**0.5,
        curvature=np.zeros((0, N_VIEWS, size + 1), np.float16),
    )


def _imitate_head(sample: Sample, position: int) -> Scorer:
    """A correction that changes nothing yet. Of the head's own data, all that can be had is what it finds."""
    scorer = replace(
        _make_blank(sample, 0),
        corrects_head=True,
        length_bias=np.full(_LEAST_MAX_WORDS, UNFOUND, np.float32),
        calibration=Calibration(),
        threshold=0.5,
    )
    background = sample.select(sample.background)
    firmness = np.where(background.head.types == position, _OWN_FINDS, _OTHER_FINDS)
    return replace(scorer, curvature=add_curvature(scorer, background, replace(background.head, scores=firmness)))


def _lengthen(start: Scorer, sample: Sample, types: Sequence[int]) -> Scorer:
    """Let it find spans that are a little longer than the longest mention."""
    lengths = sample.spans.lengths[np.isin(sample.spans.types, types)]
    longest = int(lengths[lengths <= MAX_WORDS].max(initial=0))
    n_more = max(0, min(longest + _SPARE_WORDS, MAX_WORDS) - start.max_words)
    return replace(start, length_bias=np.pad(start.length_bias, (0, n_more), mode="edge"))


def _label(sample: Sample, position: int, *, corrects_head: bool) -> Labels:
    spans = sample.spans.of_type(position).flat()
    mentions = spans.select(spans.lengths <= MAX_WORDS)
    known = sample.covered[:, position]
    # A gap in an annotated sentence says nothing. Plain text says that mentions are rare, though it may hold some.
    unmarked = np.where(known, np.float32(IMPOSSIBLE), np.float32(0))
    unmarked[sample.by_word(sample.background | ~sample.any_word(known))] = np.log(_UNMARKED)
    unmarked[spans.words(sample.n_words)] = 0
    unmarked[mentions.words(sample.n_words)] = IMPOSSIBLE
    head = sample.head.of_type(position) if corrects_head else Spans.empty()
    return Labels(mentions=mentions, weights=np.ones(sample.n_words), unmarked=unmarked, head=head)


def _add_mentions(sample: Sample, scorers: Sequence[Scorer], columns: Sequence[Labels]) -> list[Scorer]:
    """One type's scorers, each with the mentions that it was trained on in its prototype."""
    mentions = columns[0].mentions
    is_trained_on = np.stack([column.weights[mentions.firsts] > 0 for column in columns])
    prototypes = [scorer.prototype for scorer in scorers]
    n_done = 0
    for vectors, edges, spans in sample.around(mentions):
        some = mention_vectors(vectors, edges, spans, scorers[0].layout)
        masks = is_trained_on[:, n_done : n_done + len(some)]
        prototypes = [prototype.plus(some[mask]) for prototype, mask in zip(prototypes, masks, strict=True)]
        n_done += len(some)
    return [replace(scorer, prototype=prototype) for scorer, prototype in zip(scorers, prototypes, strict=True)]


def _calibrate(
    sample: Sample,
    position: int,
    start: Scorer,
    scorers: Sequence[Scorer],
    columns: Sequence[Labels],
    likely: Sequence[Spans],
) -> list[Scorer]:
    """One type's scorers, the whole sample's first, with calibrations that were checked on the folds."""
    marked = columns[0].mentions
    n_marked = len(marked.firsts)
    size_of_folds = round(np.mean([scorer.n_mentions for scorer in scorers[1:] or scorers]))
    calibration = start.calibration.resize(start.n_mentions, size_of_folds)
    if len(columns) > 1 and (not start.n_mentions or n_marked >= _LEAST_TO_RECALIBRATE):
        folds = zip(likely[1:], columns[1:], strict=True)
        unseen = Spans.joined(spans.select(column.weights[spans.firsts] == 0) for spans, column in folds)
        unjudged = ~sample.covered[:, position] | sample.by_word(sample.background)
        unseen = unseen.select(~unseen.touch(unjudged))
        share = n_marked / max(scorers[0].n_mentions, 1)
        calibration = calibration.refit(unseen.scores, unseen.among(marked), share)
    # A threshold that came from plain text stays as far from the usual one as it was.
    offset = start.threshold - usual_threshold(start.n_mentions)
    return [
        replace(
            scorer,
            calibration=calibration.resize(size_of_folds, scorer.n_mentions),
            threshold=min(usual_threshold(scorer.n_mentions) + offset, 1),
        )
        for scorer in scorers
    ]
