import random

import pytest
from shell import run

import evertag
from evertag import Document, Entity
from evertag.redaction.redactor import Redactor


def found(text, *mentions):
    """A document in which the first occurrence of each mention was found."""
    return Document(text, tuple(Entity(at := text.index(part), at + len(part), name) for part, name in mentions))


@pytest.mark.parametrize(
    ("text", "mention", "expected"),
    [
        ("Berg, Berg's, BERG, Berg_notes, Bergen", "Berg", "[X], [X]'s, [X], [X]_notes, Bergen"),
        ("Anna Berg; anna\n berg; Anna", "Anna Berg", "[X]; [X]; Anna"),
        ("Will will", "Will", "[X] will"),
        ("zinc Zinc", "zinc", "[X] [X]"),
        ("Zoë Zoe\u0308 Zoe", "Zoë", "[X] [X] Zoe"),
        ("北京到北京市", "北京", "[X]到[X]市"),
        ("a.b (a.b) axb", "a.b", "[X] ([X]) axb"),
        ("a - b - c", "-", "a [X] b - c"),
    ],
)
def test_repeats(text, mention, expected):
    assert Redactor().redact(found(text, (mention, "X"))) == expected


def test_overlapping_claims_become_one_of_the_longest_ones_type():
    document = found(
        "at New York Times Square now", ("New York", "LOC"), ("New York Times", "ORG"), ("Times Square", "LOC")
    )
    assert Redactor().redact(document) == "at [ORG] now"


def test_numbers_hold_from_one_document_to_the_next():
    redactor = Redactor(numbered=True)
    assert redactor.redact(found("Ann, Bo, ANN, Oslo", ("Ann", "PER"), ("Bo", "PER"), ("Oslo", "LOC"))) == (
        "[PER_1], [PER_2], [PER_1], [LOC_1]"
    )
    assert redactor.redact(found("Cy and Bo", ("Cy", "PER"), ("Bo", "PER"))) == "[PER_3] and [PER_2]"


def test_exactly_the_words_of_found_strings_go():
    rng = random.Random(0)
    for _ in range(300):
        words = rng.choices("ABC", k=12)
        ranges = [(first := rng.randrange(10), first + rng.randint(1, 3)) for _ in range(2)]
        document = Document(" ".join(words), tuple(Entity(2 * a, 2 * b - 1, "X") for a, b in sorted(ranges)))
        gone = {i + k for a, b in ranges for i in range(12) if words[i : i + b - a] == words[a:b] for k in range(b - a)}
        left = Redactor().redact(document).replace("[X]", "").split()
        assert left == [word for i, word in enumerate(words) if i not in gone]


def test_the_command_and_its_twin_on_a_model(first_model):
    text, tagger = "we liked Mira in Oslo with MIRA and Kenji", evertag.load(first_model)
    assert tagger.redact(text, types=["CITY"]) == "we liked Mira in [CITY] with MIRA and Kenji"
    numbered = "we liked [PERSON_1] in [CITY_1] with [PERSON_1] and [PERSON_2]"
    assert tagger.redact(text, numbered=True) == numbered
    assert run("redact", first_model, "--text", text, "--numbered").out == numbered + "\n"
    for types in ("DRUG", ","):
        refused = run("redact", first_model, "--text", text, "--types", types)
        assert (refused.code, refused.out) == (2, "")
