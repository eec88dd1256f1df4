"""What a reader is given, and what it hands on: records as the file states them, before any repair."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evertag.errors import EvertagError
from evertag.text.documents import Span
from evertag.text.findings import Findings, quote

BROWSER_OR_PYTHON = ("code-points", "utf-16")
"""The units of a tool whose offsets may have been counted in JavaScript."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """The caller's options, as `read` describes them, and the findings so far.

    Attributes:
        beside: Gives the text of a file that the one being read refers to, or None if there is no such file.
    """

    format: str | None = None
    encoding: str | None = None
    tag_names: Sequence[str] | None = None
    tag_column: str | None = None
    text_column: str | None = None
    offsets: str | None = None
    findings: Findings = field(default_factory=Findings)
    beside: Callable[[str], str | None] = lambda _: None

    def leave_out(self, place: str, reason: str) -> None:
        self.findings.warning("unannotated", place, f"{reason}, and was left out.")

    def text_of(self, file: str, place: str) -> str:
        if (text := self.beside(file)) is None:
            raise EvertagError(f"{place}: the text {quote(file)} was not found. Put it in the same folder.")
        return text


@dataclass(slots=True)
class Mark:
    """A span as stated. An empty type marks a stretch as unknown.

    Attributes:
        text: The span's text, if the file stores it. It settles what the offsets count.
        place: Set where the span has a line of its own.
        numbered: The type is a number that stands for a name.
    """

    start: int
    end: int
    type: str
    text: str | None = None
    place: str = ""
    numbered: bool = False


@dataclass(slots=True)
class Draft:
    """A record on its way to being a `Document`.

    Attributes:
        tags: One for each word, where the file gives tags. `tag_lists` turns them into marks.
        lines: The line of each word, where words have their own.
        units: What the offsets may count if no span text settles it, the likeliest first. Empty when the
            reader worked the offsets out itself.
        joined: The file gave words and no text, so offsets may count words.
        confirmed: The format says that someone looked at it, so having no spans means having no entities.
        pooled: Its tool writes a file for each document, so a folder's files are annotated for the same types.
    """

    text: str
    place: str
    marks: list[Mark] = field(default_factory=list)
    words: tuple[Span, ...] | None = None
    tags: Sequence[Any] | None = None
    lines: Sequence[int] = ()
    types: list[str] | None = None
    unknown: list[Span] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    units: tuple[str, ...] = ("code-points",)
    joined: bool = False
    confirmed: bool = False
    pooled: bool = False


def plain_name(name: object) -> str:
    """A key or heading without case, spaces or punctuation: `Sentence #` is `sentence`, `startOffset` `startoffset`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name))).lower()
