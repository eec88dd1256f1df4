"""The bundled demo corpus is well formed, and its test names are new."""

import json
from pathlib import Path

DEMO = Path(__file__).resolve().parents[1] / "src" / "evertag" / "demo"


def read(split):
    return [json.loads(line) for line in (DEMO / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()]


def forms(name):
    """The name and its possible singulars. Searched for as substrings, these cover regular plurals too."""
    name = name.casefold()
    found = {name, name.removesuffix("s"), name.removesuffix("es")}
    if name.endswith("ies"):
        found.add(name[:-3] + "y")
    if name.endswith("y"):
        found.add(name[:-1] + "ies")
    return found


def test_sizes_and_types():
    for split, size in (("train", 240), ("test", 70)):
        records = read(split)
        assert len(records) == size
        assert {entity["type"] for record in records for entity in record["entities"]} == {"FOOD", "SPORT"}


def test_offsets_match_the_text():
    for record in read("train") + read("test"):
        text, previous_end = record["text"], 0
        for entity in record["entities"]:
            assert previous_end <= entity["start"] < entity["end"] <= len(text), text
            assert text[entity["start"] : entity["end"]] == entity["text"], text
            previous_end = entity["end"]


def test_no_sentence_is_repeated():
    texts = [record["text"].casefold() for record in read("train") + read("test")]
    assert len(set(texts)) == len(texts)


def test_test_names_are_unseen_in_training():
    training = "\n".join(record["text"] for record in read("train")).casefold()
    names = {entity["text"] for record in read("test") for entity in record["entities"]}
    assert sorted(name for name in names if any(form in training for form in forms(name))) == []
