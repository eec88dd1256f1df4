"""The check's sample, and whether its intervals hold the truth."""

import random
from dataclasses import replace

import pytest
import tiny

from evertag.teaching import engine
from evertag.teaching.check import Check, Population
from evertag.teaching.intervals import Outcome

RUNS = 100


def simulated(rng, *, mentioning, precision, recall, n_answered):
    """A population of 2,000 sentences, and their true mentions. Those of one sentence are right or wrong together.

    As in review, the answered sentences are mostly those with a real mention.
    """
    finds, truth, doubted, held_out = {}, {}, set(), []
    for number in range(2000):
        marks = tuple((i, i + 1) for i in range(rng.choice((1, 1, 1, 2, 5))))
        real = rng.random() < mentioning
        found = rng.random() < (recall if real else mentioning * recall * (1 / precision - 1) / (1 - mentioning))
        if len(held_out) < n_answered and rng.random() < (0.95 if real else 0.3 * found):
            held_out.append(Outcome.of(marks * found, marks * real))
            continue
        finds[number], truth[number] = marks * found, marks * real
        if rng.random() < (0.6 if real else 0.05):
            doubted.add(number)
    n_fold_finds = sum(outcome.found for outcome in held_out)
    return Population(finds=finds, doubted=doubted, held_out=held_out, n_fold_finds=n_fold_finds), truth


def run_checks(**kind_of_type):
    rng = random.Random(0)
    results = []
    for seed in range(RUNS):
        population, truth = simulated(rng, **kind_of_type)
        results.append(Check.draw(population, n_answers=0, seed=seed).result(truth))
    return results


def assert_holds_and_says_something(results, name, rate):
    """An interval that is withheld counts as one that does not hold."""
    shown = [result[name] for result in results if result[name]]
    assert sum(one["low"] <= 100 * rate <= one["high"] for one in shown) >= 0.8 * RUNS
    assert sum(one["high"] - one["low"] for one in shown) / len(shown) < 45


@pytest.mark.parametrize("n_answered", [0, 100])
@pytest.mark.parametrize(("mentioning", "precision", "recall"), [(0.2, 0.95, 0.9), (0.3, 0.5, 0.4), (0.5, 0.8, 0.7)])
def test_the_intervals_hold_what_new_text_would_give_and_say_something(mentioning, precision, recall, n_answered):
    results = run_checks(mentioning=mentioning, precision=precision, recall=recall, n_answered=n_answered)
    assert_holds_and_says_something(results, "precision", precision)
    assert_holds_and_says_something(results, "recall", recall)


def test_a_rare_type_gets_a_precision_and_no_recall():
    results = run_checks(mentioning=0.03, precision=0.6, recall=0.5, n_answered=0)
    assert_holds_and_says_something(results, "precision", 0.6)
    assert [result["recall"] for result in results] == [None] * RUNS


def test_once_review_has_taken_a_rare_types_mentions_its_precision_holds_or_is_explained():
    for result in run_checks(mentioning=0.03, precision=0.6, recall=0.5, n_answered=100):
        assert result["recall"] is None
        if result["precision"]:
            assert result["precision"]["low"] <= 60 <= result["precision"]["high"]
        else:
            assert "Add more text" in result["withheld"]


def test_the_intervals_allow_for_answers_that_flatter_the_model():
    """Of the answered sentences' finds 85% are right. On new text 65% are, as among the few that are left."""
    rng = random.Random(0)
    n_held = 0
    for seed in range(RUNS):
        population, truth = simulated(rng, mentioning=0.01, precision=0.65, recall=0.9, n_answered=0)
        flattering = [Outcome(found=1, right=int(i < 68), missed=0) for i in range(80)]
        population = replace(population, held_out=flattering, n_fold_finds=80)
        interval = Check.draw(population, n_answers=80, seed=seed).result(truth)["precision"]
        n_held += interval is not None and interval["low"] <= 65 <= interval["high"]
    assert n_held >= 0.8 * RUNS


def test_a_figure_that_rests_on_the_answers_alone_gives_way_to_an_explanation():
    held_out = [Outcome(found=1, right=i % 2, missed=0) for i in range(60)]
    population = Population(finds=dict.fromkeys(range(2000), ()), doubted=(), held_out=held_out, n_fold_finds=60)
    result = Check.draw(population, n_answers=60, seed=0).result({})
    assert (result["precision"], result["recall"]) == (None, None)
    assert result["withheld"].startswith("30 of 60 finds were right")


def test_answered_sentences_are_judged_by_models_that_did_not_see_them(project, gold, monkeypatch):
    """Once every drug is answered, the rest of the text holds only what the rule about hammers gets wrong."""
    project.rule("DRUG", "hammer", "always")
    answers = {text: [e for e in d.entities if e.type == "DRUG"] for text, d in gold.items()}
    for text in filter(answers.get, answers):
        project.answer(text, "DRUG", answers[text])
    project.found("DRUG")
    fitted_on, fit = [], engine.fit_type
    monkeypatch.setattr(engine, "fit_type", lambda *given: fitted_on.append({d.text for d in given[2]}) or fit(*given))
    project.check("DRUG")
    assert len(fitted_on) > 1
    assert all(sum(d.text not in seen for seen in fitted_on) == 1 for d in project.answers())
    finds = [e.text in tiny.NAMES["DRUG"] for d in project.found("DRUG") for e in d.entities]
    for document in project.next("DRUG", project.status()["types"][0]["check"]["size"]):
        project.answer(document, "DRUG", [])
    precision = project.status()["types"][0]["check"]["precision"]
    assert 30 < precision["low"] < 100 * sum(finds) / len(finds) < precision["high"] < 95


def test_a_check_is_asked_first_outlasts_a_restart_and_judges_the_model_that_drew_it(project, opened, review, gold):
    project.rule("DRUG", "hammer", "always")
    project.check("DRUG")
    assert project.status()["types"][0]["check"]["precision"] is None
    again = opened()
    asked = review(again, "DRUG", project.status()["types"][0]["check"]["size"])
    assert {document.extra["why"] for document in asked} == {"check"}
    assert again.next("DRUG")[0].extra["why"] != "check"
    result = again.status()["types"][0]["check"]
    right, wrong = (sum(d.text.split().count(word) for d in asked) for word in ("zinc", "hammer"))
    assert (result["after"], result["right"], result["finds"]) == (0, right, right + wrong)
    assert result["precision"]["estimate"] == pytest.approx(100 * right / (right + wrong), abs=0.1)
    assert result["missed"] == sum(e.type == "DRUG" for d in asked for e in gold[d.text].entities) - right
