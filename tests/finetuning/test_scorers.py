import numpy as np
import pytest
import tiny
import torch

import evertag
from evertag.finetuning.examples import Examples
from evertag.rescoring import scorer_fitting as fitting
from evertag.rescoring.span_scorers import N_VIEWS, Scorers

EDGES, FIRSTS, STOPS = np.array([0, 3, 7]), np.array([0, 1, 3, 4, 6]), np.array([3, 2, 5, 7, 7])


def random_case():
    rng = np.random.default_rng(0)
    return Scorers(rng.normal(size=(2, N_VIEWS, 4)), rng.normal(size=2), np.ones(2, bool)), rng.normal(size=(7, 4))


def test_a_span_is_seen_with_its_neighbours_in_its_own_sentence():
    scorers = Scorers(np.eye(N_VIEWS)[:, :, None], np.zeros(N_VIEWS), np.ones(N_VIEWS, bool))
    views = scorers.score(np.arange(7.0)[:, None], EDGES, FIRSTS[:3], STOPS[:3])
    assert views.tolist() == [[1, 0, 2, 0, 2], [1, 1, 1, 0, 2], [3.5, 3, 4, 3, 5]]


def test_fitting_and_tagging_compute_the_same_scores():
    scorers, vectors = random_case()
    spans = fitting._with_neighbours(EDGES, FIRSTS, STOPS)
    fitted = fitting._score_spans(
        torch.tensor(vectors), spans, torch.tensor(scorers.weight), torch.tensor(scorers.bias)
    )
    np.testing.assert_allclose(fitted, scorers.score(vectors, EDGES, FIRSTS, STOPS))


def test_scorers_look_through_an_affine_map():
    scorers, vectors = random_case()
    matrix, shift = vectors[:4], vectors[4]
    expected = scorers.score(vectors @ matrix + shift, EDGES, FIRSTS, STOPS)
    np.testing.assert_allclose(scorers.through(matrix, shift).score(vectors, EDGES, FIRSTS, STOPS), expected, atol=1e-4)


def test_the_fewer_a_types_examples_the_more_its_scores_are_lifted():
    lifted = Scorers.empty(4, 2).lifted(np.array([0, 20, 60, 60_000]))
    np.testing.assert_allclose(lifted.bias, [0, 2 * np.log(4), 2 * np.log(2), 0.002], atol=1e-5)


def test_a_span_is_a_wrong_answer_only_where_that_is_known(bare_encoder):
    long = evertag.Document("a b c d e f g h", (evertag.Entity(0, 13, "A"),), types=("A",))
    documents = [long, evertag.Document("a b", types=("B",))]
    examples = Examples.of(documents, evertag.load(bare_encoder)._model.splitter, ("A", "B"))
    spans = fitting._list_candidates(examples, np.arange(2))
    at = {span: i for i, span in enumerate(zip(spans.firsts.tolist(), spans.stops.tolist(), strict=True))}
    assert np.argwhere(spans.is_entity).tolist() == [[at[0, 7], 0]] and (7, 9) not in at
    assert spans.is_known[[at[6, 8], at[7, 8], at[8, 10]]].tolist() == [[True, True], [True, False], [False, True]]


def test_a_large_text_is_sampled_without_losing_a_rare_type(bare_encoder, monkeypatch):
    monkeypatch.setattr(fitting, "_ENOUGH_WORDS", 1000)
    monkeypatch.setattr(fitting, "_ENOUGH_SENTENCES", 20)
    documents = tiny.corpus(["DRUG"], n=5) + tiny.corpus(["CITY"], n=995)
    examples = Examples.of(documents, evertag.load(bare_encoder)._model.splitter, ("CITY", "DRUG"))
    chosen, stands_for = fitting._sample_sentences(examples, np.arange(2), np.random.default_rng(0))
    assert chosen[:5].tolist() == [0, 1, 2, 3, 4] and stands_for[:5].tolist() == [1] * 5
    assert len(chosen) < 150 and stands_for.sum() == pytest.approx(1000, rel=0.25)


def test_a_scorer_changes_only_when_its_type_is_annotated(first_model):
    old = evertag.load(first_model)
    drugs = old.learn(tiny.corpus(["DRUG"]), method="span-rescoring", epochs=1)
    cities = drugs.learn(tiny.corpus(["CITY"], n=8, seed=2), method="span-rescoring", epochs=1)
    first, second, third = (tagger._model.memory.scorers for tagger in (old, drugs, cities))
    assert second.known.all() and np.array_equal(second.weight[:2], first.weight)
    assert np.array_equal(third.weight[1:], second.weight[1:])
    assert 0 < np.linalg.norm(third.weight[0] - first.weight[0]) < 0.3 * np.linalg.norm(first.weight[0])


@pytest.mark.filterwarnings("ignore:.*weakly protected")
def test_a_few_examples_of_an_adopted_type_give_it_no_scorer(foreign_model):
    tagger = evertag.load(foreign_model).learn(tiny.corpus(["CITY", "DRUG"], n=16), method="span-rescoring", epochs=1)
    assert tagger._model.memory.scorers.known.tolist() == [False, False, True]


def test_five_examples_are_enough_to_find_a_type_and_to_doubt_it_elsewhere(first_model):
    data = tiny.corpus(["DRUG"], present=["CITY", "PERSON"], n=5, cued=True)
    tagger = evertag.load(first_model).learn(data, method="span-rescoring", head_rate=0.03)
    found = tagger.tag("we took zinc in Oslo")
    assert [(e.text, e.type) for e in found] == [("zinc", "DRUG"), ("Oslo", "CITY")]
    assert [e.text for e in tagger.tag("we liked zinc in Oslo", threshold=found[0].score - 0.1)] == ["Oslo"]
