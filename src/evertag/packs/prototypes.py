"""What a type's mentions are like, and the linear discriminant into which those of several types pool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evertag.encoder.windows import range_means
from evertag.packs.layout import Layout
from evertag.text.spans import Spans, sentence_of

N_DIRECTIONS = 32
"""The principal components that a prototype keeps."""
_ERROR_FORGIVEN = 0.5  # of the sampling error in a mean; forgiving all of it lets rare types attract too much
_MOST_DIRECTIONS = 2048  # in one discriminant, whose cost grows with their square
_VARIANCE_FLOOR = 1e-3  # as a share of the mean variance, so that a constant dimension divides nothing by zero


def mention_size(layout: Layout) -> int:
    return layout.n_dimensions + layout.width


def mention_vectors(vectors: np.ndarray, edges: np.ndarray, spans: Spans, layout: Layout) -> np.ndarray:
    """Each span's mean in the checkpoint, its sentence's mean at the middle layer, and its mean in the companion."""
    means = range_means(vectors[:, : layout.n_dimensions], spans.firsts, spans.stops)
    start = layout.middle_layer * layout.width
    sentences, sentence_of_span = np.unique(sentence_of(edges, spans.firsts), return_inverse=True)
    contexts = range_means(vectors[:, start : start + layout.width], edges[sentences], edges[sentences + 1])
    in_checkpoint, in_companion = np.split(means, [layout.n_checkpoint], axis=1)
    return np.concatenate([in_checkpoint, contexts[sentence_of_span], in_companion], axis=1)


def main_directions(rows: np.ndarray, n: int) -> np.ndarray:
    """At most `n` orthogonal rows whose outer products add up as nearly as they can to those of `rows`."""
    if len(rows) > rows.shape[1]:
        values, vectors = np.linalg.eigh((rows.T @ rows).astype(np.float64))
        return (vectors * np.sqrt(np.maximum(values, 0))).T[::-1][:n].astype(np.float32)
    mixes = np.linalg.eigh((rows @ rows.T).astype(np.float64))[1]
    return mixes.T[::-1][:n].astype(np.float32) @ rows


@dataclass(frozen=True)
class Prototype:
    """A summary of a type's mention vectors.

    Attributes:
        count, mean: Of the vectors.
        scatter: The sum of their squared deviations from the mean, in each dimension.
        directions: `(n, n_dimensions)` the main directions of those deviations, each as long as its share of them.
    """

    count: int
    mean: np.ndarray
    scatter: np.ndarray
    directions: np.ndarray

    @classmethod
    def empty(cls, layout: Layout) -> "Prototype":
        zeros = np.zeros(mention_size(layout), np.float32)
        return cls(count=0, mean=zeros, scatter=zeros, directions=np.zeros((0, len(zeros)), np.float32))

    def plus(self, mentions: np.ndarray) -> "Prototype":
        """With more mentions. All but the directions are what they would be had these come with the rest."""
        if not len(mentions):
            return self
        count = self.count + len(mentions)
        new_mean = mentions.mean(0)
        gap = new_mean - self.mean
        between_groups = gap * (self.count * len(mentions) / count) ** 0.5
        deviations = np.vstack([mentions - new_mean, between_groups])
        return Prototype(
            count=count,
            mean=self.mean + gap * (len(mentions) / count),
            scatter=self.scatter + np.square(deviations).sum(0),
            directions=main_directions(np.vstack([self.directions, deviations]), N_DIRECTIONS),
        )

    def cut(self, size: int) -> "Prototype":
        """The first `size` dimensions, which leaves out the companion's."""
        return Prototype(self.count, self.mean[:size], self.scatter[:size], self.directions[:, :size])

    def moved(self, matrix: np.ndarray, shift: np.ndarray, layout: Layout) -> "Prototype":
        """About what the mentions would give if each checkpoint layer's vectors `v` became `v @ matrix + shift`."""
        layers = [*range(layout.n_layers), layout.middle_layer]
        matrix = matrix[layers]
        directions = map_layers(self.directions, matrix)
        residual = np.maximum(self.scatter - np.square(self.directions).sum(0), 0)
        return Prototype(
            count=self.count,
            mean=map_layers(self.mean, matrix, shift[layers]),
            scatter=map_layers(residual, np.square(matrix)) + np.square(directions).sum(0),
            directions=directions,
        )


def map_layers(vectors: np.ndarray, matrix: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
    """Multiply each layer at the start of `vectors` by its own matrix, and shift it. What follows them is kept."""
    n_layers, width, _ = matrix.shape
    mapped = vectors.astype(np.float32)
    layers = mapped[..., : n_layers * width]
    by_layer = layers.reshape(-1, n_layers, width).transpose(1, 0, 2)
    layers[...] = ((by_layer @ matrix).transpose(1, 0, 2) + shift).reshape(layers.shape)
    return mapped


def fit_discriminant(prototypes: Sequence[Prototype]) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminant analysis: the `(n_dimensions, n)` weights and `(n,)` biases of each one's log-likelihood."""
    counts = np.array([prototype.count for prototype in prototypes])
    means = np.stack([prototype.mean for prototype in prototypes])
    scatter = np.sum([prototype.scatter for prototype in prototypes], axis=0)
    freedom = int(np.maximum(counts - 1, 0).sum())
    n_dimensions = means.shape[1]
    if not freedom or scatter.mean() < 1e-6:
        return np.zeros_like(means.T), np.zeros(len(means), np.float32)
    directions = np.vstack([prototype.directions for prototype in prototypes])
    longest_first = np.argsort(-np.square(directions).sum(1), kind="stable")

    # The covariance is a diagonal plus a low-rank part. The fewer the mentions, the less the latter is trusted.
    low_rank = directions[longest_first[:_MOST_DIRECTIONS]] * (n_dimensions + freedom) ** -0.5
    variance = (scatter + _VARIANCE_FLOOR * scatter.mean()) / freedom
    deviation = np.sqrt(np.maximum(variance - np.square(low_rank).sum(0), _VARIANCE_FLOOR * variance))

    # Woodbury's identity applies its inverse to the means.
    low_rank /= deviation
    centre = means.mean(0)
    gaps = ((means - centre) / deviation).T
    inner = low_rank @ low_rank.T + np.eye(len(low_rank), dtype=np.float32)
    weight = (gaps - low_rank.T @ np.linalg.solve(inner, low_rank @ gaps)) / deviation[:, None]

    # A mean of n mentions is itself off by 1/n of their spread, which would make rare types look far from everything.
    sampling_error = _ERROR_FORGIVEN * n_dimensions / np.maximum(counts, 1)
    bias = (sampling_error - (weight.T * (means + centre)).sum(1)) / 2
    return weight, bias.astype(np.float32)
