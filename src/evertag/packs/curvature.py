"""What stands in for the old data when a scorer is corrected: the directions in which that data held it most firmly."""

from collections.abc import Callable

import numpy as np

from evertag.packs.features import N_VIEWS, span_views
from evertag.packs.objective import Text
from evertag.packs.prototypes import main_directions
from evertag.packs.scorer import N_CURVATURES, Scorer
from evertag.packs.spans import Spans

_HARDEST = 256  # spans; the others add little
_FIRMNESS = 3.0  # training spans are fitted too well to show all of the curvature
_LENGTHS_GIVE = 0.2


def curvature_with(scorer: Scorer, text: Text, spans: Spans) -> np.ndarray:
    """The scorer's curvature, plus that of these spans, whose scores are the loss's second derivatives."""
    spans = spans.select(np.argsort(-spans.scores, kind="stable")[:_HARDEST])
    views = span_views(text.words, text.edges, spans.firsts, spans.stops)
    views *= np.sqrt(spans.scores, dtype=np.float32)[:, None, None]
    rows = np.concatenate([scorer.curvature, views]).reshape(-1, N_VIEWS * views.shape[2])
    return main_directions(rows, N_CURVATURES).reshape(-1, *views.shape[1:]).astype(np.float16)


def yielding(scorer: Scorer) -> Callable[[np.ndarray], np.ndarray]:
    """The inverse square root of one plus the curvature: from parameters with a plain penalty to changes."""
    rows = scorer.curvature.reshape(-1, N_VIEWS * scorer.curvature.shape[2]).astype(np.float32)
    firm = np.pad(main_directions(_FIRMNESS * rows, N_CURVATURES), ((0, 0), (0, scorer.limit)))
    squares = np.square(firm).sum(1)
    give = 1 / (1 + squares + np.sqrt(1 + squares))
    # One length's bias moves all mentions of that length, which the old data would hardly allow.
    loose = np.ones(firm.shape[1], np.float32)
    loose[-scorer.limit :] = _LENGTHS_GIVE
    return lambda free: loose * free - (free @ firm.T * give) @ firm
