"""What every format of documents is read into and written through: a file is a stream of passages, in records."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from evertag.files import limits
from evertag.text.documents import Document

PARAGRAPH_BREAK = "\n\n"
"""No sentence runs over an empty line. A single line end may be no more than a wrapped line."""


class Place(NamedTuple):
    """Where something stands, in words for people.

    `file` is the outermost file, and `part` leads into it: "message 3, attachment 1 (report.pdf)".
    """

    file: str
    part: str = ""
    page: int | None = None
    sheet: str | None = None
    cell: str | None = None

    def within(self, part: str) -> "Place":
        return self._replace(part=f"{self.part}, {part}" if self.part else part)

    def __str__(self) -> str:
        numbered = {"sheet": self.sheet, "cell": self.cell, "page": self.page}
        steps = [self.file, self.part, *(f"{noun} {value}" for noun, value in numbered.items() if value is not None)]
        return ", ".join(filter(None, steps))


class Hint(Enum):
    """What a format knows about the content of a passage."""

    PROSE = "prose"
    """Words that somebody wrote, for a model to read."""
    NAME = "name"
    """The whole passage stands where a person's name does: an author, or the name beside a mail address."""
    STRING = "string"
    """A link's target, an address, a file name or code. It is searched, but is no prose for a model."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of a file's text, decoded.

    Passages are values. A writer meets passages equal to those that the reader gave, so they can be keys.

    Attributes:
        main: A person would call it the text of the file. Tagging reads these, and redaction reads all.
        label: The heading of its column, its key, or the name of its header or attribute.
        joint: What stands between the main passage before it and this one, in the text of their record.
    """

    text: str
    place: Place
    hint: Hint = Hint.PROSE
    main: bool = field(default=False, kw_only=True, compare=False)
    label: str = field(default="", kw_only=True)
    joint: str = field(default=PARAGRAPH_BREAK, kw_only=True, compare=False)


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A part whose text, if it has any, cannot be read: a scanned page, an unknown attachment, a picture.

    Attributes:
        reason: The fact and the remedy, to follow the place: "is a scan. Run OCR on it."
        main: Text that tagging was asked for is missing. That is not so for a logo or a macro.
        picture: It is a picture among readable text.
    """

    place: Place
    reason: str
    main: bool = field(default=False, kw_only=True, compare=False)
    picture: bool = field(default=False, kw_only=True)

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


class JoinedText:
    """Passages as one text, with the way back from its offsets."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = tuple(passages)
        pieces = [piece for passage in self.passages for piece in (passage.joint, passage.text)][1:]
        self.text = "".join(pieces)
        self.starts = list(accumulate(map(len, pieces), initial=0))[::2]

    def passage_at(self, offset: int) -> Passage:
        return self.passages[bisect_right(self.starts, offset) - 1]

    def split(self, start: int, end: int) -> Iterator[tuple[Passage, int, int]]:
        """Each passage that a span touches, with the span's offsets in it. A name can run on to the next page."""
        for i in range(bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1)):
            passage = self.passages[i]
            first = max(start - self.starts[i], 0)
            last = min(end - self.starts[i], len(passage.text))
            if first < last:
                yield passage, first, last


@dataclass(frozen=True, slots=True)
class Record:
    """The passages that make one document: a file, a message, an attachment, or a row of a sheet.

    `extra` holds what a table should show beside the text, such as a message's subject and date.
    """

    place: Place
    passages: Sequence[Passage] = ()
    unreadable: Sequence[Unreadable] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)

    def join(self) -> JoinedText:
        return JoinedText(passage for passage in self.passages if passage.main)

    def document(self) -> Document:
        text = self.join().text
        limits.check_record_size(len(text), str(self.place))
        return Document(text, extra=self.extra, place=str(self.place))


class Replacement(NamedTuple):
    """`text` takes the place of a span of a passage."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Edits:
    """What a writer asks as it makes a copy.

    Attributes:
        replacements: The changes to a passage, in order and not overlapping.
        drops: Whether to leave out a part that cannot be read. Otherwise it is copied as it is.
    """

    replacements: Callable[[Passage], Sequence[Replacement]]
    drops: Callable[[Unreadable], bool] = lambda part: False


def replace_spans(text: str, replacements: Iterable[Replacement]) -> str:
    pieces = []
    position = 0
    for start, end, new in replacements:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def merge_replacements(replacements: Iterable[Replacement]) -> list[Replacement]:
    """In order, with those that overlap made one. Passages that share stored text can each ask for the same change."""
    merged: list[Replacement] = []
    for one in sorted(replacements):
        if merged and one.start < merged[-1].end:
            merged[-1] = Replacement(merged[-1].start, max(merged[-1].end, one.end), merged[-1].text or one.text)
        else:
            merged.append(one)
    return merged


def distribute(replacements: Iterable[Replacement], lengths: Sequence[int]) -> dict[int, list[Replacement]]:
    """The replacements for each piece of a passage that is stored in pieces, such as runs in several styles.

    The new text goes into the first piece that a replacement touches, and the others only lose their share.
    """
    starts = list(accumulate(lengths, initial=0))
    shares: dict[int, list[Replacement]] = {}
    for start, end, new in replacements:
        for i in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            if lengths[i]:
                share = Replacement(max(start - starts[i], 0), min(end - starts[i], lengths[i]), new)
                shares.setdefault(i, []).append(share)
                new = ""
    return shares


@dataclass(frozen=True, slots=True)
class File:
    """A file to read, on disk or inside another.

    Attributes:
        name: Its own name, whose suffix tells the format where its content does not.
        open: Gives a new, seekable stream of its bytes.
        format: A name in the registry, if the format is known already.
        encoding: That of its text, if the user or the enclosing file has named it.
        options: The user's choices for the plain formats, such as `text_column`. A nested file has none.
        depth: The number of files around it.
        inflation: By what factor its bytes grew as they were unpacked from those files.
    """

    place: Place
    name: str
    open: Callable[[], BinaryIO]
    format: str | None = None
    encoding: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    depth: int = 0
    inflation: float = 1.0

    @classmethod
    def from_path(cls, path: Path, **fields: Any) -> "File":
        return cls(Place(str(path)), path.name, lambda: path.open("rb"), **fields)

    @classmethod
    def from_bytes(cls, name: str, content: bytes, **fields: Any) -> "File":
        return cls(Place(name), name, partial(io.BytesIO, content), **fields)

    def nest(self, place: Place, name: str, content: bytes, inflation: float = 1.0, **fields: Any) -> "File":
        """A file inside this one."""
        opener = partial(io.BytesIO, content)
        return File(place, name, opener, depth=self.depth + 1, inflation=self.inflation * inflation, **fields)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    def load(self, limit: int = limits.MAX_UNPACKED_BYTES) -> bytes:
        with self.open() as stream:
            limits.check(stream.seek(0, io.SEEK_END), limit, "bytes", str(self.place))
            stream.seek(0)
            return stream.read()
