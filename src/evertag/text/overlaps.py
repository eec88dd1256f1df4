"""Entities that overlap, where only one tag fits on a word: in fine-tuning, and in CoNLL."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Protocol, TypeVar

from evertag.text.documents import Document
from evertag.text.findings import Findings, quote, warn_about


class Typed(Protocol):
    """An entity, or a span as a file states it."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def type(self) -> str: ...


T = TypeVar("T", bound=Typed)


def flatten(documents: Iterable[Document]) -> list[Document]:
    """The documents without overlap, as `read` gives them by default. What that loses is told in one warning."""
    findings = Findings()
    flat = [flattened(document, findings) for document in documents]
    warn_about(findings)
    return flat


def flattened(document: Document, findings: Findings) -> Document:
    kept, lost = longest(document.entities)
    for loser, winner in lost:
        note_loss(document.text, loser, winner, document.place, findings)
    return document if tuple(kept) == document.entities else replace(document, entities=tuple(kept))


def longest(spans: Iterable[T]) -> tuple[list[T], list[tuple[T, T]]]:
    """The spans that stay, in order, and each of the others with the one that it lost to.

    The longest wins, then the earliest, then the first given.
    """
    ordered = sorted(spans, key=lambda span: span.start)
    if all(first.end <= second.start for first, second in pairwise(ordered)):
        return ordered, []
    # Slots between the spans' edges, not characters, so that the cost does not depend on the text's length.
    edges = sorted({edge for span in ordered for edge in (span.start, span.end)})
    owners: list[T | None] = [None] * len(edges)
    kept, lost = [], []
    for span in sorted(ordered, key=lambda span: span.start - span.end):
        first, stop = bisect_right(edges, span.start) - 1, bisect_right(edges, span.end) - 1
        # Whatever came before is at least as long, so if it overlaps this span it covers one of its ends.
        if winner := owners[first] or owners[max(first, stop - 1)]:
            lost.append((span, winner))
        else:
            owners[first:stop] = [span] * (stop - first)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start), sorted(lost, key=lambda pair: pair[0].start)


def longest_of_each_type(spans: Sequence[T]) -> tuple[list[T], list[tuple[T, T]]]:
    """As `longest`, but only spans of one type compete. An outer span comes before those inside it."""
    by_type: dict[str, list[T]] = {}
    for span in spans:
        by_type.setdefault(span.type, []).append(span)
    results = [longest(group) for group in by_type.values()]
    winners = {id(span) for kept, _ in results for span in kept}
    kept = sorted((span for span in spans if id(span) in winners), key=lambda span: (span.start, -span.end))
    return kept, [pair for _, lost in results for pair in lost]


def note_loss(text: str, loser: Typed, winner: Typed, place: str, findings: Findings) -> None:
    if (winner.start, winner.end, winner.type) == (loser.start, loser.end, loser.type):
        findings.warning("repeated-span", place, f"{show(text, loser)} is marked twice, and was kept once.")
    else:
        message = f"{show(text, loser)} overlaps {show(text, winner)}, and was left out: the longest span wins."
        findings.warning("overlap", place, message)


def show(text: str, span: Typed) -> str:
    return f"{span.type} {quote(text[span.start : min(span.end, span.start + 99)])} ({span.start}-{span.end})"
