"""Text to be tagged: plain lines, JSONL, a column of a sheet, or the texts of an annotation file."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

from evertag.annotations import detection, fields
from evertag.annotations.columns import is_word_table
from evertag.annotations.corpora import DATA_SUFFIXES, read_corpora
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.formats.arrow import arrow_records
from evertag.annotations.formats.conll import looks_like_conll
from evertag.annotations.formats.docbin import is_docbin, load_docs
from evertag.annotations.formats.json_formats import unwrapped
from evertag.annotations.formats.webanno import is_webanno
from evertag.annotations.record_texts import record_document
from evertag.documents import sheets
from evertag.errors import EvertagError, warn
from evertag.files import limits, sources
from evertag.files.characters import Saved, decode, split_lines
from evertag.files.delimited import Row
from evertag.files.json_values import Record, json_records, looks_like_json
from evertag.files.sources import Source
from evertag.files.workbooks import is_workbook
from evertag.text.documents import Document
from evertag.text.findings import Findings, Tally, quote

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

FORMATS = ("text", *detection.FORMATS)
_TEXT_SUFFIXES = (*DATA_SUFFIXES, ".md", ".text", ".rst", ".log")
_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_OPENS_RECORDS = re.compile(r'\s*\[\s*(\{\s*"[^"\n]*"\s*:|\[\s*"|"(?:[^"\\\n]|\\.)*+"\s*,\s*\{)')
_MAX_LISTED = 10
_ANY_TAGS = ("O",) * 10_000
"""The tags are of no concern here, so numbered ones need no names."""


class Passage(NamedTuple):
    """A stretch of a file as it was written, and the document in it. A header or an empty line of JSONL has none."""

    document: Document | None
    raw: str = ""
    key: str | None = None
    """In JSON, the key of the text."""
    row: Row | None = None


@dataclass(frozen=True, slots=True)
class Input:
    """A file being read. Unless it is of the kind "other", its passages hold all of it, so it can be written back."""

    name: str
    kind: Literal["lines", "jsonl", "sheet", "other"]
    passages: Iterator[Passage]
    saved: Saved = field(default_factory=Saved)
    sheet: sheets.Sheet | None = None
    column: int = 0

    def documents(self) -> Iterator[Document]:
        return (passage.document for passage in self.passages if passage.document is not None)

    def through(
        self, process: Callable[[Iterable[Document]], Iterable[Document]]
    ) -> Iterator[tuple[Passage, Document | None]]:
        """Each passage, with what `process` made of its document."""
        ahead: deque[Passage] = deque()

        def feed() -> Iterator[Document]:
            for passage in self.passages:
                ahead.append(passage)
                if passage.document is not None:
                    yield passage.document

        for result in process(feed()):
            while (passage := ahead.popleft()).document is None:
                yield passage, None
            yield passage, result
        yield from ((passage, None) for passage in ahead)


def read_texts(
    source: Paths,
    *,
    whole: bool = False,
    encoding: str | None = None,
    format: str | None = None,
    text_column: str | None = None,
) -> Iterator[Document]:
    """A document without entities for each record, in order. Plain text, JSONL and CSV are streamed.

    Args:
        source: A file, a folder, "-" for standard input, or a list of these.
        whole: Each file is one document of plain text. Otherwise each line is one, even if it is empty.
        format: "text", or a format of annotations. Without it the file's name decides, or a start that is JSON.
        text_column: The heading, the number from 1, or the JSON key.
    """
    for one in sources.as_list(source):
        yield from open_texts(one, whole=whole, encoding=encoding, format=format, text_column=text_column).documents()


def open_texts(
    source: object,
    *,
    whole: bool = False,
    encoding: str | None = None,
    format: str | None = None,
    text_column: str | None = None,
) -> Input:
    """One file or folder, as `read_texts` reads it. It is read up to its first passage, so most faults show at once."""
    if format not in (None, *FORMATS):
        raise EvertagError(f"--input-format {quote(format)} is not known. Choose from: {', '.join(FORMATS)}.")
    if whole and (text_column is not None or format not in (None, "text")):
        raise EvertagError("--whole reads a file as plain text. Leave it out, or --text-column and --input-format.")
    context, path = Context(format=format, encoding=encoding, text_column=text_column), sources.as_path(source)
    if format in ("brat", "azure", "comprehend"):  # Their texts lie in other files.
        drafts = (draft for _, drafts in read_corpora(path, replace(context, tag_names=_ANY_TAGS)) for draft in drafts)
        opened = Input(str(path), "other", map(_from_draft, drafts))
    elif sources.is_folder(path):
        opened = Input(str(path), "other", _read_files(sources.folder_sources(path), str(path), whole, context))
    else:
        opened = _open_file(sources.file_source(path), whole, context, may_unpack=True)
    first = next(opened.passages, None)
    return replace(opened, passages=chain([first] if first else [], opened.passages))


def _read_files(files: Sequence[Source], name: str, whole: bool, context: Context) -> Iterator[Passage]:
    standoff = {file.stem for file in files if file.suffix == ".ann"}
    saved_set = any(file.suffix == ".arrow" for file in files)  # Its JSON files describe it, and hold no text.
    wanted = (".arrow",) if saved_set else _TEXT_SUFFIXES
    readable = [file for file in files if file.suffix in wanted or (context.format and file.suffix != ".ann")]
    if not readable:
        raise EvertagError(f"{name}: holds no text files. Give a file, or a folder of .txt or .jsonl files.")
    if not context.format and (skipped := [file.name for file in files if file.suffix not in (*wanted, ".ann")]):
        listed = ", ".join(skipped[:_MAX_LISTED]) + (", …" if len(skipped) > _MAX_LISTED else "")
        warn(f"{name}: files that are not text were left out ({len(skipped):,}): {listed}.")
    for file in readable:
        yield from _open_file(file, whole or file.stem in standoff, context, may_unpack=False).passages


def _open_file(file: Source, whole: bool, context: Context, *, may_unpack: bool) -> Input:
    findings = Tally(at_once=True)
    with limits.memory_for(file.name):
        opened = _open(file, whole, replace(context, findings=findings), may_unpack)

    def passages() -> Iterator[Passage]:
        with limits.memory_for(file.name):
            yield from opened.passages
        findings.tell()

    return replace(opened, passages=passages())


def _open(file: Source, whole: bool, context: Context, may_unpack: bool) -> Input:
    name, chunks = file.name, file.chunks()
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if sources.is_archive(head):
        data = sources.gather(chunks, name)
        if is_workbook(data, name):
            sheet = sheets.open_workbook(data, name, context.text_column, context.findings)
            return _from_sheet(sheet, Saved(), context)
        if may_unpack:
            return Input(name, "other", _read_files(sources.archive_sources(data, name), name, whole, context))
    detection.refuse_foreign(head, name)
    if detection.is_arrow(head, file.suffix):
        return Input(name, "other", _from_records(arrow_records(sources.gather(chunks, name), name)[0], context))
    if is_docbin(head):
        docs = enumerate(load_docs(sources.gather(chunks, name), name), 1)
        drafts = (
            Draft(d.text, f"{name}, document {i}", words=tuple((t.idx, t.idx + len(t)) for t in d)) for i, d in docs
        )
        return Input(name, "other", map(_from_draft, drafts))

    saved = Saved()
    pieces = decode(chunks, name, context.encoding, context.findings, saved)
    start = next(pieces, "")
    pieces = chain([start], pieces)
    if whole:
        text = "".join(_bounded(pieces, name))
        return Input(name, "lines", iter([Passage(Document(text, place=name), text)]), saved)
    kind = context.format or _format(start, file.suffix, context.text_column)
    if kind == "text":
        return Input(name, "lines", _from_lines(start, pieces, name, context), saved)
    if kind in detection.JSON_FORMATS:
        return _open_json(start, pieces, name, saved, context)
    if kind == "csv":
        return _from_sheet(sheets.open_csv(pieces, name, context.text_column), saved, context)
    return _from_annotations(_as_bytes(pieces, name), name, replace(context, format=kind))


def _format(start: str, suffix: str, text_column: str | None) -> str:
    """Running text can open with a bracket too, so without the suffix JSON takes a key and a colon."""
    if suffix in detection.JSON_SUFFIXES:
        return "jsonl"
    if looks_like_json(start) and (_OPENS_OBJECT.match(start) or _OPENS_RECORDS.match(start)):
        return "jsonl"
    if suffix in detection.CONLL_SUFFIXES or is_webanno(start):
        return "conll"
    return "csv" if suffix in (".csv", ".tsv") or text_column is not None else "text"


def _bounded(pieces: Iterable[str], name: str) -> Iterator[str]:
    n_characters = 0
    for piece in pieces:
        n_characters += len(piece)
        limits.check_record_size(n_characters, name)
        yield piece


def _as_bytes(pieces: Iterable[str], name: str) -> bytes:
    return sources.gather((piece.encode() for piece in pieces), name)


def _from_lines(start: str, pieces: Iterable[str], name: str, context: Context) -> Iterator[Passage]:
    if context.format is None and looks_like_conll(start.splitlines()[:300]):
        message = "each line is taken as a text. If this is CoNLL, say so with --input-format conll."
        context.findings.warning("format", name, message)
    for n, line in enumerate(split_lines(pieces, name, keep_ends=True), 1):
        yield Passage(Document(line.rstrip("\r\n"), place=f"{name}, line {n}"), line)


def _open_json(start: str, pieces: Iterable[str], name: str, saved: Saved, context: Context) -> Input:
    """JSONL a line at a time. An array, or JSON laid out over several lines, is read whole."""
    first = start.lstrip().partition("\n")[0].partition("\r")[0].strip()
    if first[:1] in '{"' and (first.endswith(("}", '"')) or first == start.strip()):
        return Input(name, "jsonl", _from_json_lines(pieces, name, context), saved)
    records = json_records(_as_bytes(pieces, name).decode(), name, context.findings)
    return Input(name, "other", _from_records(unwrapped(list(records)), context))


def _from_json_lines(pieces: Iterable[str], name: str, context: Context) -> Iterator[Passage]:
    for n, line in enumerate(split_lines(pieces, name, keep_ends=True), 1):
        records = list(json_records(line, name, context.findings, first_line=n))
        inner = unwrapped(records) if n == 1 else records
        if len(inner) == 1 and inner is records:
            document, key = record_document(*inner[0], context)
            yield Passage(document, line, key)
        else:
            yield from _from_records(inner, context) if inner else [Passage(None, line)]


def _from_records(records: Iterable[Record], context: Context) -> Iterator[Passage]:
    return (Passage(record_document(value, place, context)[0]) for value, place in records)


def _from_sheet(sheet: sheets.Sheet, saved: Saved, context: Context) -> Input:
    if context.text_column is None and sheet.header and is_word_table(sheet.headings):
        data = sheet.workbook[0] if sheet.workbook else _as_bytes((row.raw for row in sheet.rows), sheet.name)
        return _from_annotations(data, sheet.name, context)
    column = sheets.text_column(sheet, context.text_column, context.findings)
    passages = (Passage(sheet.document(row, column, context.findings), row.raw, row=row) for row in sheet.rows)
    return Input(sheet.name, "sheet", passages, saved, sheet, column)


def _from_annotations(data: bytes, name: str, context: Context) -> Input:
    try:
        drafts = detection.read_file(
            data, name, "", replace(context, encoding=None, tag_names=_ANY_TAGS, findings=Findings())
        )
    except EvertagError as error:
        raise EvertagError(f"{error} Options for annotations go to `evertag convert`; tag its output.") from None
    return Input(name, "other", map(_from_draft, drafts))


def _from_draft(draft: Draft) -> Passage:
    words = None if draft.words is None else fields.visible_words(draft.text, draft.words)
    return Passage(Document(draft.text, words=words, extra=draft.extra, place=draft.place))
