"""Word vectors with entities planted in them, for tests of packs that need no encoder."""

from dataclasses import replace

import numpy as np

from evertag.packs.arbiter import Arbiter
from evertag.packs.fitting.fit import fit
from evertag.packs.layout import Layout
from evertag.packs.sample import Sample
from evertag.text.spans import Spans

WIDTH = 16
LAYOUT = Layout(n_layers=2, width=WIDTH)
N_TYPES, N_NAMES = 4, 6
"""Type 0 is the head's. A name is one word, or two if its number is odd."""
_RNG = np.random.default_rng(0)
_KINDS = _RNG.normal(size=(N_TYPES, 1, 2, 2 * WIDTH))
_WORDS = _KINDS + 0.6 * _RNG.normal(size=(N_TYPES, N_NAMES, 2, 2 * WIDTH))


def sample(marked, n=60, *, seed=0, present=range(N_TYPES), names=range(N_NAMES), background=12):
    """`n` sentences annotated for the types `marked`, then a background that mentions only the head's type."""
    rng, words, edges, spans = np.random.default_rng(seed), [], [0], []
    for sentence in range(n + background):
        for _ in range(2):
            words += [*rng.normal(size=(rng.integers(1, 4), 2 * WIDTH)) * 0.5]
            kind, name = (rng.choice(present), rng.choice(names)) if sentence < n else (0, rng.integers(1, N_NAMES))
            mention = _WORDS[kind, name, : 1 + name % 2]
            spans.append((len(words), len(words) + len(mention), kind))
            words += [*(mention + 0.2 * rng.normal(size=mention.shape))]
        edges.append(len(words))
    vectors, every = np.array(words, np.float16), Spans(*np.array(spans).T, np.full(len(spans), 0.95))
    covered = np.zeros((len(words), N_TYPES), bool)
    covered[: edges[n], marked] = True
    return Sample(
        layout=LAYOUT,
        vectors=vectors,
        features=vectors[:, :WIDTH],
        logits=np.zeros((len(words), 3), np.float32),
        edges=np.array(edges),
        spans=every.select(np.isin(every.types, marked) & (every.firsts < edges[n])),
        head=every.of_type(0),
        covered=covered,
        groups=np.arange(n + background),
        background=np.arange(n + background) >= n,
    )


def learned(text, types, earlier=None, **options):
    return (earlier or {}) | fit(text, types, n_head_types=1, earlier=earlier or {}, **options).scorers


def found(scorers, text, thresholds=None, *, overlaps=False):
    return Arbiter(scorers, thresholds or {}).find(text.vectors, text.edges, text.head, overlaps=overlaps)


def unmarked(text):
    return replace(text, spans=Spans.empty())


def f1(spans, gold):
    spans = spans.select(np.isin(spans.types, gold.types))
    return 200 * spans.among(gold, by_type=True).sum() / (len(spans.firsts) + len(gold.firsts))


def rows(spans):
    return list(zip(*(c.tolist() for c in (spans.firsts, spans.stops, spans.types, spans.scores)), strict=True))
