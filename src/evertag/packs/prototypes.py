"""What a type's mentions are like, and the linear discriminant into which those of several types pool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evertag.packs.features import range_means
from evertag.packs.spans import Spans, sentence_of

N_DIRECTIONS = 32
_ERROR_FORGIVEN = 0.5  # of that in a mean; forgiving all of it lets rare types attract too much
_MOST_DIRECTIONS = 2048  # in one discriminant, whose cost grows with their square


def parts_of(n_layers: int) -> list[int]:
    """The layer of each part of a mention's vector: all that packs read, then one for its sentence."""
    return [*range(n_layers), n_layers // 2]


def mention_vectors(vectors: np.ndarray, edges: np.ndarray, spans: Spans, width: int) -> np.ndarray:
    """The mean of each span's words, joined to the mean of its sentence's."""
    start = parts_of(vectors.shape[1] // width)[-1] * width
    sentences, own = np.unique(sentence_of(edges, spans.firsts), return_inverse=True)
    context = range_means(vectors[:, start : start + width], edges[sentences], edges[sentences + 1])
    return np.concatenate([range_means(vectors, spans.firsts, spans.stops), context[own]], axis=1)


def main_directions(rows: np.ndarray, n: int) -> np.ndarray:
    """At most `n` orthogonal rows whose outer products add up as nearly as they can to those of `rows`."""
    if len(rows) > rows.shape[1]:
        values, vectors = np.linalg.eigh((rows.T @ rows).astype(np.float64))
        return (vectors * np.sqrt(np.maximum(values, 0))).T[::-1][:n].astype(np.float32)
    mixes = np.linalg.eigh((rows @ rows.T).astype(np.float64))[1]
    return mixes.T[::-1][:n].astype(np.float32) @ rows


@dataclass(frozen=True)
class Prototype:
    """Attributes:
    count, mean: Of the mentions' vectors.
    scatter: The sum of their squared deviations from the mean, in each dimension.
    directions: `(n, n_dimensions)` the main directions of those deviations, each as long as its share of them.
    """

    count: int
    mean: np.ndarray
    scatter: np.ndarray
    directions: np.ndarray

    @classmethod
    def empty(cls, n_layers: int, width: int) -> "Prototype":
        zeros = np.zeros(len(parts_of(n_layers)) * width, np.float32)
        return cls(0, zeros, zeros, np.zeros((0, len(zeros)), np.float32))

    def plus(self, mentions: np.ndarray) -> "Prototype":
        """With more mentions. All but the directions are what they would be had these come with the rest."""
        if not len(mentions):
            return self
        count, mean = self.count + len(mentions), mentions.mean(0)
        gap = mean - self.mean
        deviations = np.vstack([mentions - mean, gap * (self.count * len(mentions) / count) ** 0.5])
        directions = main_directions(np.vstack([self.directions, deviations]), N_DIRECTIONS)
        scatter = self.scatter + np.square(deviations).sum(0)
        return Prototype(count, self.mean + gap * (len(mentions) / count), scatter, directions)

    def moved(self, matrix: np.ndarray, shift: np.ndarray) -> "Prototype":
        """About what the same mentions would give if each layer's word vectors `v` became `v @ matrix + shift`."""
        parts = parts_of(len(matrix))

        def times(rows: np.ndarray, by: np.ndarray) -> np.ndarray:
            by_part = rows.reshape(-1, len(parts), by.shape[1]).transpose(1, 0, 2)
            return (by_part @ by[parts]).transpose(1, 0, 2).reshape(rows.shape).astype(np.float32)

        directions = times(self.directions, matrix)
        rest = np.maximum(self.scatter - np.square(self.directions).sum(0), 0)
        scatter = times(rest, np.square(matrix)) + np.square(directions).sum(0)
        mean = times(self.mean, matrix) + shift[parts].ravel().astype(np.float32)
        return Prototype(self.count, mean, scatter, directions)


def discriminant(prototypes: Sequence[Prototype]) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis: the `(n_dimensions, n)` weights and `(n,)` biases of each one's log-likelihood."""
    counts = np.array([prototype.count for prototype in prototypes])
    means = np.stack([prototype.mean for prototype in prototypes])
    scatter = np.sum([prototype.scatter for prototype in prototypes], axis=0)
    freedom, n_dimensions = int(np.maximum(counts - 1, 0).sum()), means.shape[1]
    if not freedom or scatter.mean() < 1e-6:
        return np.zeros_like(means.T), np.zeros(len(means), np.float32)
    directions = np.vstack([prototype.directions for prototype in prototypes])
    directions = directions[np.argsort(-np.square(directions).sum(1), kind="stable")[:_MOST_DIRECTIONS]]

    # The fewer the mentions for the dimensions, the less the correlations are trusted.
    low_rank = directions * (n_dimensions + freedom) ** -0.5
    variance = (scatter + 1e-3 * scatter.mean()) / freedom
    diagonal = np.maximum(variance - np.square(low_rank).sum(0), 1e-3 * variance)
    low_rank /= np.sqrt(diagonal)
    centre = means.mean(0)
    gaps = ((means - centre) / np.sqrt(diagonal)).T
    inner = low_rank @ low_rank.T + np.eye(len(low_rank), dtype=np.float32)
    weight = (gaps - low_rank.T @ np.linalg.solve(inner, low_rank @ gaps)) / np.sqrt(diagonal)[:, None]
    # A mean of n mentions is itself off by 1/n of their spread, which would make rare types look far from everything.
    sampling_error = _ERROR_FORGIVEN * n_dimensions / np.maximum(counts, 1)
    return weight, ((sampling_error - (weight.T * (means + centre)).sum(1)) / 2).astype(np.float32)
