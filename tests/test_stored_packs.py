"""Model formats 2 and 3 and their pack files, as they were first stored."""

import json
from pathlib import Path

import pytest
import tiny

import evertag

STORED = Path(__file__).parent / "stored"
PACKED = {"v2-packs": ["SPORT", "TOOL", "ORDER"], "v3-companion": ["SPORT", "TOOL"]}


@pytest.fixture(params=PACKED)
def folder(request):
    return STORED / request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def check(tagger, texts, state, *, overlaps=(False, True), types=None):
    for nested in overlaps:
        for text, entities in zip(texts, state["answers"][str(nested)], strict=True):
            wanted = [pytest.approx(entity, abs=2e-3) for entity in entities if not types or entity["type"] in types]
            assert [entity.to_dict() for entity in tagger.tag(text, overlaps=nested, types=types)] == wanted


@pytest.mark.parametrize("name", ["model", "export"])
def test_entities_scores_and_history_are_as_recorded(folder, expected, name):
    tagger = evertag.load(folder / name)
    assert tagger.steps == expected["steps"] and list(tagger.types) == expected["states"][-1]["types"]
    check(tagger, expected["texts"], expected["states"][-1])


def test_each_step_can_still_be_undone(folder, expected):
    tagger = evertag.load(folder / "model")
    for state in reversed(expected["states"][:-1]):
        tagger = tagger.undo()
        assert list(tagger.types) == state["types"]
        check(tagger, expected["texts"], state)


def test_the_pack_file_is_added_to_its_checkpoint(folder, expected):
    tagger = evertag.load(STORED / "v1-adopted" / "model").add(folder / "types.pack", companion=folder / "companion")
    check(tagger, expected["texts"], expected["states"][-1], overlaps=[True], types=PACKED[folder.name])


def test_its_packs_can_be_taught_more(folder, tmp_path):
    evertag.load(folder / "model").learn(tiny.corpus(["SPORT", "TOOL"], seed=5)).save(tmp_path / "model")
    assert evertag.load(tmp_path / "model").evaluate(tiny.corpus(["TOOL"], seed=9)).macro_f1 > 90
