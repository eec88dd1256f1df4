"""Decide whether a sentence has lost its case, and give it back."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from evertag.text.casing.lexicon import Entry, PieceId
from evertag.text.casing.network import bundled_network
from evertag.text.cleaning import clean
from evertag.text.stops import STOPS

_IN_CAPITALS = 0.75  # of a sentence's words. The rest may be units, or a label.
_OPENING_WORDS = 500  # A word as common as these gets a sentence's first capital. On others it would suggest a name.
_COMMON_WORDS = 30_000
# These are log-odds of a capital.
_SURELY_A_NAME = 2.0  # in the lexicon, where "sarah" has 2.9 and "bill" has -0.4
_SOMETIMES_A_NAME = 1.0  # in the lexicon, where "apple" has 0.7
_NAME_OF_PLAIN_WORDS = 2.0  # from the network, before "world cup" or "cup" gets capitals


class Truecaser:
    """Restores case for one encoder, whose vocabulary speaks for the words that the English lexicon lacks."""

    def __init__(self, piece_id: PieceId) -> None:
        self._piece_id = piece_id
        self._look_up = lru_cache(maxsize=50_000)(self._make_entry)

    def restore(self, words: Sequence[str]) -> list[str] | None:
        """A sentence's words in ordinary case, or `None` if they have a case of their own or would not change."""
        in_capitals = _is_in_capitals(words)
        if not in_capitals and not self._is_in_lower_case(words):
            return None
        restored = [word.lower() if in_capitals and word.isupper() else word for word in words]
        entries = [self._look_up(word.lower()) for word in words]
        for i, needs_capital in enumerate(_choose_capitals(entries)):
            if not restored[i].islower():
                continue
            if needs_capital or restored[i] == "i":
                restored[i] = entries[i].capitalised
            elif _opens_sentence(words, i) and 0 < entries[i].row < _OPENING_WORDS:
                restored[i] = restored[i].capitalize()
        return None if restored == list(words) else restored

    def _is_in_lower_case(self, words: Sequence[str]) -> bool:
        if any(word.istitle() and len(word) > 1 and not _opens_sentence(words, i) for i, word in enumerate(words)):
            return False
        if all(word == word.lower() for word in words):
            return any(map(str.islower, words))
        # Those who type no capitals still get some in "Hi", "I" and "TV". Ordinary text has no name in lower case.
        return any(word.islower() and self._look_up(word).capital_odds > _SURELY_A_NAME for word in words)

    def _make_entry(self, word: str) -> Entry:
        return bundled_network().lexicon.look_up(clean(word).text, self._piece_id)


def is_common_word(word: str) -> bool:
    """Whether it is an everyday English word that is often in lower case, as "will" is and "sarah" is not."""
    rank, title_odds, upper_odds = bundled_network().lexicon.usage_of(word.lower())
    return 0 < rank <= _COMMON_WORDS and max(title_odds, upper_odds) < _SOMETIMES_A_NAME


def _is_in_capitals(words: Sequence[str]) -> bool:
    """One word alone may be an acronym."""
    in_capitals = [word for word in words if word.isupper() and len(word) > 1]
    if len(in_capitals) < 2:
        return False
    return len(in_capitals) >= _IN_CAPITALS * sum(len(word) > 1 and word.isalpha() for word in words)


def _opens_sentence(words: Sequence[str], i: int) -> bool:
    return i == 0 or words[i - 1] in STOPS


def _choose_capitals(entries: Sequence[Entry]) -> list[bool]:
    """A checkpoint takes almost any capital for a name, so a run of everyday words needs more evidence than others."""
    odds = bundled_network().capital_odds(entries).tolist()
    chosen = []
    for is_likely, group in groupby(range(len(entries)), key=lambda i: odds[i] > 0):
        run = list(group)
        is_plain = all(entries[i].row and entries[i].capital_odds < 0 for i in run)
        is_doubtful = is_plain and max(odds[i] for i in run) < _NAME_OF_PLAIN_WORDS
        chosen += [is_likely and not is_doubtful] * len(run)
    return chosen
