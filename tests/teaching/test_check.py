"""The check's sample, and whether its intervals hold the truth."""

import random

import pytest

from evertag.teaching.check import Check

RUNS = 100


def simulated(rng, *, mentioning, precision, recall):
    """Finds and true mentions for 2,000 sentences. Those of one sentence are right or wrong together."""
    finds, truth, doubted = {}, {}, set()
    for number in range(2000):
        marks = tuple((i, i + 1) for i in range(rng.choice((1, 1, 1, 2, 5))))
        real = rng.random() < mentioning
        found = rng.random() < (recall if real else mentioning * recall * (1 / precision - 1) / (1 - mentioning))
        finds[number], truth[number] = marks * found, marks * real
        if rng.random() < (0.6 if real else 0.05):
            doubted.add(number)
    return finds, truth, doubted


@pytest.mark.parametrize(
    ("mentioning", "precision", "recall"), [(0.03, 0.6, 0.5), (0.2, 0.95, 0.9), (0.3, 0.5, 0.4), (0.5, 0.8, 0.7)]
)
def test_the_intervals_hold_the_truth_and_say_something(mentioning, precision, recall):
    finds, truth, doubted = simulated(random.Random(0), mentioning=mentioning, precision=precision, recall=recall)
    right = sum(len(set(finds[n]) & set(truth[n])) for n in finds)
    results = [Check.draw(finds, doubted, 0, seed).result(truth) for seed in range(RUNS)]
    for name, whole in (("precision", finds), ("recall", truth)):
        intervals, true = [result[name] for result in results], 100 * right / sum(map(len, whole.values()))
        if name == "recall" and mentioning < 0.1:
            assert intervals == [None] * RUNS
            continue
        assert sum(one["low"] <= true <= one["high"] for one in intervals) >= 0.85 * RUNS
        assert sum(one["high"] - one["low"] for one in intervals) / RUNS < 45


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
