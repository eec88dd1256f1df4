"""What to remove from a tagged text, and the markers that stand in its place."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import regex

from evertag.redaction.rewriting import replaced
from evertag.text.documents import Document, Entity
from evertag.text.findings import Tally, quote

# Finer than words, so that a name is also found inside `Berg's`, `Berg-Holm` or `Berg_notes.txt`.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PIECE = regex.compile(
    rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*|\S\p{{M}}*", regex.V1
)
MAX_REPEATED_PIECES = 100
"""A longer mention is removed where it was found, and not looked for again. That keeps the search linear."""


@dataclass(slots=True)
class _Found:
    """A tree of the strings found, a piece at each level. `type` is set where one ends."""

    following: dict[str, "_Found"] = field(default_factory=dict)
    type: str | None = None
    any_case: bool = False


class Redactor:
    """With `numbered`, one string has one marker in all the documents that this object is given."""

    def __init__(self, *, numbered: bool = False) -> None:
        self._numbered = numbered
        self._markers: dict[tuple[str, ...], str] = {}
        self._counts: Counter[str] = Counter()

    def redact(self, document: Document) -> str:
        """The text without its entities, which may overlap, and without their repeats."""
        return replaced(document.text, self._changes(document, _gather(document)))

    def mark(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Each document with the stretches to remove as its entities, and their markers as the entities' texts.

        A document's other keys are not changed, so those that repeat what is removed are warned of.
        """
        findings = Tally()
        for document in documents:
            found = _gather(document)
            for key, value in document.extra.items() if document.entities else ():
                if _holds(value, found):
                    message = f"{quote(key)} repeats something that was removed from the text, and was left as it is."
                    findings.warning(f"repeated in {key}", document.place, message)
            yield replace(document, entities=tuple(self._changes(document, found)))
        findings.tell()

    def _changes(self, document: Document, found: _Found) -> Iterator[Entity]:
        text = document.text
        for start, end, name in _union([*document.entities, *_repeats(text, found)]):
            yield Entity(start, end, name, self._marker(text[start:end], name))

    def _marker(self, mention: str, name: str) -> str:
        if not self._numbered:
            return f"[{name}]"
        key = tuple(map(_folded, _PIECE.findall(mention)))
        if key not in self._markers:
            self._counts[name] += 1
            self._markers[key] = f"[{name}_{self._counts[name]}]"
        return self._markers[key]


def _folded(piece: str) -> str:
    return unicodedata.normalize("NFKC", piece).casefold().replace("’", "'")


def _gather(document: Document) -> _Found:
    root = _Found()
    for entity in document.entities:
        pieces = _PIECE.findall(document.text[entity.start : entity.end])
        if len(pieces) <= MAX_REPEATED_PIECES and any(piece[0].isalnum() for piece in pieces):
            node = root
            for piece in pieces:
                node = node.following.setdefault(_folded(piece), _Found())
            node.type = node.type or entity.type
            # One word with a capital is not looked for in lower case, or Will and US would take "will" and "us".
            node.any_case = node.any_case or len(pieces) > 1 or pieces[0].islower()
    return root


def _repeats(text: str, root: _Found) -> Iterator[Entity]:
    open_matches: list[tuple[int, _Found]] = []
    for piece in _PIECE.finditer(text) if root.following else ():
        key, started = _folded(piece[0]), [*open_matches, (piece.start(), root)]
        open_matches = [(start, node.following[key]) for start, node in started if key in node.following]
        for start, node in open_matches:
            if node.type and (node.any_case or not piece[0].islower()):
                yield Entity(start, piece.end(), node.type)
                break  # The earliest start covers the others.


def _holds(value: Any, found: _Found) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(item, found) for item in (value.values() if isinstance(value, dict) else value))
    return value is not None and any(_repeats(str(value), found))


def _union(claims: Sequence[Entity]) -> list[tuple[int, int, str]]:
    """Claims that overlap become one stretch, of the type of the longest, or of the surest among equals."""
    groups: list[list[Entity]] = []
    ends: list[int] = []
    for claim in sorted(claims, key=lambda claim: claim.start):
        if ends and claim.start < ends[-1]:
            groups[-1].append(claim)
            ends[-1] = max(ends[-1], claim.end)
        else:
            groups.append([claim])
            ends.append(claim.end)
    names = (max(group, key=lambda claim: (claim.end - claim.start, claim.score or 0)).type for group in groups)
    return [(group[0].start, end, name) for group, end, name in zip(groups, ends, names, strict=True)]
