import itertools

import numpy as np
import pytest

from evertag.rescoring import decoding
from evertag.rescoring.decoding import Words, best_legal_path, decode
from evertag.rescoring.span_scorers import Scorers, choose, propose, rescore


def spans(rows, how, edges=None):
    words = Words(np.log(np.array(rows, np.float32) + 1e-9), None, np.array(edges or [0, len(rows)]))
    found = decode(words, how)
    return list(zip(found.firsts.tolist(), found.stops.tolist(), found.types.tolist(), strict=True))


# Columns: O, B-0, I-0, B-1, I-1.
SPLIT_VOTE = [[0.4, 0.32, 0, 0.28, 0], [0.02, 0, 0.38, 0, 0.6], [1, 0, 0, 0, 0]]


def test_argmax_loses_a_word_whose_probability_is_split_between_types():
    assert spans(SPLIT_VOTE, "argmax") == [(1, 2, 1)]


def test_boundary_first_pools_the_types_then_types_the_whole_span():
    assert spans(SPLIT_VOTE, "boundary") == [(0, 2, 1)]  # 0.28 * 0.6 beats 0.32 * 0.38


def test_an_entity_never_continues_into_the_next_sentence():
    rows = [[0, 1, 0, 0, 0], [0, 0, 1, 0, 0]]
    for how in ("argmax", "viterbi", "boundary"):
        assert spans(rows, how) == [(0, 2, 0)]
        assert spans(rows, how, [0, 1, 2]) == [(0, 1, 0), (1, 2, 0)]


def test_no_entity_gives_no_span():
    assert spans([[1, 0, 0, 0, 0]], "prototypes") == []


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_equals_a_search_of_every_legal_path(seed, monkeypatch):
    monkeypatch.setattr(decoding, "_START_FROM_INSIDE", 0)
    p, edges = np.random.default_rng(seed).dirichlet(np.ones(5), 9), np.array([0, 4, 5, 9])

    def legal(path):
        return all(tag % 2 or not tag or before in (tag - 1, tag) for before, tag in itertools.pairwise((0, *path)))

    expected = []
    for start, stop in itertools.pairwise(edges):
        paths = filter(legal, itertools.product(range(5), repeat=stop - start))
        expected += max(paths, key=lambda path: p[np.arange(start, stop), path].prod())
    assert best_legal_path(p, edges).tolist() == expected


def test_a_proposed_span_has_the_chance_that_it_opens_goes_on_and_ends():
    roles = np.array([[0.2, 0.8, 0], [0.5, 0, 0.5], [0, 0, 1]])
    proposed = {(first, stop): chance for first, stop, chance in zip(*propose(roles, np.array([0, 2, 3])), strict=True)}
    assert proposed == pytest.approx({(0, 1): 0.4, (0, 2): 0.4, (1, 2): 0.1, (2, 3): 1})


def test_the_best_spans_are_chosen_without_overlap():
    firsts, stops, scores = np.array([[0, 0, 1, 2, 3], [1, 2, 3, 3, 4], [1, 3, 2, 0, -2]])
    assert choose(firsts, stops, scores, floor=-1).tolist() == [1, 3]


def rescored(rows, last_word_odds):
    """Type 0 is adopted. Type 1 has a scorer, whose log-odds are given for each word that a span could end on."""
    scorers = Scorers.empty(2, 1)
    scorers.weight[1, 2], scorers.known[1] = 1, True
    vectors = np.array(last_word_odds, np.float32)[:, None]
    words = Words(np.log(np.array(rows, np.float32) + 1e-9), vectors, np.array([0, len(rows)]))
    found = rescore(words, None, scorers)
    return list(zip(found.firsts.tolist(), found.stops.tolist(), found.types.tolist(), strict=True)), found.scores


def test_a_scorer_trims_a_dangling_word():
    rows = [[0, 0, 0, 1, 0], [0.3, 0, 0, 0, 0.7]]
    found, scores = rescored(rows, [3, -3])
    assert spans(rows, "boundary") == [(0, 2, 1)] and found == [(0, 1, 1)]
    assert scores == pytest.approx([1 / (1 + np.exp(-0.65 * 3 - 0.35 * np.log(0.3 / 0.701)))], abs=1e-4)


def test_a_span_that_the_scorer_refuses_goes_back_to_the_adopted_types():
    rows = [[0.01, 0.09, 0, 0.9, 0], [0.09, 0.01, 0, 0.9, 0], [0.01, 0.09, 0, 0.9, 0]]
    assert rescored(rows, [-5, -5, 2])[0] == [(0, 1, 0), (2, 3, 1)]
    assert rescored([[1, 0, 0, 0, 0]], [9])[0] == []


def test_only_a_confident_scorer_overrules_a_head_that_prefers_an_adopted_type():
    taught, adopted = [0.01, 0.09, 0, 0.9, 0], [0, 0.6, 0, 0.4, 0]
    found, scores = rescored([taught, adopted, adopted], [-2, 1, 2])
    assert found == [(0, 1, 1), (1, 2, 0), (2, 3, 1)]
    assert scores[[0, 2]] == pytest.approx([0.37, 0.76], abs=0.01)
