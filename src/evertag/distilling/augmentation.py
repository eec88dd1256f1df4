"""What a student trains on: the teacher's sentences, those with a rare type more often, and with mentions swapped."""

from dataclasses import dataclass

import numpy as np

from evertag.distilling.teacher_labels import TeacherLabels
from evertag.rescoring.annotated_words import tags_of
from evertag.text.spans import sentence_of

_COMMON_SHARE = 0.15  # of the sentences. A rarer type's are repeated by the root of how much rarer it is.
_MAX_REPEATS = 6  # A very rare type's few sentences would be memorised in more.
_SWAPPED_SHARE = 0.5  # of the mentions, so that the student learns both the names and their contexts


@dataclass(frozen=True)
class Augmenter:
    """The source of each epoch's sentences. A sentence is an array of rows of the teacher's labels.

    Attributes:
        tags: `(n_words,)` each row's tag in the student's head.
        weights: `(n_sentences,)` how often each sentence is drawn, relative to the others.
    """

    labels: TeacherLabels
    tags: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, labels: TeacherLabels) -> "Augmenter":
        spans = labels.spans
        tags = tags_of(np.stack([spans.firsts, spans.stops, spans.types], axis=1), len(labels.words))
        weights = np.ones(labels.n_sentences)
        for kind in np.unique(spans.types):
            mentioning = np.unique(sentence_of(labels.edges, spans.firsts[spans.types == kind]))
            repeats = min((_COMMON_SHARE * labels.n_sentences / len(mentioning)) ** 0.5, _MAX_REPEATS)
            weights[mentioning] = np.maximum(weights[mentioning], repeats)
        return cls(labels=labels, tags=tags, weights=weights)

    def draw_epoch(self, rng: np.random.Generator, *, first: bool) -> list[np.ndarray]:
        """As many sentences as the text has. Only a sentence's first appearance of all is left as it was."""
        edges = self.labels.edges
        spans = self.labels.spans
        mentions_of_type = {kind: np.flatnonzero(spans.types == kind) for kind in np.unique(spans.types)}
        first_mention = np.searchsorted(spans.firsts, edges)
        drawn = self._draw_sentences(rng)
        sentences = []
        for position, sentence in enumerate(drawn):
            is_repeat = not first or (position > 0 and drawn[position - 1] == sentence)
            parts = []
            row = edges[sentence]
            for mention in range(first_mention[sentence], first_mention[sentence + 1]):
                shown = mention
                if is_repeat and rng.random() < _SWAPPED_SHARE:
                    shown = rng.choice(mentions_of_type[spans.types[mention]])
                parts.append(np.arange(row, spans.firsts[mention]))
                parts.append(np.arange(spans.firsts[shown], spans.stops[shown]))
                row = spans.stops[mention]
            parts.append(np.arange(row, edges[sentence + 1]))
            sentences.append(np.concatenate(parts))
        return sentences

    def _draw_sentences(self, rng: np.random.Generator) -> np.ndarray:
        """Systematic sampling by weight, which leaves the sentences in order."""
        n_sentences = len(self.weights)
        points = (np.arange(n_sentences) + rng.random()) / n_sentences
        cumulative = np.cumsum(self.weights) / self.weights.sum()
        return np.searchsorted(cumulative, points).clip(max=n_sentences - 1)
