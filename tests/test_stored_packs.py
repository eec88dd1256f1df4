"""Model format 2 and pack files, as they were first stored."""

import json
from pathlib import Path

import pytest
import tiny

import evertag

STORED = Path(__file__).parent / "stored" / "v2-packs"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def check(tagger, state, *, overlaps=(False, True), types=None):
    for nested in overlaps:
        for text, entities in zip(EXPECTED["texts"], state["answers"][str(nested)], strict=True):
            wanted = [pytest.approx(entity, abs=2e-3) for entity in entities if not types or entity["type"] in types]
            assert [entity.to_dict() for entity in tagger.tag(text, overlaps=nested, types=types)] == wanted


@pytest.mark.parametrize("name", ["model", "export"])
def test_entities_scores_and_history_are_as_recorded(name):
    tagger = evertag.load(STORED / name)
    assert tagger.steps == EXPECTED["steps"] and list(tagger.types) == EXPECTED["states"][-1]["types"]
    check(tagger, EXPECTED["states"][-1])


def test_each_step_can_still_be_undone():
    tagger = evertag.load(STORED / "model")
    for state in reversed(EXPECTED["states"][:-1]):
        tagger = tagger.undo()
        assert list(tagger.types) == state["types"]
        check(tagger, state)


def test_the_pack_file_is_added_to_its_checkpoint():
    tagger = evertag.load(STORED.parent / "v1-adopted" / "model").add(STORED / "types.pack")
    check(tagger, EXPECTED["states"][-1], overlaps=[True], types=["SPORT", "TOOL", "ORDER"])


def test_its_packs_can_be_taught_more(tmp_path):
    evertag.load(STORED / "model").learn(tiny.corpus(["SPORT", "TOOL"], seed=5)).save(tmp_path / "model")
    assert evertag.load(tmp_path / "model").evaluate(tiny.corpus(["TOOL"], seed=9)).macro_f1 > 90
