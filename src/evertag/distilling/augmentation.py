"""What a student trains on: the teacher's sentences, those with a rare type more often, and with mentions swapped."""

from dataclasses import dataclass

import numpy as np

from evertag.distilling.teacher_labels import Reading
from evertag.finetuning.examples import tags_of
from evertag.text.spans import sentence_of

_COMMON = 0.15  # of the sentences. A rarer type's are repeated by the root of how much rarer it is.
_MOST_REPEATS = 6
_SWAPPED = 0.5  # of the mentions


@dataclass(frozen=True)
class Examples:
    """An example is an array of rows of the reading. `tags` has each row's place in the head."""

    reading: Reading
    tags: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, reading: Reading) -> "Examples":
        spans, n_sentences = reading.spans, len(reading.edges) - 1
        tags = tags_of(np.stack([spans.firsts, spans.stops, spans.types], axis=1), len(reading.words))
        weights = np.ones(n_sentences)
        for kind in np.unique(spans.types):
            own = np.unique(sentence_of(reading.edges, spans.firsts[spans.types == kind]))
            weights[own] = np.maximum(weights[own], min((_COMMON * n_sentences / len(own)) ** 0.5, _MOST_REPEATS))
        return cls(reading, tags, weights)

    def epoch(self, rng: np.random.Generator, *, first: bool) -> list[np.ndarray]:
        """As many examples as there are sentences. Only a sentence's first appearance of all is left as it was."""
        edges, spans, n = self.reading.edges, self.reading.spans, len(self.weights)
        drawn = np.searchsorted(np.cumsum(self.weights) / self.weights.sum(), (np.arange(n) + rng.random()) / n)
        alike = {kind: np.flatnonzero(spans.types == kind) for kind in np.unique(spans.types)}
        owned, examples = np.searchsorted(spans.firsts, edges), []
        for position, sentence in enumerate(drawn := drawn.clip(max=n - 1)):
            again = not first or (position > 0 and drawn[position - 1] == sentence)
            ranges, at = [], edges[sentence]
            for own in range(owned[sentence], owned[sentence + 1]):
                other = rng.choice(alike[spans.types[own]]) if again and rng.random() < _SWAPPED else own
                ranges += [(at, spans.firsts[own]), (spans.firsts[other], spans.stops[other])]
                at = spans.stops[own]
            examples.append(np.concatenate([np.arange(*ends) for ends in (*ranges, (at, edges[sentence + 1]))]))
        return examples
