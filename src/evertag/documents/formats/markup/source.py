"""A text file as its source, and passages that are spelled by stretches of it. Writing changes only those stretches."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, TypeAlias

from evertag.documents.formats import nested
from evertag.documents.passages import (
    Edits,
    File,
    Passage,
    Record,
    Replacement,
    Unreadable,
    distribute,
    merge_replacements,
    replace_spans,
)
from evertag.files import characters, limits
from evertag.text.findings import Findings

# Programs declare the smaller character set, and write the larger. Browsers read these labels the same way.
_SUPERSETS = {
    "ascii": None,
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


class Segment(NamedTuple):
    """A stretch of the source, and the text that it stands for. An empty stretch adds text that is never changed."""

    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Located:
    """A passage, and the segments that spell it. `escape` spells new text for the source."""

    passage: Passage
    segments: Sequence[Segment]
    escape: Callable[[str], str] = str

    def edit(self, source: str, edits: Edits) -> Iterator[Replacement]:
        replacements = edits.replacements(self.passage)
        lengths = [len(text) for _, _, text in self.segments] if replacements else []
        for i, shares in distribute(replacements, lengths).items():
            start, end, text = self.segments[i]
            if start == end:
                yield Replacement(start, end, self.escape("".join(share.text for share in shares)))
            elif source[start:end] == text:
                yield from (Replacement(start + first, start + last, self.escape(new)) for first, last, new in shares)
            else:
                yield Replacement(start, end, self.escape(replace_spans(text, shares)))


@dataclass(frozen=True, slots=True)
class Encoded:
    """A stretch of the source that cannot be read. It is cut out if it is dropped."""

    part: Unreadable
    start: int
    end: int

    def edit(self, source: str, edits: Edits) -> Iterator[Replacement]:
        if edits.drops(self.part):
            yield Replacement(self.start, self.end, "")


@dataclass(frozen=True, slots=True)
class Embedded:
    """A file in the source. `encode` spells its new content, or what stands in its place if it is dropped."""

    file: File
    start: int
    end: int
    encode: Callable[[bytes | None], str]

    def edit(self, source: str, edits: Edits) -> Iterator[Replacement]:
        content = nested.rewrite(self.file, edits)
        if content != self.file.load():
            yield Replacement(self.start, self.end, self.encode(content))


Item: TypeAlias = Located | Encoded | Embedded


def read_items(file: File, items: Iterable[Item]) -> Iterator[Record]:
    """The record of the file, and then those of the files in it."""
    passages: list[Passage] = []
    unreadable: list[Unreadable] = []
    records: list[Record] = []
    for item in items:
        if isinstance(item, Located):
            passages.append(item.passage)
        elif isinstance(item, Encoded):
            unreadable.append(item.part)
        else:
            records += nested.read(item.file, main=False)
    yield Record(file.place, passages, unreadable)
    yield from records


@dataclass(frozen=True, slots=True)
class SourceText:
    """The characters of a file, and how they were saved."""

    text: str
    saved: characters.Saved

    def write(self, items: Iterable[Item], edits: Edits, out: BinaryIO) -> None:
        changes = merge_replacements(change for item in items for change in item.edit(self.text, edits))
        out.write(self.saved.mark)
        out.write(replace_spans(self.text, changes).encode(self.saved.encoding, errors="replace"))


def load_source(file: File, find_charset: Callable[[bytes], str | None] = lambda content: None) -> SourceText:
    """A character set that the file or its carrier declares is believed only where the bytes agree with it."""
    content = file.load(limits.MAX_MARKUP_BYTES)
    declared = widen_charset(file.encoding or find_charset(content))
    if not content.isascii() and _decodes(content, "utf-8"):
        declared = "utf-8"
    encoding = declared if declared and _decodes(content, declared) else None
    saved = characters.Saved()
    text = "".join(characters.decode([content] if content else [], str(file.place), encoding, Findings(), saved))
    return SourceText(text, saved)


def widen_charset(charset: str | None) -> str | None:
    try:
        name = codecs.lookup(charset or "").name
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(name, name)


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except (UnicodeError, LookupError):
        return False
    return True
