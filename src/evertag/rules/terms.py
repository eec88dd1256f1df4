"""Find listed strings in text, as whole words, whatever their spacing or Unicode form."""

from collections.abc import Iterable, Iterator

from evertag.rules.text import Reading, Text, fold, join, term_words
from evertag.text.casing.restoring import is_common_word
from evertag.text.documents import Span

_SHORTEST_IN_CAPITALS = 3  # letters, since "Al" is not "AL"
_SIGHT = 200  # characters on each side of a match, in which a capital shows that the writer uses them


class Terms:
    """A term in lower case matches in any case. One with a capital matches as written, or where case says nothing."""

    def __init__(self, terms: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick, Implementation

        self._terms = []  # the term of each key
        keys = []
        for term in terms:
            for key in _make_keys(term):
                self._terms.append(term)
                keys.append(key)
        self._automaton = AhoCorasick(keys, store_patterns=False, implementation=Implementation.NoncontiguousNFA)

    def find(self, text: Text) -> Iterator[Span]:
        """Every match, overlapping ones too."""
        return iter(self.match(text))

    def match(self, text: Text) -> dict[Span, str]:
        """Each match with its term. Where several fit, it is the one that is spelled as the text is."""
        found: dict[Span, str] = {}
        for reading in text.readings:
            for term, start, end in self._find_in_any_case(reading):
                span = text.locate(reading, start, end) if _case_fits(term, reading.view.text, start, end) else None
                if span and (span not in found or term == reading.view.text[start:end]):
                    found[span] = term
        return found

    def _find_in_any_case(self, reading: Reading) -> Iterator[tuple[str, int, int]]:
        for joined, words, word_after in reading.forms:
            for key, start, end in self._automaton.find_matches_as_indexes(joined, overlapping=True):
                yield self._terms[key], words[word_after[start]][0], words[word_after[end - 1] - 1][1]


def _make_keys(term: str) -> set[str]:
    """Its words, and the same without the hyphens that join them."""
    words = term_words(term)
    spellings = [words, term_words(term, with_joiners=False)] if "-" in words or "_" in words else [words]
    return {fold(join(spelling)) for spelling in spellings if spelling}


def _case_fits(term: str, text: str, start: int, end: int) -> bool:
    matched = text[start:end]
    if term == matched or term == term.lower():
        return True
    words = _drop_marks(term_words(term))
    if words == _drop_marks(term_words(matched)):
        return True
    # Only its capital tells "Will" from an ordinary word, and in lower case the same is true of "The Lantern".
    if matched.isupper():
        return len(words) > 1 or (len(matched) >= _SHORTEST_IN_CAPITALS and not is_common_word(matched))
    before = text[max(start - _SIGHT, 0) : start].rpartition("\n")[2]
    after = text[end : end + _SIGHT].partition("\n")[0]
    return len(words) > 1 and (before + matched + after).islower() and not all(map(is_common_word, words))


def _drop_marks(words: list[str]) -> list[str]:
    return [word for word in words if word.lower() != word.upper() or word.isalnum()]
