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


def mend_names(spans: Spans, words: Words, adopted: np.ndarray) -> Spans:
    """`spans` are in order and do not overlap. `adopted` says, for each type, that evertag did not train it."""
    if words.links is None or len(spans.firsts) < 2:
        return spans

    # Each array below has an item for each pair of neighbouring spans.
    stops = spans.stops[:-1]
    firsts = spans.firsts[1:]
    between = np.minimum(stops, firsts - 1)  # the word that neither has, or else the last of the earlier span
    are_linked = (firsts - stops <= 1) & (words.links[between] | words.links[stops])
    share_a_type = (spans.types[:-1] == spans.types[1:]) & adopted[spans.types[1:]]
    share_a_sentence = ~np.isin(firsts, words.edges)
    link_is_inside = 1 - softmax(words.logits[between])[:, 0]
    second_continues = role_chances(softmax(words.logits[firsts]))[:, 2]
    are_one = are_linked & share_a_type & share_a_sentence & (link_is_inside + second_continues > _LEAST_DOUBT)

    starts = np.flatnonzero(np.append(True, ~are_one))
    ends = np.append(starts[1:], len(spans.firsts))
    return Spans(
        firsts=spans.firsts[starts],
        stops=spans.stops[ends - 1],
        types=spans.types[starts],
        scores=np.add.reduceat(spans.scores, starts) / (ends - starts),
    )
