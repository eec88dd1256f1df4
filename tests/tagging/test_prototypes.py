import numpy as np
import pytest

from evertag.rescoring.discriminant import SpanStatistics, span_vectors

WIDTH = 20


def spans_of(centres, counts, seed=0):
    kinds = np.repeat(np.arange(len(counts)), counts)
    return centres[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), 2 * WIDTH)), kinds


def added(statistics, vectors, kinds, n_types):
    member = np.equal.outer(np.arange(n_types), kinds).astype(float)
    return statistics.plus(member.sum(1), member @ vectors, vectors.T @ vectors)


def statistics_of(vectors, kinds, n_types):
    return added(SpanStatistics.empty(0, WIDTH), vectors, kinds, n_types)


def scores(statistics, vectors, adopted=()):
    return statistics.discriminant(1.0, np.isin(np.arange(len(statistics.count)), adopted)).score(vectors)


@pytest.fixture
def centres():
    return np.random.default_rng(1).normal(size=(4, 2 * WIDTH))


def test_a_span_is_its_own_mean_and_its_sentences():
    words = np.array([[1.0], [3.0], [8.0], [10.0], [20.0]])
    vectors = span_vectors(words, np.array([0, 3, 5]), np.array([0, 4]), np.array([2, 5]))
    assert vectors.tolist() == [[2, 4], [20, 15]]


def test_steps_add_up_to_what_one_pass_over_everything_gives(centres):
    first, second = spans_of(centres, [30, 5]), spans_of(centres, [0, 12, 9], seed=2)  # type 1 gets more examples
    stepwise = added(statistics_of(*first, 2), *second, 3)
    vectors, kinds = (np.concatenate(parts) for parts in zip(first, second, strict=True))
    means = np.stack([vectors[kinds == kind].mean(0) for kind in range(3)])
    assert stepwise.count.tolist() == [30, 17, 9]
    assert stepwise.freedom.tolist() == [56 - 3]
    np.testing.assert_allclose(stepwise.mean, means, atol=1e-5)
    np.testing.assert_allclose(stepwise.scatter, (vectors - means[kinds]).T @ (vectors - means[kinds]), atol=1e-3)


def test_five_examples_a_type_and_more_dimensions_than_spans(centres):
    vectors, kinds = spans_of(centres, [50] * 4, seed=3)
    assert (scores(statistics_of(*spans_of(centres, [5] * 4), 4), vectors).argmax(1) == kinds).mean() > 0.95


def test_a_rare_type_is_not_crowded_out_by_a_common_one(centres):
    close = centres * 0.3
    vectors, _ = spans_of(close, [500, 500], seed=3)
    shares = [
        scores(statistics_of(*spans_of(close, [400, 5], seed=seed), 2), vectors).argmax(1).mean()
        for seed in range(4, 24)
    ]
    assert np.mean(shares) == pytest.approx(0.5, abs=0.07)


def test_with_no_spread_or_no_examples_the_head_decides(centres):
    assert not scores(statistics_of(*spans_of(centres, [1, 1]), 2), centres).any()
    assert not scores(statistics_of(*spans_of(centres, [20, 20, 0]), 3), centres)[:, 2].any()


def test_adopted_types_score_as_one_group(centres):
    found = scores(statistics_of(*spans_of(centres, [20] * 3), 3), centres[:3], adopted=(0, 1))
    assert (found[:, 0] == found[:, 1]).all()
    assert (found[:2, 2] < 0).all()
    assert found[2, 0] < 0


def test_moved_statistics_are_those_of_the_moved_spans(centres):
    rng = np.random.default_rng(5)
    matrix, shift = rng.normal(size=(WIDTH, WIDTH)), rng.normal(size=WIDTH)
    vectors, kinds = spans_of(centres, [10, 10])
    moved = statistics_of(vectors, kinds, 2).moved(matrix, shift)
    expected = statistics_of((vectors.reshape(-1, WIDTH) @ matrix + shift).reshape(vectors.shape), kinds, 2)
    np.testing.assert_allclose(moved.mean, expected.mean, atol=1e-4)
    np.testing.assert_allclose(moved.scatter, expected.scatter, atol=1e-2)
