"""Passes over a step's data that fill the model's memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from evertag.model.cache import Trunk, piece_budget
from evertag.model.decoding import Words, decode
from evertag.model.memory import Memory, WordStatistics, arrays
from evertag.model.model import to_numpy
from evertag.model.network import Network
from evertag.model.spans import span_vectors
from evertag.model.windows import Packed, batches_by_length
from evertag.training.examples import Examples
from evertag.training.progress import Advance
from evertag.training.ranks import Ranks
from evertag.training.teacher import Teacher

_CHUNK = 256  # sentences
_DRIFT_PRIOR = 200  # the identity map weighs as much as this many words


def _chunks(examples: Examples, sentences: Sequence[int]) -> Iterator[tuple[list[int], np.ndarray]]:
    """The windows of a few sentences at a time, and the edges of those sentences among their words."""
    first_window = np.searchsorted(examples.at, examples.edges)
    for start in range(0, len(sentences), _CHUNK):
        chosen = sentences[start : start + _CHUNK]
        windows = [w for i in chosen for w in range(first_window[i], first_window[i + 1])]
        yield windows, np.cumsum([0, *(len(examples.sentences[i].words) for i in chosen)])


def predicted_tags(examples: Examples, teacher: Teacher, types: Sequence[int]) -> np.ndarray:
    """`(n_words,)` the teacher's entities of `types`, leaving out those that touch an annotation."""
    tags = np.zeros_like(examples.tags)
    for windows, edges in _chunks(examples, range(len(examples.sentences))):
        words = examples.words_in(windows)
        spans = decode(Words(to_numpy(teacher.outputs(windows)[0]), None, edges), "boundary")
        for first, stop, kind in zip(spans.firsts, spans.stops, spans.types, strict=True):
            if kind in types and not examples.tags[words[first:stop]].any():
                tags[words[first]], tags[words[first + 1 : stop]] = 2 * kind + 1, 2 * kind + 2
    return tags


def teacher_statistics(examples: Examples, teacher: Teacher, tags: np.ndarray, ranks: Ranks) -> WordStatistics:
    """Word statistics of `tags` from the teacher's cached features."""
    parts = [
        WordStatistics.of(to_numpy(teacher.outputs(windows)[1]), tags[examples.words_in(windows)], teacher.n_tags // 2)
        for windows, _ in _chunks(examples, range(len(examples.sentences)))
    ]
    return _summed(sum(parts[1:], parts[0]), ranks)


def _summed(words: WordStatistics, ranks: Ranks) -> WordStatistics:
    return WordStatistics(**{name: ranks.total(array) for name, array in arrays(words).items()})


def tagged_sentences(examples: Examples, tags: np.ndarray) -> list[int]:
    return np.unique(examples.sentence_of(np.flatnonzero(tags))).tolist()


def _encode(
    network: Network, trunk: Trunk, examples: Examples, windows: Sequence[int], layer: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features and the trunk vectors of those windows' words."""
    chosen = [examples.windows[i] for i in windows]
    at = np.cumsum([0, *(window.n_words for window in chosen)])
    features, vectors = np.empty((2, at[-1], network.head.in_features), np.float32)
    for batch in batches_by_length(chosen, budget=piece_budget(network.device)):
        with torch.no_grad():
            packed, output = trunk.run(network, [chosen[i] for i in batch], tap=layer)
        assert output.tapped is not None
        rows = np.concatenate([np.arange(at[i], at[i + 1]) for i in batch])
        features[rows], vectors[rows] = to_numpy(output.features), packed.word_means(to_numpy(output.tapped))
    return features, vectors


def trunk_vectors(
    network: Network, trunk: Trunk, examples: Examples, layer: int, sentences: Sequence[int]
) -> np.ndarray:
    """`(n_words, width)` for the words of `sentences`."""
    parts = []
    for windows, _ in _chunks(examples, sentences):
        if trunk.depth == layer:
            chosen = [examples.windows[i] for i in windows]
            parts.append(Packed.of(chosen).word_means(trunk.output(chosen)))
        else:
            parts.append(_encode(network, trunk, examples, windows, layer)[1])
    return np.concatenate(parts)


def follow_drift(
    memory: Memory,
    network: Network,
    trunk: Trunk,
    teacher: Teacher,
    examples: Examples,
    layer: int,
    ranks: Ranks,
) -> Memory:
    """Carry the span statistics and scorers over a step that trained the layers they were taken on.

    The old spans are gone, so affine maps between old and new word vectors are fitted on this step's words. The
    statistics are moved by the one, and the scorers look through the other.
    """
    width = network.head.in_features
    gram = np.zeros((2 * width + 1, 2 * width + 1))
    for windows, _ in _chunks(examples, range(len(examples.sentences))):
        before, after = teacher.vectors(windows), _encode(network, trunk, examples, windows, layer)[1]
        both = np.concatenate([before, after, np.ones((len(before), 1))], axis=1)
        gram += both.T @ both
    gram, old, new = ranks.total(gram), np.arange(width), width + np.arange(width)
    spans, scorers = memory.spans.moved(*_affine(gram, old, new)), memory.scorers.through(*_affine(gram, new, old))
    return replace(memory, spans=spans, scorers=scorers)


def _affine(gram: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression towards the identity, from some columns to others. The last column is a constant 1."""
    given = gram[np.append(source, -1)]
    ridge = _DRIFT_PRIOR * np.median(np.diag(gram)[source]) / gram[-1, -1]
    system = given[:, np.append(source, -1)] + np.diag([*[ridge] * len(source), 0])
    change = np.linalg.solve(system, given[:, target] - given[:, source])
    return np.eye(len(source)) + change[:-1], change[-1]


def record(
    memory: Memory,
    network: Network,
    trunk: Trunk,
    examples: Examples,
    tags: np.ndarray,
    *,
    layer: int,
    ranks: Ranks,
    advance: Advance,
) -> Memory:
    """`memory` plus the statistics of the entities in `tags`, as `network` sees them. Its discriminant is stale."""
    n_types, n_dimensions = len(network.types), memory.spans.mean.shape[1]
    words = WordStatistics.of(np.zeros((0, network.head.in_features)), np.zeros(0, int), n_types)
    count, total, outer = np.zeros(n_types), np.zeros((n_types, n_dimensions)), np.zeros((n_dimensions, n_dimensions))
    for windows, edges in _chunks(examples, tagged_sentences(examples, tags)):
        own = tags[examples.words_in(windows)]
        features, vectors = _encode(network, trunk, examples, windows, layer)
        words += WordStatistics.of(features, own, n_types)
        continues = (own > 0) & (own % 2 == 0)
        firsts, stops = np.flatnonzero(own % 2), np.flatnonzero((own > 0) & ~np.roll(continues, -1)) + 1
        spans = span_vectors(vectors, edges, firsts, stops).astype(np.float64)
        member = np.equal.outer(np.arange(n_types), own[firsts] // 2).astype(np.float64)
        count += member.sum(1)
        total += member @ spans
        outer += spans.T @ spans
        advance(len(edges) - 1)
    merged = memory.spans.plus(ranks.total(count), ranks.total(total), ranks.total(outer))
    return replace(memory, words=memory.words + _summed(words, ranks), spans=merged)
