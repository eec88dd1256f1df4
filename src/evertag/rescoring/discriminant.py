"""Span prototypes: a mean vector for each type and one pooled covariance, which add up exactly across steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.windows import range_means

N_PARTS = 2
"""A span's vector is this many word vectors long."""

_NO_SCORE = -1e30  # It loses to every real score, and stays finite in a difference.
_LEAST_VARIANCE = 1e-6  # With less, the spans are all alike and give no covariance to invert.
_RIDGE = 1e-3  # of the mean variance, which keeps the covariance invertible
_STRENGTH_A_STEP = 0.04  # See `prototype_strength`.
_MAX_STRENGTH = 0.3  # The prototypes correct the head, and never replace it.


def span_vectors(vectors: np.ndarray, edges: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`(n_spans, N_PARTS * width)`: the mean of each span's word vectors, and the mean of its sentence's."""
    sentence_of_span = np.searchsorted(edges, firsts, side="right") - 1
    sentences, positions = np.unique(sentence_of_span, return_inverse=True)
    context = np.stack([vectors[edges[i] : edges[i + 1]].mean(0) for i in sentences])
    return np.concatenate([range_means(vectors, firsts, stops), context[positions]], axis=1)


@dataclass(frozen=True)
class Discriminant:
    """A linear score for each type.

    Attributes:
        known: False for types that have no prototype.
        adopted: True for the types of someone else's checkpoint. Their prototypes come from its own predictions, so
            they can speak for or against those types as a group, but cannot correct its choice among them.
    """

    weight: np.ndarray
    bias: np.ndarray
    known: np.ndarray
    adopted: np.ndarray

    def score(self, vectors: np.ndarray) -> np.ndarray:
        """`(n_spans, n_types)`, 0 for the nearest prototype. A type with no prototype is not counted against."""
        scores = np.where(self.known, vectors @ self.weight.T + self.bias, _NO_SCORE)
        scores[:, self.adopted] = scores[:, self.adopted].max(1, keepdims=True, initial=_NO_SCORE)
        return np.where(self.known, scores - scores.max(1, keepdims=True), 0)


@dataclass(frozen=True)
class SpanStatistics:
    """The sufficient statistics of the entities' span vectors.

    Attributes:
        count, mean: `(n_types,)` and `(n_types, n_dimensions)`.
        scatter: `(n_dimensions, n_dimensions)` the sum of outer products of each span less its type's mean.
        freedom: The degrees of freedom in `scatter`. It outlives a removed type, whose share cannot be taken out.
    """

    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    freedom: np.ndarray

    @classmethod
    def empty(cls, n_types: int, width: int) -> "SpanStatistics":
        n_dimensions = N_PARTS * width
        return cls(
            count=np.zeros(n_types),
            mean=np.zeros((n_types, n_dimensions), np.float32),
            scatter=np.zeros((n_dimensions, n_dimensions), np.float32),
            freedom=np.zeros(1),
        )

    def plus(self, count: np.ndarray, total: np.ndarray, outer: np.ndarray) -> "SpanStatistics":
        """Add spans, given their count and sum by type and the sum of their outer products. There may be new types."""
        n_new_types = len(count) - len(self.count)
        old_count = np.pad(self.count, (0, n_new_types))
        old_mean = np.pad(self.mean.astype(np.float64), ((0, n_new_types), (0, 0)))
        new_count = old_count + count
        mean = (old_mean * old_count[:, None] + total) / np.maximum(new_count, 1)[:, None]
        scatter = self.scatter + outer + (old_mean.T * old_count) @ old_mean - (mean.T * new_count) @ mean
        freedom = self.freedom + count.sum() - np.count_nonzero(new_count) + np.count_nonzero(old_count)
        return SpanStatistics(
            count=new_count, mean=mean.astype(np.float32), scatter=scatter.astype(np.float32), freedom=freedom
        )

    def select(self, types: Sequence[int]) -> "SpanStatistics":
        return replace(self, count=self.count[list(types)], mean=self.mean[list(types)])

    def moved(self, matrix: np.ndarray, shift: np.ndarray) -> "SpanStatistics":
        """The statistics that the same spans would have if each word vector `v` became `v @ matrix + shift`."""
        span_matrix = np.kron(np.eye(N_PARTS), matrix).astype(np.float32)
        mean = (self.mean @ span_matrix + np.tile(shift, N_PARTS)).astype(np.float32)
        return replace(self, mean=mean, scatter=span_matrix.T @ self.scatter @ span_matrix)

    def discriminant(self, strength: float, adopted: np.ndarray) -> Discriminant:
        """Linear discriminant analysis, with its scores multiplied by `strength`."""
        freedom = max(float(self.freedom[0]), 1)
        n_dimensions = len(self.scatter)
        covariance = self.scatter.astype(np.float64) / freedom
        variance = np.diag(covariance)
        known = (self.count > 0) & (variance.mean() > _LEAST_VARIANCE)
        if not known.any():
            return Discriminant(
                weight=np.zeros_like(self.mean), bias=np.zeros(len(known), np.float32), known=known, adopted=adopted
            )
        # The fewer the spans for the dimensions, the less the correlations are trusted.
        shrinkage = n_dimensions / (n_dimensions + freedom)
        diagonal = shrinkage * variance + _RIDGE * variance.mean()
        precision = np.linalg.inv((1 - shrinkage) * covariance + np.diag(diagonal))
        centre = self.mean[known].mean(0)
        weight = (self.mean - centre) @ precision
        # A mean of n spans is itself off by 1/n of their variance, which would make rare types look too distant.
        sampling_error = (precision * covariance).sum() / np.maximum(self.count, 1)
        bias = (sampling_error - (weight * (self.mean + centre)).sum(1)) / 2
        return Discriminant(
            weight=(strength * weight).astype(np.float32),
            bias=(strength * bias).astype(np.float32),
            known=known,
            adopted=adopted,
        )


def prototype_strength(n_steps: int) -> float:
    """How much the prototypes count beside the head.

    The head has seen the types of one step together, but never those of different steps, so the prototypes count for
    more as steps add up.
    """
    return min(_STRENGTH_A_STEP * n_steps, _MAX_STRENGTH)
