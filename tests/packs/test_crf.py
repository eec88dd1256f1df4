from dataclasses import replace
from itertools import pairwise

import numpy as np
import planted
import pytest

from evertag.packs import features, lattice
from evertag.packs.calibration import Calibration, sigmoid
from evertag.packs.candidates import span_marginals
from evertag.packs.fitting.lbfgs import minimise
from evertag.packs.fitting.objective import Block, Labels, Objective, Text
from evertag.packs.layout import layers_for
from evertag.packs.prototypes import Prototype
from evertag.text.spans import Spans

EDGES = np.array([0, 5, 6, 13, 15])


def cuts(first, stop, limit):
    """Every set of spans that do not overlap."""
    if first == stop:
        return [[]]
    opened = [
        [(first, end), *rest]
        for end in range(first + 1, min(first + limit, stop) + 1)
        for rest in cuts(end, stop, limit)
    ]
    return cuts(first + 1, stop, limit) + opened


@pytest.mark.parametrize("spread", [1, 40])
def test_marginals_match_brute_force(spread):
    scores = (spread * np.random.default_rng(0).normal(size=(3, 15, 2))).astype(np.float32)
    chances, growth = lattice.marginals(scores, EDGES)
    expected = np.zeros(scores.shape)
    for first, stop in pairwise(EDGES):
        every = cuts(first, stop, 3)
        totals = np.array([sum((scores[b - a - 1, b - 1] for a, b in cut), np.zeros(2)) for cut in every])
        whole = np.logaddexp.reduce(totals)
        assert growth[first:stop].sum(0) == pytest.approx(whole, abs=1e-3)
        for cut, total in zip(every, totals, strict=True):
            for a, b in cut:
                expected[b - a - 1, b - 1] += np.exp(total - whole)
    assert chances == pytest.approx(expected, abs=1e-4)


def test_span_scores_are_the_views_times_the_weights():
    rng = np.random.default_rng(0)
    vectors, weight = rng.normal(size=(15, 4)).astype(np.float32), rng.normal(size=(features.N_VIEWS, 4))
    firsts, stops = np.array([0, 1, 5, 6, 10]), np.array([5, 2, 6, 9, 13])
    projections = (weight @ vectors.T)[..., None]
    projections[-1] = np.repeat(features.contexts(projections[-1], EDGES), np.diff(EDGES), axis=0)
    views = features.span_views(vectors, EDGES, firsts, stops)
    assert views[3, :5] == pytest.approx(np.stack([vectors[6:9].mean(0), *vectors[[6, 8, 6, 9]]]), abs=1e-6)
    scores = features.span_scores(projections, EDGES, firsts, stops)[:, 0]
    assert scores == pytest.approx((views * weight).sum((1, 2)), abs=1e-4)


def test_layers_are_chosen_by_depth():
    chosen = [layers_for(n) for n in (2, 3, 6, 12, 22)]
    assert chosen == [(1,), (1, 2), (2, 4, 5), (4, 8, 10), (7, 15, 18)]


@pytest.fixture(scope="module")
def problem():
    """A loss with marked, covered and unsure words, and a point at which to look at it."""
    text, rng = planted.sample([1], 6, background=0), np.random.default_rng(0)
    start, n = planted.learned(text, [1], cross_validate=False)[1], len(text.vectors)
    unmarked = np.where(text.spans.words(n) | (np.arange(n) < n / 2), lattice.IMPOSSIBLE, -0.5)
    labels = Labels(mentions=text.spans, weights=text.by_word(rng.random(6)), unmarked=unmarked, head=Spans.empty())
    columns = [labels, replace(labels, head=text.head)]
    block = Block(lambda: Text.of(text.vectors, text.edges, start), text.edges, columns, start.max_words)
    objective = Objective(start, len(columns))
    return text, objective, block, 0.3 * rng.normal(size=objective.shape).astype(np.float32)


def test_the_gradient_is_the_slope_of_the_loss(problem):
    _, objective, block, point = problem
    gradient = objective.loss(point, [block])[1]
    for seed in range(4):
        step = 0.005 * np.random.default_rng(seed).normal(size=point.shape).astype(np.float32)
        rise = (objective.loss(point + step, [block])[0] - objective.loss(point - step, [block])[0]) / 2
        assert rise == pytest.approx(np.vdot(gradient, step), rel=0.02, abs=1e-4)


def test_tagging_gives_the_marginals_that_were_fitted(problem):
    text, objective, block, point = problem
    chances = span_marginals(objective.scorers(point), text.vectors, text.edges, [None, text.head])
    for column in range(2):
        spans = objective.likely_spans(point, block, 0.01).of_type(column)
        assert len(spans.scores) > 0
        assert chances[spans.lengths - 1, spans.stops - 1, column] == pytest.approx(spans.scores, abs=1e-3)


def test_minimise_finds_the_bottom_of_a_narrow_bowl():
    steep = np.geomspace(1, 300, 5)
    bottom = minimise(lambda x: (float(steep @ (x - 1) ** 2), 2 * steep * (x - 1)), np.zeros(5), 40)
    assert bottom == pytest.approx(1, abs=1e-3)


def test_a_prototype_is_the_same_from_two_parts():
    mentions = np.random.default_rng(0).normal(size=(20, 48)).astype(np.float32)
    mentions[12:] += 2
    merged, deviations = (
        Prototype.empty(planted.LAYOUT).plus(mentions[:12]).plus(mentions[12:]),
        mentions - mentions.mean(0),
    )
    assert merged.mean == pytest.approx(mentions.mean(0), abs=1e-5)
    assert merged.scatter == pytest.approx(np.square(deviations).sum(0), rel=1e-4)
    assert merged.directions.T @ merged.directions == pytest.approx(deviations.T @ deviations, abs=1e-3)


@pytest.mark.parametrize("error", [-1.5, 1.5])
def test_calibration_moves_half_way_to_what_is_seen(error):
    rng, usual = np.random.default_rng(0), Calibration.usual(100)
    marginals = sigmoid(2 * rng.normal(size=20_000))
    right = rng.random(20_000) < sigmoid(usual.odds(marginals) + error)
    assert usual.refit(marginals, right).shift - usual.shift == pytest.approx(error / 2, abs=0.1)


@pytest.mark.parametrize("calibration", [Calibration(), Calibration(0.9, 0.5, 3), Calibration(0.3, 2, -2)])
@pytest.mark.parametrize("chance", [0.001, 0.3, 0.99])
def test_no_likely_span_is_below_the_least_marginal(calibration, chance):
    marginals = sigmoid(np.linspace(-20, 13, 2000))
    assert marginals[sigmoid(calibration.odds(marginals)) >= chance].min(initial=1) >= calibration.least_marginal(
        chance
    )
