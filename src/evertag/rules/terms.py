"""Find listed strings in text, as whole words, whatever their spacing or Unicode form."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

import regex

from evertag.text.documents import Span

# These words are finer than the model's, so that a term is found in "Nova-Buds" and in an address too.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KATAKANA}]]"
_WORD = regex.compile(
    rf"""{_LETTER}[{_LETTER}\p{{M}}]*(?:[\u00ad\u200c\u200d]+[{_LETTER}\p{{M}}]+)*
       | [{_KATAKANA}][{_KATAKANA}\p{{M}}]*
       | [^\s\p{{Cc}}\p{{Cf}}]\p{{M}}*
    """,
    regex.VERBOSE | regex.V1,
)
_ALIKE = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------", "\u00ad\u200c\u200d\ufe0f ")


def _plain(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", word).translate(_ALIKE).encode(errors="replace").decode()


def _joined(words: Iterable[str]) -> str:
    """With a space on each side of each word, so that any match is of whole words."""
    return f" {' '.join(words)} "


class Text:
    """A text as rules see it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = [match.span() for match in _WORD.finditer(text)]

    @cached_property
    def inside_word(self) -> bytearray:
        """For each offset, whether it falls within a run of letters or digits."""
        inside = bytearray(len(self.text) + 1)
        for start, end in self.words:
            inside[start + 1 : end] = b"\1" * (end - start - 1)
        return inside

    @cached_property
    def forms(self) -> list[tuple[str, dict[int, int]]]:
        """As written and with its case folded; each with the number of the word after each of its spaces."""
        written = [_plain(self.text[start:end]) for start, end in self.words]
        return [
            (_joined(words), {at: i for i, at in enumerate(accumulate((len(w) + 1 for w in words), initial=0))})
            for words in (written, [word.casefold() for word in written])
        ]


class Terms:
    """A term in lower case matches in any case. One with a capital must match as written."""

    def __init__(self, terms: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick, Implementation

        written = set()
        folded = set()
        for term in terms:
            if words := [term] if term.isascii() and term.isalnum() else [*map(_plain, _WORD.findall(term))]:
                key = _joined(words)
                if term == term.lower():
                    folded.add(key.casefold())
                else:
                    written.add(key)
        options = {"store_patterns": False, "implementation": Implementation.NoncontiguousNFA}
        self._automata = [AhoCorasick(keys, **options) if keys else None for keys in (written, folded)]  # type: ignore[arg-type]

    def find(self, text: Text) -> Iterator[Span]:
        """Every match, overlapping ones too."""
        for automaton, (joined, word_after) in zip(self._automata, text.forms, strict=True):
            for _, start, end in automaton.find_matches_as_indexes(joined, overlapping=True) if automaton else ():
                yield text.words[word_after[start]][0], text.words[word_after[end - 1] - 1][1]
