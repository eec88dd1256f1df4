"""Make up phrases that mention old types, from their span prototypes, for the teacher to label.

Replay into the head cannot stop the top layers from drifting on types that a step's text never mentions. These
phrases enter below the top, as trunk vectors. They have no words and need nothing stored beyond the prototypes.
"""

from dataclasses import replace

import numpy as np

from evertag.model.cache import Trunk
from evertag.model.spans import SpanStatistics
from evertag.model.windows import Packed, Sentence, Window
from evertag.training.examples import Examples

_CONTEXT = 5  # words kept on each side
_MOST = 2000  # they are held in memory


def with_stand_ins(examples: Examples, trunk: Trunk, spans: SpanStatistics, share: float, seed: int) -> Examples:
    """`examples` followed by `share` times as many stand-ins. The trunk must end at the span layer.

    Each is an annotated mention with a few words around it. The mention's vectors move by the difference between an
    old type's mean and its own type's, and the other words by the difference between the two types' contexts.
    """
    hosts = _mentions(examples)
    targets = np.flatnonzero((spans.count > 0) & ~np.asarray(examples.excluded[:, 1::2].any(0))[: len(spans.count)])
    if not hosts or not len(targets):
        return examples
    rng, n = np.random.default_rng(seed), min(int(share * len(examples.windows)), _MOST)
    chosen = [hosts[i] for i in np.resize(rng.permutation(len(hosts)), n)]
    kinds = np.array([examples.tags[examples.at[window] + first] for window, first, _ in chosen])
    own = np.array([_vector(examples.windows[window], trunk, first, stop) for window, first, stop in chosen])
    centres = {kind: own[kinds == kind].mean(0) for kind in set(kinds)}
    made, scopes = [], []
    for (index, first, stop), kind, target in zip(chosen, kinds, np.resize(rng.permutation(targets), n), strict=True):
        window, words = examples.windows[index], examples.words_in([index])
        others = np.flatnonzero(examples.tags[words])  # a second annotation in the phrase would be taught as O
        left = max(first - _CONTEXT, others[others < first].max(initial=-1) + 1)
        right = min(stop + _CONTEXT, others[others >= stop].min(initial=len(words)))
        rows = np.r_[0, window.bounds[left] : window.bounds[right], len(window.ids) - 1]
        bounds = window.bounds[left : right + 1] - window.bounds[left] + 1
        mention_shift, context_shift = np.split(spans.mean[target] - centres[kind], 2)
        hidden = trunk.output(window)[rows] + context_shift
        hidden[bounds[first - left] : bounds[stop - left]] += mention_shift - context_shift
        made.append(Window(window.ids[rows], bounds, hidden))
        scopes.append(examples.scope[words[left:right]])
    ends = examples.at[-1] + np.cumsum([window.n_words for window in made], dtype=int)
    return replace(
        examples,
        sentences=[*examples.sentences, *(Sentence([(0, 0)] * window.n_words, (window,)) for window in made)],
        windows=[*examples.windows, *made],
        at=np.concatenate([examples.at, ends]),
        edges=np.concatenate([examples.edges, ends]),
        tags=np.pad(examples.tags, (0, sum(window.n_words for window in made))),
        scope=np.concatenate([examples.scope, *scopes]),
    )


def _mentions(examples: Examples) -> list[tuple[int, int, int]]:
    """Each annotation that lies in one window, as that window and a range of its words."""
    found = []
    for sentence, edge in zip(examples.sentences, examples.edges, strict=False):
        for first, stop, _ in sentence.spans:
            index = int(np.searchsorted(examples.at, edge + first, side="right")) - 1
            if edge + stop <= examples.at[index + 1]:
                found.append((index, edge + first - examples.at[index], edge + stop - examples.at[index]))
    return found


def _vector(window: Window, trunk: Trunk, first: int, stop: int) -> np.ndarray:
    words = Packed.of([window]).word_means(trunk.output(window))
    return np.concatenate([words[first:stop].mean(0), words.mean(0)])
