"""What stands in for the old data when a scorer is corrected: the directions in which that data held it most firmly."""

import numpy as np

from evertag.packs.features import N_VIEWS, span_views
from evertag.packs.fitting.descent import Mixing
from evertag.packs.fitting.objective import Text
from evertag.packs.prototypes import main_directions
from evertag.packs.sample import Sample
from evertag.packs.scorer import N_CURVATURES, Scorer
from evertag.text.spans import Spans

_HARDEST = 256  # spans; the others add little
_FIRMNESS = 3.0  # training spans are fitted too well to show all of the curvature
_LENGTHS_GIVE = 0.2  # one length's bias moves all mentions of that length, which the old data would hardly allow


def add_curvature(scorer: Scorer, sample: Sample, spans: Spans) -> np.ndarray:
    """The scorer's curvature, plus that of these spans, whose scores are the loss's second derivatives."""
    hardest = spans.select(np.argsort(-spans.scores, kind="stable")[:_HARDEST])
    parts = [scorer.curvature.astype(np.float32)]
    for vectors, edges, some in sample.around(hardest):
        views = span_views(Text.of(vectors, edges, scorer).words, edges, some.firsts, some.stops)
        parts.append(views * np.sqrt(some.scores, dtype=np.float32)[:, None, None])
    size = scorer.curvature.shape[2]
    directions = main_directions(np.concatenate(parts).reshape(-1, N_VIEWS * size), N_CURVATURES)
    return directions.reshape(-1, N_VIEWS, size).astype(np.float16)


def resist_change(scorer: Scorer) -> Mixing:
    """The inverse square root of one plus the curvature: from parameters with a plain penalty to changes."""
    rows = scorer.curvature.reshape(-1, N_VIEWS * scorer.curvature.shape[2]).astype(np.float32)
    firm = np.pad(main_directions(_FIRMNESS * rows, N_CURVATURES), ((0, 0), (0, scorer.max_words)))
    squares = np.square(firm).sum(1)
    shrinkage = 1 / (1 + squares + np.sqrt(1 + squares))
    give = np.ones(firm.shape[1], np.float32)
    give[-scorer.max_words :] = _LENGTHS_GIVE
    return lambda free: give * free - (free @ firm.T * shrinkage) @ firm
