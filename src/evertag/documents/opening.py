"""Tell what a file is, and open it: for its documents, or for all its passages."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import BinaryIO, cast

from evertag.annotations import detection
from evertag.annotations.corpora import DATA_SUFFIXES
from evertag.annotations.drafts import Context
from evertag.annotations.formats.conll import looks_like_conll
from evertag.documents import inputs, origins
from evertag.documents.folders import TextFile
from evertag.documents.formats import registry
from evertag.documents.formats.lines import SAMPLE_LINES
from evertag.documents.inputs import Entry, Input
from evertag.documents.passages import File, Place, Unreadable
from evertag.errors import EvertagError, warn
from evertag.files import sources
from evertag.files.characters import decode
from evertag.files.project.reading import is_database, is_database_content, read_sentences
from evertag.text.documents import Document
from evertag.text.findings import Findings, quote

_DOCUMENT_FORMATS = ("pdf", "docx", "html", "markdown", "eml", "mbox")
FORMATS = ("text", *detection.FORMATS, *_DOCUMENT_FORMATS)
_BINARY_FORMATS = ("pdf", "docx", "xlsx", "zip")
"""Their content leaves no doubt, so they are read as what they are, whatever format was asked for."""
_PLAIN_FORMATS = {"text": "lines", "csv": "csv", **dict.fromkeys(detection.JSON_FORMATS, "json")}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The user's choices, as `read_texts` describes them."""

    whole: bool = False
    encoding: str | None = None
    format: str | None = None
    text_column: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise EvertagError(f"--input-format {quote(self.format)} is not known. Choose from: {', '.join(FORMATS)}.")
        if self.whole and (self.text_column is not None or self.format not in (None, "text", *_DOCUMENT_FORMATS)):
            raise EvertagError("--whole reads a file as plain text. Leave it out, or --text-column and --input-format.")

    def context(self, findings: Findings) -> Context:
        return Context(format=self.format, encoding=self.encoding, text_column=self.text_column, findings=findings)


def open_documents(
    given: TextFile, reading: Reading, findings: Findings, tell_unread: Callable[[Unreadable], None]
) -> Input | File:
    """The file's documents. An archive has none of its own, and is given back to be listed."""
    name = given.name
    if name == sources.TYPED_TEXT:
        return Input.from_documents([Document(given.source.load().decode(errors="surrogatepass"))])
    if given.path is not None and is_database(given.path):
        return _open_project(given, None)
    rest = given.source.chunks()
    head = next(rest, b"")
    chunks = chain([head], rest)
    if is_database_content(head):
        return _open_project(given, sources.gather(chunks, name))
    kind = _detect(given, head, reading)
    if kind in (*_DOCUMENT_FORMATS, *_BINARY_FORMATS):
        file = _make_seekable(given, chunks, reading)
        file = replace(file, format=_detect_archive(file) if kind == "zip" else kind)
        if file.format == "zip":
            return file
        if file.format != "xlsx":
            return Input.from_documents(_read_records(file, reading, tell_unread))
        opened = inputs.open_workbook(file, reading.context(findings))
    elif inputs.is_binary_corpus(head, given.source.suffix):
        opened = inputs.open_binary_corpus(sources.gather(chunks, name), name, reading.context(findings))
    else:
        _refuse_unknown(given, head, kind, reading)
        by_line = not given.in_folder or reading.format == "text"
        context = reading.context(findings)
        opened = inputs.open_text(chunks, name, given.source.suffix, context, whole=reading.whole, by_line=by_line)
    return opened if name == sources.STANDARD_INPUT else name_origins(opened, name)


def name_origins(opened: Input, name: str) -> Input:
    entries = (Entry(document and origins.add_origin(document, name), row) for document, row in opened.entries)
    return replace(opened, entries=entries)


def open_passages(given: TextFile, reading: Reading, text_columns: Sequence[str] = ()) -> File:
    """The file for the registry of formats, which can read all of it again and again, and write it back."""
    if given.name == sources.TYPED_TEXT:
        return File.from_bytes(given.name, given.source.load(), format="lines", encoding="utf-8")
    if given.path is not None and is_database(given.path):
        raise _cannot_write(given, "a project or a database")
    with closing(given.source.chunks()) as rest:
        head = next(rest, b"")
        chunks = chain([head], rest)
        kind = _detect(given, head, reading)
        if kind in (*_DOCUMENT_FORMATS, *_BINARY_FORMATS):
            file = _make_seekable(given, chunks, reading)
            kind = _detect_archive(file) if kind == "zip" else kind
        else:
            kind = _tell_plain_format(given, head, kind, reading, text_columns)
            file = _make_seekable(given, chunks, reading, streamed=True)
    by_line = not reading.whole and (not given.in_folder or reading.format == "text")
    return replace(file, format=kind, options={"by_line": by_line, "text_columns": tuple(text_columns)})


def _detect(given: TextFile, head: bytes, reading: Reading) -> str | None:
    """The format's name in the registry. Office files count as "zip" here, since their start does not tell more."""
    if sources.is_archive(head):
        return "zip"
    found = registry.detect(File.from_bytes(given.name, head))
    if found in _BINARY_FORMATS or reading.format is None:
        return found
    return reading.format if reading.format in _DOCUMENT_FORMATS else None


def _detect_archive(file: File) -> str:
    if (kind := registry.detect(file)) is None:
        raise EvertagError(f"{file.place}: is an office document that cannot be read. Save it as DOCX, XLSX or PDF.")
    return kind


def _refuse_unknown(given: TextFile, head: bytes, kind: str | None, reading: Reading) -> None:
    """A file that is named on its own is read as text if it can be. In a folder its name has to say so."""
    file = File.from_bytes(given.name, head)
    detection.refuse_foreign(head, given.name)
    is_unknown = kind is None and reading.format is None and given.source.suffix not in DATA_SUFFIXES
    if registry.is_picture(file) or (is_unknown and given.in_folder):
        raise EvertagError(f"{given.name}: {registry.explain_unknown(file)}")


def _tell_plain_format(
    given: TextFile, head: bytes, kind: str | None, reading: Reading, text_columns: Sequence[str]
) -> str:
    if is_database_content(head) or inputs.is_binary_corpus(head, given.source.suffix):
        raise _cannot_write(given, "a database or a corpus in a binary format")
    _refuse_unknown(given, head, kind, reading)
    told = reading.format
    if told is None:
        start = next(decode([head], given.name, reading.encoding, Findings()), "")
        column = None if kind == "lines" and given.in_folder else next(iter(text_columns), None)
        told = inputs.tell_format(start, given.source.suffix, column)
        if told == "text" and looks_like_conll(start.splitlines()[:SAMPLE_LINES]):
            told = "conll"
    if told not in _PLAIN_FORMATS:
        raise _cannot_write(given, "a file of tagged words")
    return _PLAIN_FORMATS[told]


def _cannot_write(given: TextFile, what: str) -> EvertagError:
    return EvertagError(
        f"{given.name}: is {what}, which cannot be given back in the form it has. "
        "Write it as JSONL with `evertag convert`. If it is plain text, say so with --input-format text."
    )


def _make_seekable(given: TextFile, chunks: Iterable[bytes], reading: Reading, *, streamed: bool = False) -> File:
    """A pipe is held in memory. So is gzip, which is slow to seek in, unless it will only be `streamed`."""
    if given.path is not None and not sources.is_gzipped(given.path):
        opener = File.from_path(given.path).open
    elif given.path is not None and streamed:
        opener = cast(Callable[[], BinaryIO], partial(gzip.open, given.path))
    else:
        opener = File.from_bytes(given.name, sources.gather(chunks, given.name)).open
    place = Place(given.name)
    return File(
        place, given.relative.name, opener, encoding=reading.encoding, depth=given.depth, inflation=given.inflation
    )


def _read_records(file: File, reading: Reading, tell_unread: Callable[[Unreadable], None]) -> Iterator[Document]:
    """A file with no text, and nothing wrong with it, gives an empty document, so that it still has its row."""
    is_silent = True
    for record in registry.read(file):
        for part in record.unreadable:
            if part.main:
                is_silent = False
                tell_unread(part)
        for document in origins.split_pages(record, whole=reading.whole):
            is_silent = False
            yield document
    if is_silent:
        warn(f"{file.place}: has no text, so its result is empty.")
        yield origins.add_origin(Document("", place=str(file.place)), str(file.place))


def _open_project(given: TextFile, data: bytes | None) -> Input:
    """Its sentences keep the origins that they came with."""
    if given.in_folder:
        warn(f"{given.name}: is a project or a database, and was left out. To read it, name it on its own.")
        return Input.from_documents([])
    return Input.from_documents(
        sentence if "file" in sentence.extra else origins.add_origin(sentence, given.name)
        for sentence in read_sentences(given.name, data)
    )
