"""A step in words, and the card that is made of them."""

import re

from evertag.storage import card
from evertag.storage.history import describe_step


def test_a_pack_step_needs_nothing_that_belongs_to_fine_tuning():
    step = {
        "action": "learn",
        "date": "2025-01-01",
        "types": ["DRUG"],
        "examples": {"DRUG": 3},
        "sentences": 5,
        "unlabelled": 0,
        "fingerprint": "abc",
        "method": "packs",
        "settings": {"precision": None, "cache_mb": 512.0, "seed": 0, "companion": "none"},
        "versions": {"evertag": "1"},
    }
    facts = describe_step(step)
    assert (facts["Method"], facts["Settings"]) == ("packs", "cache_mb 512, seed 0, companion none")
    assert describe_step(step | {"loss": {}, "method_settings": {}, "made_up_phrases": 0}) == facts


def test_the_cards_recipe_keeps_combining_marks_in_their_words():
    lines = re.findall(r"^(?:import |text = ).*", card._PIPELINE, re.MULTILINE)
    exec("\n".join(lines).replace("Some text.", "दिल्ली, ที่นี่."), names := {})
    assert names["text"] == " दिल्ली , ที่นี่ ."
