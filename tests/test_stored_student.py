"""A student and a checked int8 export, as they were first stored."""

import json
from pathlib import Path

import pytest
import tiny

import evertag

STORED = Path(__file__).parent / "stored" / "v2-student"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", ["model", "export-int8"])
def test_entities_scores_and_history_are_as_recorded(name):
    tagger = evertag.load(STORED / name)
    assert tagger.steps == EXPECTED["steps"] and any(EXPECTED["answers"][name])
    for text, entities in zip(EXPECTED["texts"], EXPECTED["answers"][name], strict=True):
        assert [entity.to_dict() for entity in tagger.tag(text)] == [pytest.approx(one, abs=1e-2) for one in entities]


def test_it_can_be_taught_more():
    taught = evertag.load(STORED / "model").learn(tiny.corpus(["FOOD"], seed=5))
    assert taught.evaluate(tiny.corpus(["FOOD"], seed=9)).macro_f1 > 90
