import json
import random
import subprocess
import sys
from dataclasses import replace
from statistics import fmean

import pytest

from evertag import Document, Entity, EvertagError
from evertag.cli.commands.tune import show_tuning, targets
from evertag.evaluation.scoring import Score, score
from evertag.evaluation.thresholds import choose_thresholds


def corpus(right, wrong, n_unfound=0):
    """One word a document: the annotations, and candidates with these scores."""
    yes, no = Document("x", (Entity(0, 1, "A"),)), Document("x")
    gold = [yes] * len(right) + [no] * len(wrong) + [yes] * n_unfound
    return gold, [Document("x", (Entity(0, 1, "A", score=s),)) for s in (*right, *wrong)] + [no] * n_unfound


def at(threshold, documents):
    return [
        replace(d, entities=tuple(e for e in d.entities if e.score is None or e.score >= threshold)) for d in documents
    ]


def tune(gold, candidates, **wanted):
    return choose_thresholds(gold, current=at(0.5, candidates), candidates=candidates, types=["A", "B"], **wanted)


LADDER = corpus([0.9] * 4 + [0.7] * 2 + [0.3] * 2 + [0.1], [0.6] + [0.2] * 8, n_unfound=1)


def test_the_best_f1_is_in_the_middle_of_its_gap():
    tuning = tune(*LADDER)
    choice = tuning.types["A"]
    assert (tuning.thresholds, tuning.unannotated) == ({"A": 0.25}, ("B",))
    assert (choice.status, choice.before, choice.after) == ("tuned", Score(6, 7, 10), Score(8, 9, 10))
    assert json.loads(json.dumps(tuning.to_dict())) == tuning.to_dict()


def test_a_threshold_that_is_already_the_best_stays():
    tuning = tune(*corpus([0.9] * 10, [0.1]))
    assert (tuning.thresholds, tuning.types["A"].status) == ({}, "unchanged")


@pytest.mark.parametrize(
    ("wanted", "status", "after"),
    [
        ({"recall": {"A": 35}}, "tuned", Score(8, 9, 10)),
        ({"recall": {"A": 75}}, "uncertain", Score(9, 18, 10)),
        ({"recall": {"A": 95}}, "out_of_reach", Score(9, 18, 10)),
        ({"precision": {"A": 40}}, "tuned", Score(8, 9, 10)),
        ({"precision": {"A": 100}}, "uncertain", Score(6, 6, 10)),
    ],
)
def test_targets(wanted, status, after):
    choice = tune(*LADDER, **wanted).types["A"]
    assert (choice.status, choice.after) == (status, after)
    assert score(LADDER[0], at(choice.threshold, LADDER[1])).types["A"] == after


def test_a_lucky_first_entity_does_not_bring_a_precision_within_reach():
    choice = tune(*corpus([0.99] + [0.8] * 9, [0.9] * 5 + [0.1]), precision={"A": 95}).types["A"]
    assert (choice.status, choice.after) == ("out_of_reach", Score(10, 15, 10))


def test_too_little_data_or_nothing_right_changes_nothing():
    few = tune(*corpus([0.3] * 9, []), recall={"A": 90})
    none = tune(*corpus([], [0.3], n_unfound=10), recall={"A": 90})
    assert few.thresholds == none.thresholds == {}
    assert (few.types["A"].status, none.types["A"].status) == ("too_little_data", "out_of_reach")


def test_an_entity_with_no_score_passes_any_threshold():
    assert tune(*corpus([None] * 10, [0.9] * 3)).types["A"].after == Score(10, 10, 10)


def test_the_tuned_models_own_scores_have_the_last_word():
    assert tune(*LADDER, recall={"A": 80}).measured({"A": Score(7, 8, 10)}).types["A"].status == "out_of_reach"


def test_the_interval_is_wilsons_on_half_the_sample():
    """Tables give 37.55 to 96.38 for 4 of 5."""
    assert tune(*LADDER, recall={"A": 35}).types["A"].interval == pytest.approx((37.55, 96.38), abs=0.02)


@pytest.mark.parametrize("target", [50, 80])
def test_other_text_nearly_always_has_the_recall_that_was_asked_for(target):
    """Scores are uniform. A threshold that just reaches the target here would miss it there half of the time."""
    rng = random.Random(target)
    recalls = []
    for _ in range(100):
        threshold = tune(*corpus([round(rng.random(), 4) for _ in range(60)], []), recall={"A": target}).thresholds["A"]
        recalls.append(100 * fmean(rng.random() >= threshold for _ in range(60)))
    assert sum(recall >= target for recall in recalls) >= 95
    assert fmean(recalls) < target + 20


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"recall": {"C": 90}}, "--recall C=90: the model has no such type. Choose one of: A, B"),
        ({"precision": {"B": 90}}, "not annotated for B"),
        ({"recall": {"A": 0.9}}, "Write 90 for 90%"),
        ({"recall": {"A": 101}}, "up to 100"),
        ({"recall": {"A": float("nan")}}, "a percentage"),
        ({"recall": {"A": 90}, "precision": {"A": 90}}, "Give one target"),
        ({"types": ["X"]}, "annotated for A, and the model's types are X"),
    ],
)
def test_a_bad_target_is_refused_before_tagging(wanted, message):
    never = (pytest.fail("tagged") for _ in "x")
    with pytest.raises(EvertagError, match=message):
        choose_thresholds(LADDER[0], current=never, candidates=never, **{"types": ["A", "B"], **wanted})


def test_targets_on_the_command_line():
    assert targets(["A=90", "B = 72.5%"], "--recall") == {"A": 90, "B": 72.5}
    with pytest.raises(EvertagError, match="--recall A=high: that is not a number"):
        targets(["A=high"], "--recall")


@pytest.mark.parametrize(
    ("data", "wanted", "said"),
    [
        (LADDER, {}, "A 0.25 85.7 → 88.9 60.0 → 80.0 70.6 → 84.2 10 A: With only 10 examples, this is rough."),
        (LADDER, {"recall": {"A": 35}}, "A recall of 35 is reached. On as much other text, expect 38 to 96."),
        (LADDER, {"recall": {"A": 75}}, "A recall of 75 is reached here, but is not certain. On as much other text"),
        (LADDER, {"recall": {"A": 95}}, "A recall of 95 is out of reach. The nearest is 90.0."),
        (corpus([0.9], []), {}, "the data has 1 example, which is too little."),
        (LADDER, {}, "not annotated for them: B."),
    ],
)
def test_what_the_user_is_told(capsys, data, wanted, said):
    show_tuning(tune(*data, **wanted).to_dict())
    assert said in " ".join(capsys.readouterr().out.split())


def test_mistakes_and_thresholds_need_no_pytorch():
    code = "import sys, evertag.evaluation.mistakes, evertag.evaluation.thresholds; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
