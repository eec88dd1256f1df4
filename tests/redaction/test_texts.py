"""What is removed from a text, given what the model claims of it."""

import random

import numpy as np
import pytest
from shell import run

import evertag
from evertag import Entity
from evertag.redaction.redactor import apply_removals
from evertag.redaction.screening import screen
from evertag.redaction.stores import DiskMap
from evertag.rescoring.decoding import Words
from evertag.tagger import make_redactor
from evertag.tagging.finder import Wanted


@pytest.fixture(scope="module")
def learned(foreign_model):
    return evertag.load(foreign_model).rename_types({"PERSON": "PER", "CITY": "MISC"}).learn(terms={"X": ["qqq"]})


@pytest.fixture
def redacted(learned):
    """The text as it comes back if the model claims the first occurrence of each mention, and nothing else."""

    def redacted(text, *mentions, type="PER", score=0.9, **options):
        claims = [Entity(text.index(one), text.index(one) + len(one), type, one, score) for one in mentions]
        [removals] = make_redactor(learned, **options).find_in_texts([text], [list(screen(text, claims))])
        return apply_removals(text, removals)

    return redacted


@pytest.mark.parametrize(
    ("text", "mention", "expected"),
    [
        ("Berg, Berg's, BERG, Berg_notes, Bergen", "Berg", "[X], [X]'s, [X], [X]_notes, Bergen"),
        ("Nova Buds; nova\n buds; NovaBuds, novabuds, Nova%20Buds", "Nova Buds", "[X]; [X]; [X], [X], [X]"),
        ("Will will", "Will", "[X] will"),
        ("US, us, Us, US", "US", "[X], us, Us, [X]"),
        ("The Who, the who", "The Who", "[X], the who"),
        ("zinc Zinc", "zinc", "[X] [X]"),
        ("Zoë Zoe\u0308 Zoe Zo%C3%AB Zo&euml; Zoel", "Zoë", "[X] [X] [X] [X] [X] Zoel"),
        ("Lindqvist, Lind-\nqvist, Lind\u00adqvist", "Lindqvist", "[X], [X], [X]"),
        ("北京到北京市", "北京", "[X]到[X]市"),
        ("a - b - c", "-", "a [X] b - c"),
        ("4673395 or 467 33 95, not 46733950", "4673395", "[X] or [X], not 46733950"),
        ("12 and 12", "12", "[X] and 12"),
    ],
)
def test_a_found_string_goes_everywhere(redacted, text, mention, expected):
    assert redacted(text, mention, type="X") == expected


@pytest.mark.parametrize(
    "written",
    ["Tova", "LINDSTRÖM", "lindstroem", "Tova_Lindstrom", "tova.lindström", "Lindström, Tova", "tlindstrom"],
)
def test_every_way_of_writing_a_name_is_one_person(redacted, written):
    text = f"Omar Said met Tova M. Lindström (see {written})"
    assert redacted(text, "Omar Said", "Tova M. Lindström", numbered=True) == "[PER_1] met [PER_2] (see [PER_2])"


def test_a_shared_surname_is_nobodys_own(redacted):
    text = "Karl Bergman, Anna Lind, Anna Bergman; Bergman; Karl"
    assert redacted(text, "Karl Bergman", "Anna Lind", "Anna Bergman", numbered=True) == (
        "[PER_1], [PER_2], [PER_3]; [PER_4]; [PER_1]"
    )


def test_a_common_word_that_is_a_name_stays_where_it_is_a_word(redacted):
    text = "Will Brown came. Will you ask Will? He will, in brown shoes. Brown agreed."
    assert redacted(text, "Will Brown") == "[PER] came. Will you ask [PER]? He will, in brown shoes. [PER] agreed."


def test_a_common_word_that_the_model_mostly_passes_over_is_not_spread(redacted):
    assert redacted("May called. " + "It is due in May. " * 30, "May").count("[PER]") == 1
    assert redacted("May called. " + "We told May. " * 3, "May").count("[PER]") == 4


def test_a_surname_is_spread_in_text_without_capitals(redacted):
    text = "will brown came. brown will wear the brown hat"
    assert redacted(text, "will brown") == "[PER] came. [PER] will wear the brown hat"


@pytest.mark.parametrize(
    "marked",
    [
        "Dear «Hope»,\nthe refund went out.\n\nKind regards,\n«Mark»",
        "«Tova»:\nIt went out. Thanks, «Ubul»",
        "Ask Dr. van «Rijn» or Mrs «Brown» about it. My name is «siiri» and I wait.",
        'From: «Tova Lind» <[EMAIL]>\nTo: "«Said, Omar»" <[EMAIL]>, Support Team <[EMAIL]>',
        "On Monday, «Ubul Szabo» wrote:",
        "Surname: «Young»\nFull name: «LE VAN AN»",
        "Dear Customer,\nHi all, hello world\nThanks,\nTake care\nFrom: Head Office",
    ],
)
def test_the_places_that_hold_names(redacted, marked):
    text = marked.replace("«", "").replace("»", "")
    pieces = marked.replace("»", "«").split("«")
    expected = "[PER]".join(pieces[::2])
    assert redacted(text.replace("[EMAIL]", "x@post.example")) == expected


def test_an_address_gives_away_a_name(redacted):
    assert redacted("tova.lindqvist@post.example is for Lindqvist") == "[EMAIL] is for [PER]"
    assert redacted("customer.service@post.example is for Service") == "[EMAIL] is for Service"


def test_a_name_takes_in_its_initials_and_unknown_neighbours(redacted):
    assert redacted("Ask Faina D. Yefremova Today", "Faina") == "Ask [PER] Today"
    assert redacted("Ask J. Ubul de Szabo II now", "Szabo") == "Ask [PER] now"


def test_two_lines_of_a_list_are_two_people(redacted):
    text = "Lisa Gilette\nKristen Quinn"
    assert redacted(text, text, numbered=True) == "[PER_1]\n[PER_2]"


def test_a_slight_chance_removes_a_rare_word_only(redacted):
    assert redacted("Great work by ubul", "Great", "ubul", score=0.02) == "Great work by [PER]"
    assert redacted("Great work by ubul", "ubul", score=0.02, threshold=0.5) == "Great work by ubul"


def test_a_checkpoint_gives_its_doubtful_words(learned):
    finder = learned._predictor.finder
    chances = np.full((2, 5), 1e-6)
    chances[:, 0] = 1
    chances[1, 2 * finder.types.index("PER") + 1] = 0.05
    words = Words(np.log(chances), None, np.array([0, 2]))
    assert finder.find(words, Wanted(decoding="boundary")).firsts.tolist() == []
    assert finder.find(words, Wanted(decoding="boundary", doubtful=["PER"])).firsts.tolist() == [1]


def test_labels_and_ordinary_phrases_stay_unless_asked_for(redacted):
    text = "SSN of Desk: Labor Day in Tromsø"
    assert redacted(text, "SSN", "Desk", "Labor Day", "Tromsø", type="MISC") == "SSN of Desk: Labor Day in [MISC]"
    assert redacted("on Labor Day", "Labor Day", type="MISC", types=["MISC"]) == "on [MISC]"


def test_a_sign_off_is_nobody(redacted):
    assert redacted("Bye.\nBest,\nRob", "Best") == "Bye.\nBest,\n[PER]"


def test_old_markers_stay_and_their_numbers_are_not_given_again(redacted):
    text = "[PER_1] and [PER_7] met Tova [MISC]"
    assert redacted(text, "PER_1", "Tova [MISC]", numbered=True) == "[PER_1] and [PER_7] met [PER_8] [MISC]"


def test_overlapping_claims_become_one(ruled):
    assert ruled.redact("at Oslo Bank, Anna.Bergman@post.example") == "at [ORG], [EMAIL]"


def test_exactly_the_words_of_found_strings_go(learned):
    rng = random.Random(0)
    for _ in range(200):
        words = rng.choices(["Qua", "Zed", "Vim"], k=12)
        firsts = sorted(rng.choices(range(10), k=2))
        ranges = [(first, first + rng.randint(1, 3)) for first in firsts]
        text = " ".join(words)
        [removals] = make_redactor(learned).find_in_texts([text], [[Entity(4 * a, 4 * b - 1, "X") for a, b in ranges]])
        gone = {i + k for a, b in ranges for i in range(12) if words[i : i + b - a] == words[a:b] for k in range(b - a)}
        left = apply_removals(text, removals).replace("[X]", "").split()
        assert left == [word for i, word in enumerate(words) if i not in gone]


def test_identifiers_are_types_like_any_other(ruled):
    text = "Zoë of Oslo, zoe@post.example, +1 415 555 0132"
    assert ruled.redact(text) == "[PER] of [LOC], [EMAIL], [PHONE]"
    assert ruled.redact(text, types=["PER"]) == "[PER] of Oslo, [PER]@post.example, +1 415 555 0132"
    assert ruled.redact(text, types=["PHONE"]) == "Zoë of Oslo, zoe@post.example, [PHONE]"
    assert [entity.type for entity in ruled.tag(text)] == ["PER", "LOC"]
    assert [entity.text for entity in ruled.tag(text, types=["LOC", "EMAIL"])] == ["Oslo", "zoe@post.example"]
    with pytest.raises(evertag.EvertagError, match="Built in are: CARD, EMAIL"):
        ruled.redact(text, types=["MAIL"])


def test_a_models_own_type_of_the_same_name(ruled):
    tagger = ruled.learn(terms={"EMAIL": ["the desk"]}, never={"EMAIL": ["help@post.example"]})
    text = "the desk, a@post.example, help@post.example"
    assert [entity.text for entity in tagger.tag(text, types=["EMAIL"])] == ["the desk"]
    assert tagger.redact(text) == "[EMAIL], [EMAIL], help@post.example"


def test_a_model_can_be_given_an_identifier(ruled):
    tagger = ruled.learn(patterns={"CONTACT": ["[[:EMAIL:]]", "[[:PHONE:]]"]})
    assert [entity.type for entity in tagger.tag("a@post.example or 415-555-0132")] == ["CONTACT", "CONTACT"]


def test_a_never_string_is_not_spread_into(ruled):
    assert ruled.learn(never={"PER": ["Anna Karenina"]}).redact("Anna Bergman read Anna Karenina") == (
        "[PER] read Anna Karenina"
    )


def test_a_disk_map_holds_what_a_dict_would_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("evertag.redaction.stores.MAX_IN_MEMORY", 8)
    rng = random.Random(0)
    stored = DiskMap(int)
    expected = {}
    for i in range(2000):
        key = str(rng.randrange(100))
        if rng.random() < 0.3:
            stored.put(key, i)
            expected[key] = i
        assert stored.get(key) == expected.get(key)
        assert len(stored._recent) <= 8


def test_the_command_and_its_twin_on_a_model(first_model):
    text = "we liked Mira in Oslo with MIRA and Kenji"
    tagger = evertag.load(first_model)
    assert tagger.redact(text, types=["CITY"]) == "we liked Mira in [CITY] with MIRA and Kenji"
    numbered = "we liked [PERSON_1] in [CITY_1] with [PERSON_1] and [PERSON_2]"
    assert tagger.redact(text, numbered=True) == numbered
    assert run("redact", first_model, "--text", text, "--numbered").out == numbered + "\n"
    for types in ("DRUG", ","):
        refused = run("redact", first_model, "--text", text, "--types", types)
        assert (refused.code, refused.out) == (2, "")
