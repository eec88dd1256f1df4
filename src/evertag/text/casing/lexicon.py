"""What is known of a word's case before its context is seen: from English usage, and from an encoder's vocabulary."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

import numpy as np

PieceId = Callable[[str], int | None]
"""The id of a word that is one whole piece of the encoder's vocabulary."""

N_EMBEDDED_WORDS = 12_000
"""The commonest words have vectors of their own. Row 0 stands for all the others."""
N_SUFFIXES = 2048
ODDS_STEPS = 16
"""Log-odds are stored as bytes, in this many steps to the unit."""
_SUFFIX_LETTERS = 3
_LONG_WORD = 12  # letters
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[b-df-hj-np-tv-xz]{2,5}|\w{0,4}\d\w{0,4}|(?:\w\.)+")  # wgn, hsp90, u.s.s.r.
_SCOTTISH_NAME = re.compile(r"mc[a-z]{3,}")


@dataclass(frozen=True, slots=True)
class Entry:
    """One lower-case word, as the network sees it.

    Attributes:
        row, suffix: The rows of its two embeddings.
        usage: What the lexicon says of it. All are 0 for a word that it lacks.
        form: What the vocabulary and the spelling say of it.
        capital_odds: The log-odds that it is written with a capital.
        capitalised: How it is written then: "Oslo", "NATO" or "McDonald".
    """

    row: int
    suffix: int
    usage: tuple[float, ...]
    form: tuple[float, ...]
    capital_odds: float
    capitalised: str


def key_of(word: str) -> int:
    """Numbers of one shape share a key."""
    return crc32(_DIGIT.sub("0", word).encode(errors="replace"))


class Lexicon:
    """English words by their keys, commonest first.

    Args:
        odds: `(n_words, 2)` for the word in title case and in capitals, the log-odds against it in lower case.
    """

    def __init__(self, keys: np.ndarray, odds: np.ndarray) -> None:
        self._ranks = dict(zip(keys.tolist(), range(1, len(keys) + 1), strict=True))
        self._odds = odds

    def usage_of(self, word: str) -> tuple[int, float, float]:
        """Its rank from 1, and its two log-odds. All are 0 for a word that is not listed."""
        rank = self._ranks.get(key_of(word), 0)
        title_odds, upper_odds = (self._odds[rank - 1] / ODDS_STEPS).tolist() if rank else (0.0, 0.0)
        return rank, title_odds, upper_odds

    def look_up(self, word: str, piece_id: PieceId) -> Entry:
        lower_id = piece_id(word)
        title_id = piece_id(word.capitalize())
        upper_id = piece_id(word.upper())
        rank, title_odds, upper_odds = self.usage_of(word)
        if _SCOTTISH_NAME.fullmatch(word):
            capitalised = "Mc" + word[2:].capitalize()
        elif upper_odds > title_odds or (not rank and _looks_like_acronym(word, title_id, upper_id)):
            capitalised = word.upper()
        else:
            capitalised = word.capitalize()
        return Entry(
            row=rank if rank < N_EMBEDDED_WORDS else 0,
            suffix=key_of(word[-_SUFFIX_LETTERS:]) % N_SUFFIXES,
            usage=(float(rank > 0), _rarity(rank), title_odds / 4, upper_odds / 4),
            form=(*_describe_pieces(lower_id, title_id, upper_id), *_describe_spelling(word)),
            capital_odds=max(title_odds, upper_odds),
            capitalised=capitalised,
        )


def _looks_like_acronym(word: str, title_id: int | None, upper_id: int | None) -> bool:
    return title_id is None and (upper_id is not None or _CODE.fullmatch(word) is not None)


def _rarity(rank: int) -> float:
    """From 0 for the commonest word to about 1 for the rarest."""
    return math.log1p(rank) / 12


def _describe_pieces(lower_id: int | None, title_id: int | None, upper_id: int | None) -> tuple[float, ...]:
    """Vocabularies list their commoner pieces first, so the ids say which form is the more usual."""
    lead = math.log1p(lower_id) - math.log1p(title_id) if lower_id is not None and title_id is not None else 0.0
    return float(lower_id is not None), float(title_id is not None), float(upper_id is not None), math.tanh(lead)


def _describe_spelling(word: str) -> tuple[float, ...]:
    return float(word.isalpha()), float(word.isascii()), float(word[:1].isdigit()), min(len(word) / _LONG_WORD, 1)
