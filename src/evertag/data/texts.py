"""Text to be tagged: plain lines, JSONL, or the texts of an annotation file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

from evertag.data import limits, sources
from evertag.data.characters import decode, split_lines
from evertag.data.documents import Document
from evertag.data.findings import Findings, warn_about
from evertag.data.readers import fields
from evertag.data.readers.arrow import arrow_records
from evertag.data.readers.conll import looks_like_conll
from evertag.data.readers.corpora import DATA_SUFFIXES
from evertag.data.readers.detection import CONLL_SUFFIXES, JSON_SUFFIXES, is_arrow, read_file, refuse_foreign
from evertag.data.readers.docbin import is_docbin, load_docs
from evertag.data.readers.drafts import Context
from evertag.data.readers.json_formats import unwrapped
from evertag.data.readers.json_values import Record, json_records, looks_like_json
from evertag.data.readers.label_studio import task_text_key
from evertag.data.readers.records import as_record, text_draft
from evertag.data.readers.table import find_delimiter
from evertag.data.sources import Source
from evertag.errors import EvertagError, warn

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_OPENS_RECORDS = re.compile(r'\s*\[\s*(\{\s*"[^"\n]*"\s*:|\[\s*"|"(?:[^"\\\n]|\\.)*+"\s*,\s*\{)')


def read_texts(source: Paths, *, whole: bool = False, encoding: str | None = None) -> Iterator[Document]:
    """A document without entities for each record, in order. Plain text and JSONL are streamed.

    Args:
        source: A file, a folder, "-" for standard input, or a list of these.
        whole: Each file is one document of plain text. Otherwise each line is one, even if it is empty.
    """
    for one in sources.as_list(source):
        path = sources.as_path(one)
        if sources.is_folder(path):
            yield from _read_files(sources.folder_sources(path), str(path), whole, encoding)
        else:
            yield from _read_file(sources.file_source(path), whole, encoding, may_unpack=True)


def _read_files(files: Sequence[Source], name: str, whole: bool, encoding: str | None) -> Iterator[Document]:
    standoff = {file.stem for file in files if file.suffix == ".ann"}
    readable = [file for file in files if file.suffix in DATA_SUFFIXES]
    if not readable:
        raise EvertagError(f"{name}: holds no text files. Give a file, or a folder of .txt or .jsonl files.")
    if skipped := [file.name for file in files if file.suffix not in (*DATA_SUFFIXES, ".ann")]:
        warn(f"{name}: files that are not text were left out ({len(skipped):,}, such as {skipped[0]}).")
    for file in readable:
        yield from _read_file(file, whole or file.stem in standoff, encoding, may_unpack=False)


def _read_file(file: Source, whole: bool, encoding: str | None, *, may_unpack: bool) -> Iterator[Document]:
    chunks = file.chunks()
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if may_unpack and sources.is_archive(head):
        members = sources.archive_sources(sources.gather(chunks, file.name), file.name)
        yield from _read_files(members, file.name, whole, encoding)
        return
    refuse_foreign(head, file.name)
    context = Context(encoding=encoding)
    told: set[str] = set()
    untold = 0
    for document in _documents(file, head, chunks, whole, context):
        # A stream may never end, so the first finding of each kind is told at once and the rest are only counted.
        for finding in context.findings:
            untold += finding.kind in told
            warn_about([] if finding.kind in told else [finding])
            told.add(finding.kind)
        context.findings.clear()
        yield document
    if untold:
        warn(f"{file.name}: {untold:,} more records had the same faults.")


def _documents(file: Source, head: bytes, chunks: Iterable[bytes], whole: bool, context: Context) -> Iterator[Document]:
    name = file.name
    if is_arrow(head, file.suffix):
        yield from _from_records(arrow_records(sources.gather(chunks, name), name)[0], context)
        return
    if is_docbin(head):
        for i, doc in enumerate(load_docs(sources.gather(chunks, name), name), 1):
            words = tuple((token.idx, token.idx + len(token)) for token in doc if token.text.strip())
            yield Document(doc.text, words=words, place=f"{name}, document {i}")
        return
    pieces = decode(chunks, name, context.encoding, context.findings)
    start = next(pieces, "")
    pieces = chain([start], pieces)
    if whole:
        yield Document("".join(_bounded(pieces, name)), place=name)
    elif _is_json(start, file.suffix):
        yield from _from_records(_json_stream(start, pieces, name, context.findings), context)
    elif _is_annotated(start, file.suffix):
        data = sources.gather((piece.encode() for piece in pieces), name)
        try:
            # The tags are of no concern here: numbered ones need no names, and their findings are not told.
            drafts = read_file(data, name, file.suffix, Context(tag_names=["O"] * 10_000))
        except EvertagError as error:
            raise EvertagError(f"{error} Options for annotations go to `evertag convert`; tag its output.") from None
        for draft in drafts:
            words_given = None if draft.words is None else fields.visible_words(draft.text, draft.words)
            yield Document(draft.text, words=words_given, extra=draft.extra, place=draft.place)
    else:
        if file.suffix in (".csv", ".tsv"):
            warn(f"{name}: each line is taken as plain text, with all its columns. To tag one column, save it alone.")
        for n, line in enumerate(split_lines(pieces, name), 1):
            yield Document(line, place=f"{name}, line {n}")


def _bounded(pieces: Iterable[str], name: str) -> Iterator[str]:
    n_characters = 0
    for piece in pieces:
        n_characters += len(piece)
        limits.check_record_size(n_characters, name)
        yield piece


def _is_json(start: str, suffix: str) -> bool:
    """Running text can open with a bracket too, so without the suffix it takes a key and a colon."""
    if suffix in JSON_SUFFIXES:
        return True
    return looks_like_json(start) and bool(_OPENS_OBJECT.match(start) or _OPENS_RECORDS.match(start))


def _is_annotated(start: str, suffix: str) -> bool:
    lines = start.splitlines()[:300]
    if len(start) > 1000 and len(lines) < 300:
        lines = lines[:-1]  # It may be cut short.
    if suffix in CONLL_SUFFIXES:
        return any(len(line.split()) > 1 and not line.startswith("#") for line in lines) or not lines
    if looks_like_conll(lines):
        return True
    mark = find_delimiter(start, Context())
    return mark is not None and 4 * sum("O" in re.split(r"""[\s,;|"']""", line) for line in lines) > len(lines) > 2


def _json_stream(start: str, pieces: Iterable[str], name: str, findings: Findings) -> Iterator[Record]:
    """JSONL a line at a time. An array, or JSON laid out over several lines, is read whole."""
    first = start.lstrip().partition("\n")[0].partition("\r")[0].strip()
    if first.startswith("{") and (first.endswith("}") or first == start.strip()):
        lines = enumerate(split_lines(pieces, name), 1)
        for n, line in lines:
            records = list(json_records(line, name, findings, first_line=n))
            yield from unwrapped(records) if n == 1 else records
    else:
        text = sources.gather((piece.encode() for piece in pieces), name).decode()
        yield from unwrapped(list(json_records(text, name, findings)))


def _from_records(records: Iterable[Record], context: Context) -> Iterator[Document]:
    for value, place in records:
        record: dict[str, Any] = {"text": value} if isinstance(value, str) else as_record(value, place)
        if fields.text_key(record) is None and fields.words_key(record) is None:
            if not isinstance(record.get("data"), dict):
                raise fields.no_text(record, place, "remove the record")
            data = dict(record["data"])  # A Label Studio task.
            text = data.pop(task_text_key(data, place))
            record = ({"id": record["id"]} if "id" in record else {}) | data | {"text": text}
        draft = text_draft(record, place, context)
        draft.extra.pop("entities", None)
        words = None if draft.words is None else fields.visible_words(draft.text, draft.words)
        if "tokens" in record:
            draft.extra["tokens"] = record["tokens"]  # As given, even where some are empty and so are not words.
        yield Document(draft.text, words=words, extra=draft.extra, place=place)
