from dataclasses import replace

import numpy as np
import pytest
from planted import LAYOUT, WIDTH, f1, found, learned, rows, sample, unmarked

from evertag.packs.candidates import candidates
from evertag.packs.fitting import curvature
from evertag.packs.fitting import fit as fitting
from evertag.packs.fitting.fit import fit
from evertag.packs.fitting.selection import assign_folds, choose_sentences
from evertag.packs.scorer import Scorer
from evertag.text.spans import Spans, sentence_of

TEST = sample([0, 1, 2, 3], seed=9, background=0)


@pytest.fixture(scope="module")
def scorers():
    return learned(sample([3], seed=1), [3], learned(sample([1, 2]), [1, 2]))


def test_types_are_learned_beside_the_heads(scorers):
    assert f1(found(scorers, TEST), TEST.spans) > 97


def test_a_fit_repeats_and_survives_its_arrays(scorers):
    again = learned(sample([1, 2]), [1, 2])
    opened = {i: Scorer.from_arrays(s.to_arrays(), LAYOUT, corrects_head=False) for i, s in again.items()}
    assert rows(found(opened, TEST)) == rows(found({i: scorers[i] for i in (1, 2)}, TEST))


@pytest.mark.parametrize("harm", ["missing", "shape", "nan", "huge", "integers"])
def test_damaged_arrays_are_refused(scorers, harm):
    for name, array in (arrays := scorers[1].to_arrays()).items():
        ruined = {"shape": array[..., None], "nan": array * np.nan, "huge": np.full(array.shape, 1e30)}
        others = {key: value for key, value in arrays.items() if key != name}
        given = others if harm == "missing" else others | {name: ruined.get(harm, array.astype(int))}
        with pytest.raises(ValueError, match=name):
            Scorer.from_arrays(given, LAYOUT, corrects_head=False)


def test_a_types_own_answer_does_not_depend_on_the_others(scorers):
    longer = replace(scorers[2], length_bias=np.pad(scorers[2].length_bias, (0, 30), mode="edge"))
    crowd, low = scorers | dict.fromkeys(range(4, 70), longer), {1: 0.001}
    for text in (TEST, TEST.select(np.arange(60) == 7)):
        alone = rows(found({1: scorers[1]}, text, low, overlaps=True).of_type(1))
        assert alone
        assert rows(found(crowd, text, low, overlaps=True).of_type(1)) == alone


def test_positions_do_not_change_the_answer(scorers):
    moved = found({4 - i: scorer for i, scorer in scorers.items()}, TEST)
    assert rows(replace(moved, types=(4 - moved.types) % 4)) == rows(found(scorers, TEST))


def test_prototypes_settle_between_types_that_never_met():
    apart = {i: learned(sample([i], seed=i, present=[0, i]), [i])[i] for i in (1, 2)}
    # Each now claims the mentions of both, with the same score.
    either = learned(replace(both := sample([1, 2]), spans=replace(both.spans, types=both.spans.types * 0 + 1)), [1])[1]
    greedy = {i: replace(either, prototype=scorer.prototype) for i, scorer in apart.items()}
    gold = TEST.spans.select(np.isin(TEST.spans.types, [1, 2]))
    assert f1(found(greedy, TEST, overlaps=True), gold) < 70
    assert f1(found(greedy, TEST), gold) > 95


def test_a_sure_head_lowers_a_claim(scorers):
    claimed = found(scorers, TEST).of_type(1)
    opposed = found(scorers, replace(TEST, head=replace(claimed, types=claimed.types * 0))).of_type(1)
    assert (opposed.scores < claimed.select(claimed.among(opposed)).scores).all()
    assert len(opposed.scores) > len(claimed.scores) / 2


def test_thresholds_apply_to_packs_and_to_the_head(scorers):
    assert set(found(scorers, TEST, {0: 0.96, 1: 1.0}).types) == {2, 3}
    assert len(found(scorers, TEST, {1: 1e-4}).of_type(1).scores) > len(found(scorers, TEST).of_type(1).scores)


def test_spans_stay_in_their_sentences(scorers):
    for edges in (np.arange(TEST.edges[-1] + 1), TEST.edges[[0, -1]]):
        spans = candidates(scorers[1], TEST.vectors, edges, 0.001)
        assert len(spans.firsts) > 0
        assert (sentence_of(edges, spans.firsts) == sentence_of(edges, spans.stops - 1)).all()


def test_a_scorer_follows_its_vectors_through_a_map(scorers):
    rng = np.random.default_rng(0)
    matrix, shift = np.eye(WIDTH) + 0.1 * rng.normal(size=(2, WIDTH, WIDTH)), rng.normal(size=(2, WIDTH))
    new = (TEST.vectors.reshape(-1, 2, WIDTH) - shift).transpose(1, 0, 2) @ np.linalg.inv(matrix)
    moved = replace(TEST, vectors=new.transpose(1, 0, 2).reshape(TEST.vectors.shape).astype(np.float32))
    before, after = found(scorers, TEST), found({i: s.through(matrix, shift) for i, s in scorers.items()}, moved)
    assert after.scores == pytest.approx(before.scores, abs=0.01)


@pytest.mark.parametrize("kind", [0, 1])
def test_a_correction_that_only_removes_leaves_other_names(scorers, kind):
    wrong = unmarked(sample([kind], 3, seed=2, present=[kind], names=[0]))
    corrected = learned(wrong, [kind], scorers)
    assert not len(found(corrected, wrong.select(~wrong.background)).of_type(kind).firsts)
    others = sample([kind], seed=3, names=range(1, 6), background=0)
    assert f1(found(corrected, others), others.spans) > 95
    assert corrected[kind].corrects_head == (kind == 0)


def test_curvature_is_what_protects_them(scorers, monkeypatch):
    wrong, others = unmarked(sample([1], 3, seed=2, present=[1], names=[0])), sample([1], seed=3, names=range(1, 6))
    held = found(learned(wrong, [1], scorers), others).of_type(1).scores.sum()
    monkeypatch.setattr(curvature, "_FIRMNESS", 0.0)
    assert found(learned(wrong, [1], scorers), others).of_type(1).scores.sum() < 0.9 * held


def test_a_correction_adds_what_the_head_missed():
    text = sample([2], 3, present=[2])
    text = replace(text, spans=replace(text.spans, types=text.spans.types * 0), covered=text.covered[:, [2, 0, 1, 3]])
    assert text.spans.among(found(learned(text, [0]), text).of_type(0)).all()


def test_unmarked_mentions_in_plain_text_are_not_negatives():
    listed, unlisted = sample([1], names=[0, 1, 2, 3]), sample([], seed=1, names=[4, 5], background=0)
    words = {
        name: np.concatenate([getattr(listed, name), getattr(unlisted, name)])
        for name in ("vectors", "features", "logits", "covered")
    }
    edges, background = (
        np.append(listed.edges, listed.edges[-1] + unlisted.edges[1:]),
        np.pad(listed.background, (0, 60)),
    )
    text = replace(listed, **words, edges=edges, background=background, groups=np.arange(132))
    gold = sample([1], seed=5, names=[4, 5], background=0)
    assert f1(found(learned(replace(text, covered=text.covered & False), [1]), gold), gold.spans) > 80
    assert f1(found(learned(replace(text, covered=text.covered | True), [1]), gold), gold.spans) < 20


def test_one_sentence_is_enough_to_fit_but_not_to_check():
    text = sample([1], 1, present=[1])
    fitted = fit(text, [1], n_head_types=1, earlier={})
    assert f1(found(fitted.scorers, text), text.spans) == 100
    assert fitted.held_out is None


def test_held_out_finds_are_honest(monkeypatch):
    text, shares = sample([1]), []
    fitted = fit(text, [1], n_head_types=1, earlier={}, advance=shares.append)
    assert f1(fitted.held_out, text.spans) > 90
    assert (fitted.predicted == ~text.background).all()
    assert sum(shares) == 1
    chance = replace(text, spans=Spans(text.edges[:60] + 1, text.edges[:60] + 2, np.ones(60, int), np.ones(60)))
    chance = replace(
        chance,
        layout=replace(LAYOUT, n_layers=32),
        vectors=np.random.default_rng(0).normal(size=(len(text.vectors), 32 * WIDTH)).astype(np.float32),
    )
    fitted = fit(chance, [1], n_head_types=1, earlier={})
    assert f1(fitted.held_out, chance.spans) < 30 < 80 < f1(found(fitted.scorers, chance), chance.spans)
    monkeypatch.setattr(fitting, "_ALL_FOLDS_UP_TO", 100)
    assert fit(text, [1], n_head_types=1, earlier={}).predicted.sum() == pytest.approx(20, abs=3)


def test_a_document_stays_in_one_fold_and_mentions_are_spread():
    groups = np.repeat(np.arange(12), 5)
    fold = assign_folds(groups, (groups < 3)[:, None].astype(int), seed=0).reshape(12, 5)
    assert (fold == fold[:, :1]).all()
    assert sorted(fold[:3, 0]) == [0, 1, 2]


def test_a_rare_type_keeps_its_sentences():
    mentioned = [{"RARE"} if i % 1000 == 0 else {"COMMON"} if i % 2 else set() for i in range(5000)]
    chosen = choose_sentences([10] * 5000, mentioned, budget=1000)
    assert len(chosen) == 100
    assert set(range(0, 5000, 1000)) <= set(chosen)
    assert any(not mentioned[i] for i in chosen)
