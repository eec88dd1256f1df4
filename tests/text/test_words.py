import random
from itertools import pairwise

import pytest
import regex

from evertag import Document, Entity, EvertagWarning
from evertag.annotations.writers import conll_pieces
from evertag.text import spacing
from evertag.text.cleaning import clean
from evertag.text.sentences import into_sentences, warn_of_parted_entities
from evertag.text.words import MAX_SENTENCE_CHARACTERS, MAX_SENTENCE_WORDS, find_links, split_sentences, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(Oslo)", ["(", "Oslo", ")"]),
        ("Li's U.S. trip cost 1,000.5.", ["Li", "'s", "U.S.", "trip", "cost", "1,000.5", "."]),
        ("O'Neil, Oslo-based", ["O", "'", "Neil", ",", "Oslo", "-", "based"]),
        ("👩‍👩‍👧!", ["👩‍👩‍👧", "!"]),
        ("フォックスはIT企業", ["フォックス", "は", "IT", "企", "業"]),
        ("🇳🇴🇸🇪🇩 👍🏽 #️⃣", ["🇳🇴", "🇸🇪", "🇩", "👍🏽", "#️⃣"]),
        ("Mail Anna.Berg@Vestmark.example.", ["Mail", "Anna.Berg@Vestmark.example", "."]),
        ("<john.o-neill.jr+shop@mail.my-firm.example>", ["<", "john.o-neill.jr+shop@mail.my-firm.example", ">"]),
        ("'o'hara@bücher.example', @anna", ["'", "o'hara@bücher.example", "'", ",", "@", "anna"]),
        ("请写信给li@firm.example吧", ["请", "写", "信", "给", "li@firm.example", "吧"]),
        ("(https://a.example/Oslo_(city)?q=1,5#top).", ["(", "https://a.example/Oslo_(city)?q=1,5#top", ")", "."]),
        ("WWW.Bosch.example/Vienna, 3@5", ["WWW.Bosch.example/Vienna", ",", "3", "@", "5"]),
        ("\ufeffa\u200bb\x00", ["a\u200bb"]),
        ("amoxi-\ncillin¹ &amp; Oslo-\nbased", ["amoxi-\ncillin", "¹", "&amp;", "Oslo", "-", "based"]),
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
        ["Lotus Foods Pvt. Ltd moved to Sault Ste. Marie.", "The Univ. Hospital did not."],
        ["Acme Mfg. Company and Assoc. Press cite Biochem. Biophys. Res. Commun. today.", "Ada left."],
        ["Der 1. FC Köln spielt in der Avda. Diagonal und der ul. Długa heute.", "Er verliert."],
        ["Yahoo! News ran it!", "Ada read it in Oslo.", "Then she left."],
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


def test_a_sentence_of_long_words_is_cut_too():
    lengths = [len(sentence.text) for sentence in into_sentences([Document(("X" * 99 + " ") * 1000)])]
    assert MAX_SENTENCE_CHARACTERS / 2 < max(lengths) <= MAX_SENTENCE_CHARACTERS


@pytest.mark.parametrize("piece", ["Ada lives in Oslo. ", "Ada Berg\n"])
def test_doubtful_ends_are_taken_in_a_long_passage_and_in_conll(piece):
    document = Document(piece * 200)
    sentences = [sentence.text for sentence in into_sentences([document])]
    assert 3 < len(sentences) < 20 and all(sentence.startswith("Ada") for sentence in sentences)
    assert "".join(conll_pieces([document])).count("\n\n") == 200


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\u2028", "  \n  "])
@pytest.mark.parametrize(
    "marked",
    [
        "Branches:\nVienna|\nPrague|\nWarsaw|\nDublin",
        "Vienna|\nPrague|\nWarsaw|\nDublin.",
        "Kind regards,\nAnna Berg|\nHead of Sales|\nVestmark Ltd.|\nBergen, Norway",
        "This was sent by Anna Berg|\nVestmark Logistics|\nBergen",
        "Anna Berg|\nVestmark Logistics",
        "folic acid|\ncod oil|\nzinc",
        "Bank of England|\nLudwig van Beethoven",
        "University of California at Berkeley|\nHarvard University",
        "北京|\n上海|\n广州",
        "Anna Berg|\tVienna|\tBosch|\nTom Reyes|\t\tMadrid|\tHonda",
        "Anna Berg|    Vienna|\nTom Reyes|    Madrid",
        "Name:\tAnna Berg",
        "From: our office in Vienna|\nSent to: the one in Prague",
        "- we open an office in Vienna|\n- Prague is to follow|\n2) Warsaw will have to wait",
        "It was written by Anna|\n\nBerg is a name",
        "Lena\nHolm",
        "We met Lena\nHolm",
        "Lena\nHolm said that she would come.",
        "Ask Lena\nHolm.",
        "in New\nYork",
        "Copen-\nhagen\nis far",
        "She works for the United\nNations Security\nCouncil and lives in\n\tNew York.",
        "THE PARTIES AGREE THAT ANY DISPUTE SHALL BE HEARD IN NEW\nYORK AND THAT NO CLAIM IS MADE AGAINST LENA\nHOLM",
        "We met Lena   Holm",
    ],
)
def test_lists_and_cells_are_told_from_wrapped_text(marked, line_end):
    """A bar stands before each gap that parts two things."""
    pieces = marked.replace("\n", line_end).split("|")
    text = "".join(pieces)
    assert [text[:start] for start, _ in spacing.partings(text)] == ["".join(pieces[:i]) for i in range(1, len(pieces))]


def test_links_are_punctuation_within_a_name():
    text = "D. Marsh, Hans-Peter - O'Neil & AT&T in Oslo. Jean-\nLuc 'so' Paris–London"
    view = clean(text)
    words = split_words(text)
    linked = [text[words[i][0] - 1 : words[i][1]] for i in find_links(view, view.clean_spans(words))]
    assert linked == ["D.", "s-", "O'", "T&", "n-"]


def test_an_example_that_tagging_would_cut_is_named():
    text = "To:\nStorgata 5\n0155 Oslo\nNorway"
    entities = (Entity(4, 24, "ADDRESS"), Entity(25, 31, "COUNTRY"))
    with pytest.warns(EvertagWarning, match="ADDRESS has 1 entity across") as caught:
        warn_of_parted_entities([Document(text, entities), Document("We met Lena\nHolm", (Entity(7, 16, "PER"),))])
    assert len(caught) == 1


PIECES = [
    *"aAé1๑北フー.,:!?…。-'’\"()@/_&💊🇳🏽\u0301\u200d\u200b\u00ad\u0600\ufe0f\ud83d\x00\x1c\x85\u2029\t\r\n",
    *[" ", " ", " ", "   ", "\n", ". ", "Anna", "so", "Pvt", "The", "U.S.", "http://", "www.", "a@b.cd", "'s", "- "],
]


def random_text(rng):
    few = rng.sample(PIECES, rng.randint(1, len(PIECES)))
    return "".join(rng.choices(few, k=rng.choice([0, 1, 3, 10, 40, 400])))


def visible(text):
    return regex.sub(r"[\s\p{Cc}\p{Cf}]", "", text)


def check_splitting(text, rng):
    words = split_words(text)
    assert all(0 <= start < end <= len(text) for start, end in words)
    assert all(one[1] <= other[0] for one, other in pairwise(words))
    read = "".join(clean(text[start:end]).text for start, end in words)
    assert visible(read) == visible(clean(text).text)
    assert not any(c.isspace() for c in read)
    for eager in (False, True):
        ranges = list(split_sentences(Document(text), words, eager=eager))
        assert all(first < stop for first, stop in ranges)
        assert [i for first, stop in ranges for i in range(first, stop)] == list(range(len(words)))

    edges = sorted(rng.sample(range(len(words)), min(len(words), 6)))
    spans = [(words[first][0], words[last][1]) for first, last in zip(edges[::2], edges[1::2], strict=False)]
    document = Document(text, tuple(Entity(*span, "X") for span in spans), unknown=tuple(spans))
    sentences = list(into_sentences([document]))
    assert visible("".join(clean(sentence.text).text for sentence in sentences)) == visible(read)
    marked = [text[start:end] for start, end in spans]
    assert [sentence.text[e.start : e.end] for sentence in sentences for e in sentence.entities] == marked
    assert [sentence.text[start:end] for sentence in sentences for start, end in sentence.unknown] == marked


@pytest.mark.parametrize("seed", range(5))
def test_splitting_loses_nothing_of_any_text(seed):
    rng = random.Random(seed)
    for _ in range(200):
        check_splitting(random_text(rng), rng)
