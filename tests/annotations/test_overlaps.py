import json
import random

import pytest

from evertag.annotations.checks import add_nesting, check, read_checked
from evertag.annotations.writers import conll_pieces, to_json, to_label_studio, to_records
from evertag.errors import EvertagWarning
from evertag.text.documents import Document, Entity
from evertag.text.overlaps import flatten, longest

BANK = {"text": "Oslo Bank", "label": [[0, 4, "LOC"], [0, 9, "ORG"], [5, 9, "ORG"], [0, 4, "CITY"]]}
WHOLE = [("Oslo Bank", "ORG"), ("Oslo", "LOC"), ("Oslo", "CITY")]


def test_only_entities_of_one_type_compete(load):
    result = load((BANK,), nested=True)
    assert (result.found, result.documents[0].types) == (WHOLE, ("CITY", "LOC", "ORG"))
    [said] = result.said.splitlines()
    assert "ORG 'Bank' (5-9) overlaps ORG 'Oslo Bank'" in said
    assert not check(result.documents).errors


def test_flatten_gives_what_read_gives_with_one_warning(load):
    documents = load((BANK,) * 5, nested=True).documents
    with pytest.warns(EvertagWarning, match="LOC 'Oslo' .*.9 more") as caught:
        flat = flatten(documents)
    assert len(caught) == 1
    assert [d.entities for d in flat] == [d.entities for d in load((BANK,) * 5).documents]


def test_check_says_what_flattening_would_lose(write):
    documents, _, report = read_checked(write((BANK,)), nested=True)
    assert report.types["LOC"].entities == 1
    assert sum("Packs learn both" in finding.message for finding in add_nesting(report, documents).findings) == 2


def test_jsonl_and_label_studio_keep_nested_entities(load):
    documents = load((BANK,), nested=True).documents
    assert load("\n".join(map(to_json, to_records(documents))), nested=True).found == WHOLE
    task = to_label_studio(documents[0])
    assert len({result["id"] for result in task["predictions"][0]["result"]}) == 3
    assert load(json.dumps([{"data": task["data"], "annotations": task["predictions"]}]), nested=True).found == WHOLE


def test_conll_keeps_the_longest_and_says_so_once():
    document = Document("Oslo Bank", (Entity(0, 4, "LOC"), Entity(0, 9, "ORG")))
    with pytest.warns(EvertagWarning, match="the longest span wins. .299 more") as caught:
        assert set(conll_pieces([document] * 300)) == {"Oslo\tB-ORG\nBank\tI-ORG\n\n"}
    assert len(caught) == 1


def test_two_types_in_one_word_are_one_grouped_finding(load):
    result = load(({"text": "the 3x400m relay", "label": [[4, 5, "COUNT"], [6, 10, "LENGTH"]]},) * 263)
    [said] = [line for line in result.said.splitlines() if "share the word '3x400m'" in line]
    assert "262 more" in said
    with pytest.warns(EvertagWarning, match="262 more") as caught:
        list(conll_pieces(result.documents))
    assert len(caught) == 1


def test_longest_agrees_with_comparing_every_pair():
    rng = random.Random(0)
    for _ in range(300):
        spans = [Entity(start := rng.randrange(20), start + rng.randint(1, 6), str(i)) for i in range(8)]
        kept = []
        for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
            if all(span.end <= other.start or other.end <= span.start for other in kept):
                kept.append(span)
        assert longest(spans)[0] == sorted(kept, key=lambda span: span.start)
