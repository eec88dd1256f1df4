"""The cleaned view, and its map back to the caller's offsets."""

import random
from itertools import pairwise

import pytest

from evertag import Document
from evertag.text.cleaning import clean
from evertag.text.sentences import into_sentences
from evertag.text.words import split_words


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Jeﬀrey Duﬀy, Sheﬃeld, Ĳssel", "Jeffrey Duffy, Sheffield, IJssel"),
        ("amoxi-\ncillin, Copen‐ \r\n  hagen, COPEN-\nHAGEN", "amoxicillin, Copenhagen, COPENHAGEN"),
        ("Mc-\nDonald, Os-\nborn, ef-\nﬁcient", "McDonald, Osborn, efficient"),
        ("Hans-\nPeter, Oslo-\nbased, EU-\nwide, e-\nmail", "Hans-Peter, Oslo-based, EU-wide, e-mail"),
        ("204-\n17, pre-\nand post-war", "204-17, pre- and post-war"),
        ("so—\nthen, a -\nb, end-\n\nstart", "so-\nthen, a -\nb, end-\n\nstart"),
        ("molyb\u00ad\ndenite, as\u00adpi\u00adrin", "molybdenite, aspirin"),
        ("\ufeffhydro\u200bchloro\u2060thiazide \u202aOslo\u202c", "hydrochlorothiazide Oslo"),
        ("> to Tova\r\n> > Lind-\r\n>> qvist\r\n>\r\n>Then", "to Tova\nLindqvist\n\nThen"),
        ("\x1b[1;31mAnna\x1b[0m \x1b[KBerg [31m", "Anna Berg [31m"),
        (">5 mg\n>:( a > b", ">5 mg\n>:( a > b"),
        ("A &amp; B&#39;s&nbsp;Caf&eacute; &#x4F;&amp;#39;N&shy;eil", "A & B's Café O'Neil"),
        ("R&D; R&amp;D; &notes; ?a=1&copy=2", "R&D; R&D; &notes; ?a=1&copy=2"),
        ("204‑17–88−3\u202f1\u3000Li’s ＡＢ１２", "204-17-88-3 1 Li's AB12"),
        ("Cafe\u0301 \u1112\u1161\u11ab", "Café 한"),
        ("warfarin¹² ²Oslo Bergᵃ km² 10³ ¹⁴C CO₂", "warfarin ¹² ² Oslo Berg ᵃ km² 10³ ¹⁴C CO₂"),
        ("a\tb   c\u2028d\u2029e\r\r\nf\r\rg", "a\tb   c\nd\n\ne\nf\n\ng"),
        ("👩‍👩‍👧 می\u200cخواهم", "👩‍👩‍👧 می\u200cخواهم"),
    ],
)
def test_what_is_cleaned(text, cleaned):
    assert clean(text).text == cleaned


def test_the_other_reading_of_a_hyphen():
    assert clean("post-\nwar Dear-\nborn 20-\n4", other_hyphens=True).text == "post-war Dearborn 20-4"


def test_a_span_leaves_out_what_was_dropped_at_its_edges():
    view = clean("> \u200bDuﬀy\u00ad &amp; Co")
    assert [view.original_span(*span) for span in ((0, 5), (2, 3), (6, 7))] == [(3, 7), (5, 6), (9, 14)]
    assert [view.clean_span(*span) for span in ((0, 8), (0, 2), (10, 12))] == [(0, 5), (0, 0), (6, 7)]


# Each is a word as it may be typed, and as it is read.
WORDS = [
    ("Oslo", "Oslo"),
    ("Duﬀy", "Duffy"),
    ("ﬁt", "fit"),
    ("&amp;", "&"),
    ("&#201;mile", "Émile"),
    ("Rene&#769;", "René"),
    ("Cafe\u0301", "Café"),
    ("amoxi-\ncillin", "amoxicillin"),
    ("Lind-\r\n> qvist", "Lindqvist"),
    ("molyb&shy;\ndenite", "molybdenite"),
    ("hy\u200b\u200bdro", "hydro"),
    ("４２", "42"),
    ("💊", "💊"),
    ("\ud83d", "\ud83d"),
]
GAPS = [" ", "\u00a0", "&nbsp;", "\r\n", "\n> ", "\n>\n> > ", " \u200b", "\u00ad ", "\t", "\u2029", "\ufeff \u200e"]


@pytest.mark.parametrize("seed", range(5))
def test_every_run_of_words_maps_back_to_exactly_what_was_typed(seed):
    rng = random.Random(seed)
    for _ in range(100):
        chosen = rng.choices(WORDS, k=rng.randint(1, 12))
        text = ""
        typed = []
        for word, _ in chosen:
            text += rng.choice(GAPS)
            typed.append((len(text), len(text) + len(word)))
            text += word
        view = clean(text + rng.choice(GAPS))
        read = view.clean_spans(typed)
        assert list(split_words(view.original)) == typed
        assert [view.text[start:end] for start, end in read] == [word for _, word in chosen]
        first, last = sorted(rng.choices(range(len(chosen)), k=2))
        assert view.original_span(read[first][0], read[last][1]) == (typed[first][0], typed[last][1])


@pytest.mark.parametrize("seed", range(5))
def test_the_map_keeps_order_and_loses_no_character_of_any_text(seed):
    rng = random.Random(seed)
    pieces = [*"ab Z1-—>&;#\n\r\t\u00ad\u200b\u0301\u2029ﬃ²’", "&amp;", "&#10;", "&#1;", "abc", "-\n", "\n> "]
    for _ in range(300):
        view = clean("".join(rng.choices(pieces, k=rng.randint(0, 25))))
        visible = [i for i, character in enumerate(view.text) if not character.isspace()]
        sources = [view.original_span(i, i + 1) for i in visible]
        assert all(0 <= start < end <= len(view.original) for start, end in sources)
        assert all(one[0] <= other[0] and one[1] <= other[1] for one, other in pairwise(sources))
        for i, (start, end) in zip(visible, sources, strict=True):
            assert i in range(*view.clean_span(start, end))
            if view.text[i] in "Z1" and end - start == 1:
                assert view.original[start] == view.text[i]


def test_a_quoted_reply_has_the_sentences_of_the_mail_that_it_quotes():
    text = "> It went to Tova\n> Lindqvist today.\n> She paid\n>\n> Thanks"
    sentences = [sentence.text for sentence in into_sentences([Document(text)])]
    assert sentences == ["It went to Tova\n> Lindqvist today.", "She paid", "Thanks"]
