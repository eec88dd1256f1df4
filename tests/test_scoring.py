import random

import pytest
from seqeval import metrics

from evertag import Document, Entity
from evertag.evaluation.agreement import TypeAgreement, compare
from evertag.evaluation.scoring import Score, score
from evertag.text.documents import join_words
from evertag.text.tags import tags_to_spans


def document(tags, **more):
    text, at = join_words(["w"] * len(tags))
    return Document(text, tuple(Entity(at[a][0], at[b - 1][1], t) for a, b, t in tags_to_spans(tags)), words=at, **more)


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_seqeval(seed):
    rng, tags = random.Random(seed), ["O", "O", "B-A", "I-A", "B-B", "I-B", "B-C", "I-C"]
    gold = [rng.choices(tags, k=rng.randint(1, 9)) for _ in range(40)]
    guess = [[tag if rng.random() < 0.7 else rng.choice(tags) for tag in row] for row in gold]
    ours = score([document(row) for row in gold], [document(row) for row in guess])
    assert ours.micro_f1 == pytest.approx(100 * metrics.f1_score(gold, guess))
    assert ours.macro_f1 == pytest.approx(100 * metrics.f1_score(gold, guess, average="macro"))
    theirs = metrics.classification_report(gold, guess, output_dict=True)
    for name, own in ours.types.items():
        assert (own.precision / 100, own.recall / 100, own.f1 / 100, own.support) == pytest.approx(
            tuple(theirs[name].values())
        )


def test_only_what_a_document_is_annotated_for_is_judged():
    gold = [document(["B-A", "O", "O", "O"], types=("A",), unknown=((6, 7),)), document(["O"], types=("B",))]
    guess = [document(["B-A", "B-B", "B-A", "B-A"]), document(["B-B"])]
    assert score(gold, guess).types == {"A": Score(1, 2, 1), "B": Score(0, 1, 0)}


def test_annotations_are_widened_to_words():
    assert score([Document("take zinc", (Entity(6, 9, "A"),))], [Document("", (Entity(5, 9, "A"),))]).micro_f1 == 100


def test_calibration_error():
    guess = Document("", (Entity(0, 1, "A", score=0.9), Entity(2, 3, "A", score=0.9), Entity(4, 5, "A", score=0.3)))
    calibration = score([document(["B-A", "O", "O"])], [guess]).to_dict()["calibration"]
    assert calibration["error"] == pytest.approx((2 * 0.4 + 0.3) / 3, abs=1e-3)


def test_each_fate_of_an_old_entity():
    old = document(["B-L", "B-L", "O", "B-L", "B-L", "B-L", "B-L", "O", "B-P"])
    new = document(["B-L", "B-L", "I-L", "O", "B-P", "B-AIR", "B-AIR", "B-L", "B-P"])
    gold = document(["O", "O", "O", "O", "O", "B-AIR", "O", "O", "O"])
    agreement = compare([(gold, old, new)], ["L", "P", "M"], ["AIR"])
    assert agreement.types["L"] == TypeAgreement(kept=2, resized=1, lost=1, retyped=2, taken_over=1, found=1)
    assert agreement.drop == 60  # 3 of 5; P and M are too rare to count
    assert agreement.new_entities == {"AIR": 2} and agreement.changed == [(old, new)]
    assert agreement.to_dict()["types"]["P"]["drop"] is None
