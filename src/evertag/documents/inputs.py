"""A file being read for tagging, and the readers of those that hold records: lines, JSON, sheets and annotations.

They read a stream once, so a pipe is answered line by line, and they keep a record's words and other keys.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from evertag.annotations import detection, fields
from evertag.annotations.columns import is_word_table
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.formats.arrow import arrow_records
from evertag.annotations.formats.conll import looks_like_conll
from evertag.annotations.formats.docbin import is_docbin, load_docs
from evertag.annotations.formats.json_formats import unwrapped
from evertag.annotations.formats.webanno import is_webanno
from evertag.annotations.record_texts import record_document
from evertag.documents import sheets
from evertag.documents.formats.lines import SAMPLE_LINES, looks_wrapped
from evertag.documents.passages import File
from evertag.errors import EvertagError
from evertag.files import limits, sources
from evertag.files.characters import Saved, decode, split_lines
from evertag.files.delimited import Row
from evertag.files.json_values import Record, is_line_by_line, json_records, looks_like_json
from evertag.text.documents import Document
from evertag.text.findings import Findings

ANY_TAGS = ("O",) * 10_000
"""The tags are of no concern here, so numbered ones need no names."""
_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_OPENS_RECORDS = re.compile(r'\s*\[\s*(\{\s*"[^"\n]*"\s*:|\[\s*"|"(?:[^"\\\n]|\\.)*+"\s*,\s*\{)')


class Entry(NamedTuple):
    """A document, and the row of a sheet that it came from. A title or a header is a row with no document."""

    document: Document | None
    row: Row | None = None


@dataclass(frozen=True, slots=True)
class Input:
    """Text being read. Its entries can be gone through once.

    Attributes:
        sheet: Set where the text is one column of one sheet, all of whose rows are then among the entries.
        column: That column.
        workbook: The file of that sheet, if it is Excel's.
    """

    entries: Iterator[Entry]
    saved: Saved = field(default_factory=Saved)
    sheet: sheets.Sheet | None = None
    column: int = 0
    workbook: File | None = None

    @classmethod
    def from_documents(cls, documents: Iterable[Document], saved: Saved | None = None) -> "Input":
        return cls(map(Entry, documents), saved or Saved())

    def documents(self) -> Iterator[Document]:
        return (entry.document for entry in self.entries if entry.document is not None)

    def through(self, process: Callable[[Iterable[Document]], Iterable[Document]]) -> Iterator[Entry]:
        """Each entry, with what `process` made of its document."""
        ahead: deque[Entry] = deque()

        def feed() -> Iterator[Document]:
            for entry in self.entries:
                ahead.append(entry)
                if entry.document is not None:
                    yield entry.document

        for result in process(feed()):
            while (entry := ahead.popleft()).document is None:
                yield entry
            yield Entry(result, entry.row)
        yield from ahead


def is_binary_corpus(head: bytes, suffix: str) -> bool:
    return detection.is_arrow(head, suffix) or is_docbin(head)


def open_binary_corpus(data: bytes, name: str, context: Context) -> Input:
    """Parquet, Arrow, or spaCy's DocBin."""
    if not is_docbin(data):
        return _from_records(arrow_records(data, name)[0], context)
    return from_drafts(
        Draft(doc.text, f"{name}, document {i}", words=tuple((token.idx, token.idx + len(token)) for token in doc))
        for i, doc in enumerate(load_docs(data, name), 1)
    )


def open_workbook(file: File, context: Context) -> Input:
    name = str(file.place)
    with ExitStack() as stack:
        sheet = sheets.open_workbook(stack.enter_context(file.open()), name, context.text_column, context.findings)
        if _holds_tagged_words(sheet, context):
            return _from_annotations(file.load(), name, context)
        opened = _from_sheet(sheet, context)
        return replace(opened, entries=_close_after(opened.entries, stack.pop_all()), workbook=file)


def _close_after(entries: Iterable[Entry], stack: ExitStack) -> Iterator[Entry]:
    with stack:
        yield from entries


def open_text(
    chunks: Iterable[bytes], name: str, suffix: str, context: Context, *, whole: bool, by_line: bool
) -> Input:
    """A file of characters.

    Args:
        whole: It is one document, whatever it holds.
        by_line: If it is plain text, each line is a document.
    """
    saved = Saved()
    pieces = decode(chunks, name, context.encoding, context.findings, saved)
    start = next(pieces, "")
    pieces = chain([start], pieces)
    kind = "text" if whole else context.format or tell_format(start, suffix, context.text_column)
    if kind in detection.JSON_FORMATS:
        return replace(_open_json(start, pieces, name, context), saved=saved)
    if kind == "csv":
        sheet = sheets.open_csv(pieces, name, context.text_column)
        if _holds_tagged_words(sheet, context):
            return _from_annotations(_as_bytes((row.raw for row in sheet.rows), name), name, context)
        return replace(_from_sheet(sheet, context), saved=saved)
    if kind != "text":
        return _from_annotations(_as_bytes(pieces, name), name, replace(context, format=kind))
    if whole or not by_line:
        return Input.from_documents([Document("".join(_bounded(pieces, name)), place=name)], saved)
    if context.format is None:
        _question_lines(start, name, context.findings)
    lines = enumerate(split_lines(pieces, name), 1)
    return Input.from_documents((Document(line, place=f"{name}, line {n}") for n, line in lines), saved)


def tell_format(start: str, suffix: str, text_column: str | None) -> str:
    """Running text can open with a bracket too, so without the suffix JSON takes a key and a colon."""
    if suffix in detection.JSON_SUFFIXES:
        return "jsonl"
    if looks_like_json(start) and (_OPENS_OBJECT.match(start) or _OPENS_RECORDS.match(start)):
        return "jsonl"
    if suffix in detection.CONLL_SUFFIXES or is_webanno(start):
        return "conll"
    return "csv" if suffix in (".csv", ".tsv") or text_column is not None else "text"


def _question_lines(start: str, name: str, findings: Findings) -> None:
    lines = start.splitlines()[:SAMPLE_LINES]
    if looks_like_conll(lines):
        findings.warning(
            "format", name, "each line is taken as a text. If this is CoNLL, say so with --input-format conll."
        )
    elif looks_wrapped(lines):
        message = "each line is taken as a text, but its lines look wrapped. To read it as one document, use --whole."
        findings.warning("wrapped", name, message)


def _bounded(pieces: Iterable[str], name: str) -> Iterator[str]:
    n_characters = 0
    for piece in pieces:
        n_characters += len(piece)
        limits.check_record_size(n_characters, name)
        yield piece


def _as_bytes(pieces: Iterable[str], name: str) -> bytes:
    return sources.gather((piece.encode() for piece in pieces), name)


def _open_json(start: str, pieces: Iterable[str], name: str, context: Context) -> Input:
    """JSONL a line at a time. An array, or JSON laid out over several lines, is read whole."""
    if is_line_by_line(start):
        return _from_records(_parse_json_lines(pieces, name, context), context)
    records = json_records(_as_bytes(pieces, name).decode(), name, context.findings)
    return _from_records(unwrapped(list(records)), context)


def _parse_json_lines(pieces: Iterable[str], name: str, context: Context) -> Iterator[Record]:
    for n, line in enumerate(split_lines(pieces, name, keep_ends=True), 1):
        records = list(json_records(line, name, context.findings, first_line=n))
        yield from unwrapped(records) if n == 1 else records


def _from_records(records: Iterable[Record], context: Context) -> Input:
    return Input.from_documents(record_document(value, place, context)[0] for value, place in records)


def _holds_tagged_words(sheet: sheets.Sheet, context: Context) -> bool:
    return context.text_column is None and sheet.header is not None and is_word_table(sheet.headings)


def _from_sheet(sheet: sheets.Sheet, context: Context) -> Input:
    column = sheets.text_column(sheet, context.text_column, context.findings)
    entries = (Entry(sheet.document(row, column, context.findings), row) for row in sheet.rows)
    return Input(entries, sheet=sheet, column=column)


def _from_annotations(data: bytes, name: str, context: Context) -> Input:
    try:
        drafts = detection.read_file(
            data, name, "", replace(context, encoding=None, tag_names=ANY_TAGS, findings=Findings())
        )
    except EvertagError as error:
        raise EvertagError(f"{error} Options for annotations go to `evertag convert`; tag its output.") from None
    return from_drafts(drafts)


def from_drafts(drafts: Iterable[Draft]) -> Input:
    return Input.from_documents(map(_draft_document, drafts))


def _draft_document(draft: Draft) -> Document:
    words = None if draft.words is None else fields.visible_words(draft.text, draft.words)
    return Document(draft.text, words=words, extra=draft.extra, place=draft.place)
