import pytest

from evertag import Document, Entity
from evertag.data.sentences import into_sentences
from evertag.data.words import MAX_SENTENCE_WORDS, split_sentences, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(Oslo)", ["(", "Oslo", ")"]),
        ("Li's U.S. trip cost 1,000.5.", ["Li", "'s", "U.S.", "trip", "cost", "1,000.5", "."]),
        ("O'Neil, Oslo-based", ["O", "'", "Neil", ",", "Oslo", "-", "based"]),
        ("👩‍👩‍👧!", ["👩‍👩‍👧", "!"]),
        ("フォックスはIT企業", ["フォックス", "は", "IT", "企", "業"]),
        ("\ufeffa\u200bb\x00", ["a", "b"]),
    ],
)
def test_words(text, words):
    assert [text[start:end] for start, end in split_words(text)] == words


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. Smith left.", "He ran!", '"Why?" she said.'],
        ['He said "go."', "Then he left."],
        ["A line that\nwraps in New\nYork."],
        ["北京很大。", "上海也是。"],
    ],
)
def test_sentences(sentences):
    assert [sentence.text for sentence in into_sentences([Document(" ".join(sentences))])] == sentences


def test_no_sentence_ends_inside_an_entity():
    text = "We met. Yahoo! News ran it."
    first, second = into_sentences([Document(text, (Entity(8, 19, "ORG"),), unknown=((3, 6),))])
    assert (first.unknown, second.text, second.entities) == (((3, 6),), text[8:], (Entity(0, 11, "ORG"),))


def test_endless_text_is_cut():
    document = Document("SO " * 5000)
    ranges = list(split_sentences(document, split_words(document.text)))
    assert ranges[-1][1] == 5000 and max(stop - first for first, stop in ranges) == MAX_SENTENCE_WORDS
