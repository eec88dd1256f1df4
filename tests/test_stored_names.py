"""Clean names, and the rules that earlier states borrow, as they were first stored."""

from pathlib import Path

import evertag

STORED = Path(__file__).parent / "stored"
TEXT = "big blue, acme, norn, firm: 12"
LATEST = [("big blue", "I.B.M."), ("acme", None), ("norn", None), ("12", None)]


def named(tagger):
    return [(entity.text, entity.name) for entity in tagger.tag(TEXT, types="FIRM")]


def test_the_model_has_its_names_now_and_after_undo():
    tagger = evertag.load(STORED / "v3-names" / "model")
    assert named(tagger) == LATEST
    assert named(tagger.undo()) == [("big blue", "IBM"), ("acme", None)]


def test_the_pack_file_has_its_names():
    assert named(evertag.load(STORED / "v1-adopted" / "model").add(STORED / "v3-names" / "types.pack")) == LATEST
