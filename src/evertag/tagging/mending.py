"""Put together the names that a checkpoint breaks at their own punctuation.

In the corpora that checkpoints learn from, `D.` and `Hans-Peter` are one word, whose later pieces are trained as its
start, or not at all. evertag makes words of those pieces, so that `Oslo-based` can hold a place, and so reads answers
that were never meant to be read.
"""

import numpy as np

from evertag.rescoring.decoding import Words, role_chances, softmax
from evertag.text.spans import Spans

# A checkpoint is all but certain where a hyphen does part two names (Paris-London), and wavers inside one.
_LEAST_DOUBT = 0.001


def mended(spans: Spans, words: Words, adopted: np.ndarray) -> Spans:
    """`spans` are in order and do not overlap. `adopted` says, for each type, that evertag did not train it."""
    if words.links is None or len(spans.firsts) < 2:
        return spans
    stops, firsts = spans.stops[:-1], spans.firsts[1:]
    between = np.minimum(stops, firsts - 1)  # the word that neither has, or else the last of the earlier span
    linked = (firsts - stops <= 1) & (words.links[between] | words.links[stops])
    same = (spans.types[:-1] == spans.types[1:]) & adopted[spans.types[1:]] & ~np.isin(firsts, words.edges)
    doubt = 1 - softmax(words.logits[between])[:, 0] + role_chances(softmax(words.logits[firsts]))[:, 2]
    starts = np.flatnonzero(np.append(True, ~(linked & same & (doubt > _LEAST_DOUBT))))
    ends = np.append(starts[1:], len(spans.firsts))
    scores = np.add.reduceat(spans.scores, starts) / (ends - starts)
    return Spans(spans.firsts[starts], spans.stops[ends - 1], spans.types[starts], scores)
