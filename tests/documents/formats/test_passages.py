import random
from itertools import pairwise

from evertag.documents.passages import (
    JoinedText,
    Passage,
    Place,
    Record,
    Replacement,
    distribute,
    merge_replacements,
    replace_spans,
)


def test_a_place_reads_from_the_file_inwards():
    place = Place("inbox.mbox").within("message 3").within("attachment 1 (a.pdf)")._replace(page=2)
    assert str(place) == "inbox.mbox, message 3, attachment 1 (a.pdf), page 2"


def test_a_name_that_runs_on_to_the_next_page_is_split_between_its_passages():
    first = Passage("Signed by Anna", Place("a.pdf", page=1), main=True)
    second = Passage("Bergman.", Place("a.pdf", page=2), main=True, joint="\n")
    joined = Record(Place("a.pdf"), [first, Passage("aside", Place("a.pdf")), second]).join()

    assert joined.text == "Signed by Anna\nBergman."
    assert list(joined.split(10, 22)) == [(first, 10, 14), (second, 0, 7)]
    assert [joined.passage_at(offset).place.page for offset in (0, 13, 15)] == [1, 1, 2]
    assert JoinedText([]).text == ""


def test_replacing_in_pieces_gives_the_same_text_as_replacing_in_the_whole():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices("abc ", k=20))
        pieces = [text[start:end] for start, end in pairwise([0, *sorted(rng.choices(range(21), k=5)), 20])]
        edges = sorted(rng.sample(range(21), 6))
        replacements = [Replacement(*edges[i : i + 2], f"[{i}]") for i in (0, 2, 4)]
        shares = distribute(replacements, list(map(len, pieces)))
        edited = "".join(replace_spans(piece, shares.get(i, ())) for i, piece in enumerate(pieces))
        assert edited == replace_spans(text, replacements)


def test_overlapping_replacements_become_one_with_one_marker():
    asked = [Replacement(2, 6, "[PER]"), Replacement(0, 4, ""), Replacement(6, 8, "[LOC]")]
    assert merge_replacements(asked) == [Replacement(0, 6, "[PER]"), Replacement(6, 8, "[LOC]")]
