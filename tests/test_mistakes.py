import json
import random
from collections import Counter

import pytest

from evertag import Document, Entity
from evertag.evaluation.scoring import score

TEXT = "Mira took folic acid in New York with Ada Byron"


def marked(*mentions, text=TEXT, **more):
    entities = (Entity(text.index(words), text.index(words) + len(words), name) for words, name in mentions)
    return Document(text, tuple(entities), **more)


def told(gold, guess):
    sides = [(m.kind, m.expected, m.found) for m in score([gold], [guess]).mistakes]
    return {(kind, expected and expected.text, found and found.text) for kind, expected, found in sides}


def test_each_kind():
    gold = marked(("Mira", "PER"), ("folic acid", "DRUG"), ("New York", "LOC"), ("Ada Byron", "PER"))
    guess = marked(("took", "DRUG"), ("acid", "DRUG"), ("New York", "PER"), ("Ada Byron", "PER"))
    assert told(gold, guess) == {
        ("missed", "Mira", None),
        ("spurious", None, "took"),
        ("wrong_boundary", "folic acid", "acid"),
        ("wrong_type", "New York", "New York"),
    }
    assert {name: list(vars(row).values()) for name, row in score([gold], [guess]).confusion.items()} == {
        "DRUG": [0, 0, 1, {}, 1],
        "LOC": [0, 0, 0, {"PER": 1}, 0],
        "PER": [1, 1, 0, {}, 0],
    }


def test_a_split_entity_pairs_with_its_longest_piece():
    assert told(marked(("New York", "LOC")), marked(("New", "LOC"), ("York", "LOC"))) == {
        ("wrong_boundary", "New York", "York"),
        ("spurious", None, "New"),
    }


def test_nested_annotations_and_overlapping_predictions_pair_with_their_likes():
    gold = marked(("Ada Byron", "PER"), ("Byron", "LOC"), ("New York", "LOC"), types=("PER", "LOC", "ORG"))
    guess = marked(("with Ada", "PER"), ("Byron", "ORG"), ("New York", "LOC"), ("New York", "ORG"))
    assert told(gold, guess) == {
        ("wrong_boundary", "Ada Byron", "with Ada"),
        ("wrong_type", "Byron", "Byron"),
        ("spurious", None, "New York"),
    }


def test_what_is_not_scored_is_no_mistake_but_explains_a_miss():
    gold = marked(("folic acid", "DRUG"), ("yron", "DRUG"), types=("DRUG",), unknown=((24, 32),))
    guess = marked(("Mira", "PER"), ("folic", "PER"), ("York", "DRUG"), ("Byron", "DRUG"))
    (mistake,) = score([gold], [guess]).mistakes
    assert (mistake.kind, mistake.found, mistake.instead) == ("missed", None, Entity(10, 15, "PER", "folic"))


def test_the_commonest_kind_and_words_come_first():
    gold = [marked(("Mira", "PER")), marked(types=("PER",)), marked(types=("PER",))]
    guess = [marked(), marked(("took", "PER"), ("York", "PER")), marked(("York", "PER"))]
    assert [((m.found or m.expected).text, m.index) for m in score(gold, guess).mistakes] == [
        ("York", 1),
        ("York", 2),
        ("took", 1),
        ("Mira", 0),
    ]


@pytest.mark.parametrize(
    ("side", "expected"),
    [("abcdef " * 30, "abcdef " * 7 + "X " + "abcdef " * 6 + "abcdef"), ("我" * 99, "我" * 50 + "X " + "我" * 49)],
    ids=["spaced", "unspaced"],
)
def test_the_context_is_short_and_cuts_no_word(side, expected):
    (mistake,) = score([marked(("X", "A"), text=f"{side}X {side}", place="a.txt, line 3")], [marked()]).mistakes
    record = json.loads(json.dumps(mistake.to_dict()))
    assert (record["context"], record["place"]) == (expected, "a.txt, line 3")
    assert record["context"][record["expected"]["start"] - record["context_start"]] == "X"
    excerpt = mistake.excerpt(mistake.expected)
    assert excerpt.text == f"… {expected} …" and excerpt.text[excerpt.entities[0].start] == "X"


def test_the_scores_that_a_model_stores_hold_no_text():
    assert "Mira" not in json.dumps(score([marked(("Mira", "PER"))], [marked()]).to_dict())


@pytest.mark.parametrize("seed", range(10))
def test_the_mistakes_add_up_to_the_scores(seed):
    rng, text = random.Random(seed), "ab " * 12

    def scatter(step, **more):
        starts = sorted(rng.randrange(0, 28, step) for _ in range(rng.randint(0, 6)))
        return Document(
            text, tuple(Entity(at, at + rng.choice((1, 2, 2, 5)), rng.choice("ABC")) for at in starts), **more
        )

    gold = [
        scatter(1, types=rng.choice((None, ("A",), ("A", "B"))), unknown=((0, rng.randint(0, 9)),)) for _ in range(150)
    ]
    scores = score(gold, [scatter(3) for _ in gold])
    expected = Counter(mistake.expected.type for mistake in scores.mistakes if mistake.expected)
    found = Counter(mistake.found.type for mistake in scores.mistakes if mistake.found)
    assert scores.micro.correct and len({mistake.kind for mistake in scores.mistakes}) == 4
    for name, own in scores.types.items():
        assert (expected[name], found[name]) == (own.support - own.correct, own.predicted - own.correct)
        row = scores.confusion[name]
        taken = sum(other.taken_for[name] for other in scores.confusion.values())
        assert row.correct + row.missed + row.wrong_boundary + row.taken_for.total() == own.support
        assert row.correct + row.spurious + row.wrong_boundary + taken == own.predicted
