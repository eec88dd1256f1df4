"""Thresholds and scores from `--unlabelled` text, or from a project's own."""

from dataclasses import replace

import pytest
import tiny
from shell import run, write

import evertag


def noisy(seed, n=150):
    """Two names are always marked, and the others only now and then."""
    documents = tiny.corpus(["SPORT"], n=n, seed=seed)
    return [
        replace(d, entities=tuple(e for e in d.entities if e.text in ("tennis", "judo") or i % 3 == 0))
        for i, d in enumerate(documents)
    ]


def mostly_unmarked(seed):
    """Text in which the names that are seldom SPORT far outnumber those that always are."""
    documents = noisy(seed, n=900)
    doubtful = [d for d in documents if "tennis" not in d.text and "judo" not in d.text]
    return [replace(d, entities=()) for d in doubtful] + [d for d in documents if d not in doubtful][:25]


@pytest.fixture(scope="module")
def start(foreign_model):
    return evertag.load(foreign_model)


def test_plain_text_sets_the_threshold_and_a_correction_keeps_it(start, tmp_path):
    usual = start.learn(noisy(0))
    start.learn(noisy(0), unlabelled=mostly_unmarked(1)).save(tmp_path / "model")
    tuned = evertag.load(tmp_path / "model")
    corrected = tuned.learn(noisy(5, n=1))
    test = mostly_unmarked(2)
    assert min(tuned.evaluate(test).macro_f1, corrected.evaluate(test).macro_f1) > usual.evaluate(test).macro_f1 + 5


def test_tune_works_on_the_shifted_scores(start):
    tuned = start.learn(noisy(0), unlabelled=mostly_unmarked(1)).tune(noisy(3), precision={"SPORT": 70})
    threshold = tuned.info()["packs"]["SPORT"]["threshold"]
    scores = [e.score for document in tuned.tag_documents(noisy(3), types=["SPORT"]) for e in document.entities]
    assert threshold <= min(scores) < threshold + 0.05


def test_the_report_says_what_its_figures_hold_for(foreign_model, tmp_path):
    learn = ["learn", write(tmp_path / "sport.jsonl", noisy(0)), "--from", foreign_model]
    (tmp_path / "plain.txt").write_text("".join(document.text + "\n" for document in mostly_unmarked(1)))
    assert "Where they are rarer, precision is lower" in run(*learn, "--out", tmp_path / "alone").out
    told = run(*learn, "--out", tmp_path / "model", "--unlabelled", tmp_path / "plain.txt").out
    assert "Expected on your plain text" in told and "Where they are rarer" not in told


def test_no_more_plain_text_is_read_than_the_thresholds_need(start):
    taught = start.learn(tiny.corpus(["SPORT"], n=40), unlabelled=tiny.corpus(["SPORT"], n=3000, seed=1))
    step = taught.steps[-1]
    assert step["fitted_on"] == 40 and step["report"]["plain_text"]["sentences"] == 500
    assert step["report"]["plain_text"]["types"]["SPORT"]["precision"] > 90


def test_a_projects_text_sets_the_threshold_of_a_step_and_not_that_of_review(start, foreign_model, tmp_path):
    with evertag.Project(tmp_path / "p.evertag", foreign_model) as project:
        project.add_texts(mostly_unmarked(1))
        project.add_answers(noisy(0))
        tagger = project.learn()
        taggers = [project.tagger(), tagger, start.learn(noisy(0))]
    in_review, of_step, usual = (one.info()["packs"]["SPORT"]["threshold"] for one in taggers)
    assert in_review == usual < of_step
    assert tagger.evaluate(mostly_unmarked(2)).macro_f1 > start.learn(noisy(0)).evaluate(mostly_unmarked(2)).macro_f1
