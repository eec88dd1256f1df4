"""Restoring the case of a sentence, with the bundled network and no encoder."""

import pytest

from evertag.text.casing.restoring import Truecaser, is_common_word

NO_VOCABULARY = {}


def restore(text, vocabulary=NO_VOCABULARY):
    restored = Truecaser(vocabulary.get).restore(text.split())
    return restored and " ".join(restored)


@pytest.mark.parametrize("flatten", [str.lower, str.upper])
@pytest.mark.parametrize(
    "text",
    [
        "The parcel was signed for by Sarah Johnson and handed to David Miller .",
        "She studied at the University of Michigan , and then I met her in New York .",
        "We asked Tova Lindqvist and Ian McDonald about NATO .",
    ],
)
def test_names_get_their_capitals_back(text, flatten):
    assert restore(flatten(text)) == text


def test_the_capitals_that_a_keyboard_gives_do_not_hide_a_lower_case_name():
    assert restore("Hi , I spoke to sarah johnson") == "Hi , I spoke to Sarah Johnson"
    assert restore("my TV is with david miller") == "My TV is with David Miller"


@pytest.mark.parametrize(
    "text",
    [
        "We met Sarah and david in Oslo .",
        "The results were good , and I will pay the bill .",
        "NATO and the EU met .",
        "ASDA",
        "2 large onions , chopped",
        "12 , 5",
        "北 京",
        "",
    ],
)
def test_text_with_a_case_of_its_own_or_no_name_is_left_alone(text):
    assert restore(text) is None


def test_the_vocabulary_speaks_for_words_that_the_lexicon_lacks():
    text = "wir fahren morgen nach wolfenbüttel zurück"
    vocabulary = dict.fromkeys(("wir", "fahren", "morgen", "nach", "Wolfenbüttel", "zurück"), 2000)
    assert restore(text, vocabulary) == "wir fahren morgen nach Wolfenbüttel zurück"


def test_common_words():
    assert all(map(is_common_word, ["will", "BILL", "Apple"]))
    assert not any(map(is_common_word, ["sarah", "Lindqvist", "nato"]))
