"""Which words are ordinary English, and which are no part of anybody's name. All are looked up in lower case."""

from functools import lru_cache

from evertag.text.casing.restoring import is_common_word


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


OBJECT_OPENERS = _words("i you we me us it them him my your our their this that these those the a an all any")
"""After these a sentence's first word is a verb, as in "Will you" and "Mark the date"."""
PARTICLES = _words("al bin bint da das de del della den der di do dos du el ibn la le ten ter van von y zu")
TITLES = _words("mr mrs ms miss mx dr prof professor sir dame herr frau mme mlle sra jr sr ii iii esq phd md")
_FUNCTION_WORDS = _words(
    """he she they his her its and or but nor so if as of in on at to by for from with about into over not no yes is am
    are was were be been has have had did does can could would should who what when where why how which there here
    then than also just very now again both please thanks thank hi hello hey dear regards re fw fwd cc ok oh"""
)
_ROLES = _words(
    """team support service services customer customers client user users admin administrator office sales info staff
    department desk help helpdesk billing accounts manager author unknown anonymous guest owner madam sirs colleague
    colleagues everyone everybody folks guys friend friends noreply reply sent recipients undisclosed name"""
)
_CALENDAR = _words(
    """monday tuesday wednesday thursday friday saturday sunday
    january february march july september october november december"""
)
FIELD_NAMES = _words("id ssn iban bic cvv pin ip email phone tel fax mobile surname firstname lastname zip dob")
GRAMMAR = OBJECT_OPENERS | _FUNCTION_WORDS
NOT_NAMES = GRAMMAR | PARTICLES | TITLES | _ROLES | _CALENDAR | FIELD_NAMES


@lru_cache(maxsize=50_000)
def is_common(word: str) -> bool:
    return word in NOT_NAMES or (word.isalpha() and is_common_word(word))
