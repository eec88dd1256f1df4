"""Find in a text the mentions that someone has listed beside it, with no offsets."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from evertag.annotations.drafts import Draft, Mark
from evertag.text.cleaning import clean
from evertag.text.documents import Span
from evertag.text.findings import Findings, quote
from evertag.text.words import split_words


class Listed(NamedTuple):
    """A mention as a cell gives it."""

    text: str
    type: str
    place: str


class Search:
    """A text, ready to be searched whatever its spacing and line ends."""

    def __init__(self, text: str) -> None:
        self._view = clean(text)
        self._squeezed = "".join(self._view.text.split())

    @cached_property
    def _edges(self) -> set[int]:
        return {edge for word in split_words(self._view.original) for edge in word}

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each character of the squeezed text stands in the cleaned one."""
        return [i for i, character in enumerate(self._view.text) if not character.isspace()]

    def find(self, mention: str) -> list[Span]:
        """Every place where it stands as whole words: in its own case, or failing that in any."""
        if not (wanted := "".join(clean(mention).text.split())):
            return []
        return self._keep_whole(self._find_exactly(wanted)) or self._keep_whole(
            match.span() for match in re.finditer(re.escape(wanted), self._squeezed, re.IGNORECASE)
        )

    def _find_exactly(self, wanted: str) -> Iterable[Span]:
        start = self._squeezed.find(wanted)
        while start >= 0:
            yield start, start + len(wanted)
            start = self._squeezed.find(wanted, start + 1)

    def _keep_whole(self, found: Iterable[Span]) -> list[Span]:
        spans = (self._view.original_span(self._offsets[start], self._offsets[end - 1] + 1) for start, end in found)
        return [(start, end) for start, end in spans if start in self._edges and end in self._edges]


def mark_mentions(draft: Draft, listed: Sequence[Listed], findings: Findings) -> None:
    """Mark each place where a listed mention stands, unless that is inside a longer one."""
    if not listed:
        return
    search = Search(draft.text)
    types_at: dict[tuple[Span, ...], dict[str, str]] = {}
    for mention in listed:
        for occurrences in _find_listed(mention, search, findings):
            types_at.setdefault(tuple(occurrences), {})[mention.type] = mention.place

    taken = bytearray(len(draft.text))
    for spans, places in sorted(types_at.items(), key=lambda item: item[0][0][0] - item[0][0][1]):
        free = []
        for start, end in spans:
            if not any(taken[start:end]):
                free.append((start, end))
                taken[start:end] = b"\1" * (end - start)
        if len(places) > 1 and len(free) > 1:
            draft.unknown += free
            message = (
                f"{quote(draft.text[slice(*free[0])])} occurs {len(free)} times, and is listed as "
                f"{' and '.join(places)}. Nothing says which is which, so it is neither learned nor scored here."
            )
            findings.warning("two-types", draft.place, message)
            continue
        # One that stands only inside others is meant to be nested in them.
        for start, end in free or spans[:1]:
            draft.marks += [Mark(start, end, name, place=place) for name, place in places.items()]
    draft.marks.sort(key=lambda mark: (mark.start, -mark.end))


def _find_listed(mention: Listed, search: Search, findings: Findings) -> list[list[Span]]:
    """The places of the mention, or of each of its parts if someone has typed several with commas between."""
    text = mention.text
    if spans := search.find(text):
        return [spans]
    parts = [search.find(part) for part in re.split(r"[,\n]", text) if part.strip()]
    if all(parts):
        return parts
    message = f"the {mention.type} {quote(text)} is not in the text, as whole words. Write it as it stands there."
    findings.error("text-mismatch", mention.place, message)
    return []
