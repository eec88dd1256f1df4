import json
from dataclasses import replace

import pytest
import tiny
from shell import run, write

import evertag


def noisy(seed):
    """Some names are marked only half of the time, so recall can be traded for precision."""
    data = tiny.corpus(["SPORT"], n=150, seed=seed)
    sure = ("tennis", "judo")
    return [
        replace(d, entities=tuple(e for e in d.entities if e.text in sure or i % 3 == 0)) for i, d in enumerate(data)
    ]


@pytest.fixture(scope="module")
def unsure(foreign_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unsure") / "model"
    evertag.load(foreign_model).learn(noisy(0), method="packs").save(folder)
    return folder


def test_thresholds_are_stored_and_can_be_undone(unsure, tmp_path):
    dev, scores = write(tmp_path / "dev.jsonl", noisy(1)), {}
    for goal in ("recall", "precision"):
        result = run("tune", unsure, dev, "--out", tmp_path / goal, f"--{goal}", "SPORT=85")
        assert result.code == 0 and f"A {goal} of 85 is reached." in result.out
        scores[goal] = json.loads(run("evaluate", tmp_path / goal, dev, "--json").out)["types"]["SPORT"]
        assert scores[goal][goal] > 93
    assert scores["precision"]["recall"] < 85 and scores["recall"]["precision"] < 85
    assert "Thresholds" in run("info", tmp_path / "recall").out
    assert evertag.load(tmp_path / "recall").undo().version == evertag.load(unsure).version


def test_a_type_of_the_checkpoint_is_tuned_without_a_scorer(foreign_model):
    start, data = evertag.load(foreign_model), tiny.corpus(["CITY"], seed=2)
    tuned = start.tune(data, recall={"CITY": 50})
    assert 55 < tuned.evaluate(data).types["CITY"].recall < 70 < start.evaluate(data).types["CITY"].recall
    with pytest.raises(evertag.EvertagError, match="--recall TOWN=50: the model has no such type"):
        start.tune(data, recall={"TOWN": 50})
