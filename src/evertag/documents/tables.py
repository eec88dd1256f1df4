"""Tagged documents as a new table: a row for each document with a column for each type, or a row for each mention."""

import json
import os
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal

from evertag import arguments
from evertag.annotations.formats.mention_sheets import MENTION_COLUMNS, ORIGIN_COLUMNS, SEPARATOR
from evertag.annotations.writers import own_keys, to_json
from evertag.documents.table_files import MAX_DIGITS, Style, write_rows
from evertag.errors import EvertagError, warn
from evertag.files.delimited import distinct
from evertag.files.outputs import open_output
from evertag.files.spreadsheetml.notation import MAX_CELL_CHARACTERS
from evertag.text.cleaning import clean
from evertag.text.documents import Document, Span
from evertag.text.sentences import into_sentences

FORMATS = ("csv", "tsv", "xlsx")
ROWS = ("documents", "mentions")
_OPTIONAL = ("part", "name", "source")
"""A table of mentions has these columns only where some row fills them."""
_TYPESETTING = re.compile("[;\r\n\u00ad\u200b\ufb00-\ufb06]")
"""The end of `&amp;`, line ends, soft hyphens, zero-width spaces and ligatures. Other text keeps its own dashes."""


def write_table(
    documents: Iterable[Document],
    out: str | os.PathLike[str] | BinaryIO,
    *,
    rows: Literal["documents", "mentions"] = "documents",
    types: Iterable[str] | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write tagged documents as `evertag tag` does. `evertag.read` reads the table again, corrected or not.

    Args:
        out: A path, or a binary stream.
        rows: A row for each document, with a column for each type; or a row for each mention.
        types: The types to show, in order. By default, those that occur.
        format: "csv", "tsv" or "xlsx". By default the end of the path's name.
        overwrite: Replace a file that evertag did not write, or that has been changed since.
    """
    if rows not in ROWS:
        arguments.refuse("rows", rows, '"documents" or "mentions"')
    path = None if hasattr(out, "write") else arguments.path("out", out)
    form = format or (path.suffix[1:].lower() if path else None)
    if form not in FORMATS:
        raise EvertagError(f"The table's format is {form!r}. Give format={' or '.join(map(repr, FORMATS))}.")
    names = None if types is None else arguments.strings("types", types)
    given = arguments.documents("documents", documents)
    with _opening(out, path, arguments.switch("overwrite", overwrite)) as stream:
        write_rows(make_table(given, rows, names, form), stream, Style(form))


@contextmanager
def _opening(out: Any, path: Path | None, overwrite: bool) -> Iterator[BinaryIO]:
    if path is None:
        yield out
        return
    with open_output(path, command="tag", overwrite=overwrite) as stream:
        yield stream


def make_table(documents: Iterable[Document], rows: str, types: Sequence[str] | None, form: str) -> Iterator[list[Any]]:
    """The header, then the rows. The last document may bring a new key, so they wait on disk until it is known."""
    if types is not None:
        documents = (replace(one, entities=tuple(e for e in one.entities if e.type in types)) for one in documents)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        if rows == "mentions":
            yield from _tabulate_mentions(documents, waiting)
        elif form == "xlsx":
            yield from _tabulate_documents((part for one in documents for part in _fit_cell(one)), types or (), waiting)
        else:
            yield from _tabulate_documents(documents, types or (), waiting)


def _tabulate_documents(documents: Iterable[Document], types: Sequence[str], waiting: IO[str]) -> Iterator[list[Any]]:
    keys: dict[str, None] = {}
    names = dict.fromkeys(types)
    for document in documents:
        extra = own_keys(document.extra, ["text"])
        mentions = list_mentions(document)
        keys |= dict.fromkeys(extra)
        names |= dict.fromkeys(mentions)
        waiting.write(to_json([extra, document.text, mentions]) + "\n")
    others = [*(key for key in ORIGIN_COLUMNS if key in keys), *(key for key in keys if key not in ORIGIN_COLUMNS)]
    yield [*others, "text", *distinct(names, [*others, "text"])]
    waiting.seek(0)
    for extra, text, mentions in map(json.loads, waiting):
        yield [*(_as_cell(extra.get(key)) for key in others), text, *(mentions.get(name, "") for name in names)]


def _tabulate_mentions(documents: Iterable[Document], waiting: IO[str]) -> Iterator[list[Any]]:
    keys = dict.fromkeys((*ORIGIN_COLUMNS, *MENTION_COLUMNS))
    unfilled = set(_OPTIONAL)
    for row in mention_rows(documents):
        keys |= dict.fromkeys(row)
        unfilled = {key for key in unfilled if row[key] is None}
        waiting.write(to_json(row) + "\n")
    headings = [key for key in keys if key not in unfilled]
    yield headings
    waiting.seek(0)
    for row in map(json.loads, waiting):
        yield [_as_cell(row.get(key)) for key in headings]


def _as_cell(value: Any) -> Any:
    if type(value) is int and abs(value) >= 10**MAX_DIGITS:
        return str(value)
    return "" if value is None else to_json(value) if isinstance(value, dict | list) else value


def mention_rows(documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
    """A row for each entity of some tagged documents, ready for `pandas.DataFrame`.

    Its keys are `file`, `page`, `part`, `type`, `text`, `name` (a term's clean name), `score`, `source` and
    `sentence`, and then the document's other keys. What is not known is `None`. Wrapped lines are joined.
    """
    for document in arguments.documents("documents", documents):
        if not document.entities:
            continue
        origin = {key: document.extra.get(key) for key in ORIGIN_COLUMNS}
        extra = {key: value for key, value in document.extra.items() if key not in (*ORIGIN_COLUMNS, "tokens")}
        others = own_keys(extra, MENTION_COLUMNS)
        for sentence in into_sentences([document]):
            if not sentence.entities:
                continue
            spans = [(entity.start, entity.end) for entity in sentence.entities]
            context, *texts = _join_lines(sentence.text, [(0, len(sentence.text)), *spans])
            for entity, text in zip(sentence.entities, texts, strict=True):
                values = (entity.type, text, entity.name, entity.score, entity.source, context)
                yield origin | dict(zip(MENTION_COLUMNS, values, strict=True)) | others


def list_mentions(document: Document) -> dict[str, str]:
    """The cell of each type that the document has: each different mention once."""
    found: dict[str, dict[str, None]] = {}
    texts = _join_lines(document.text, [(entity.start, entity.end) for entity in document.entities])
    for entity, text in zip(document.entities, texts, strict=True):
        found.setdefault(entity.type, {})[text] = None
    return {name: SEPARATOR.join(mentions) for name, mentions in found.items()}


def _join_lines(text: str, spans: Sequence[Span]) -> list[str]:
    """Each span's text on one line, with plain spaces and whole words, so that equal mentions make equal cells."""
    pieces = [text[start:end] for start, end in spans]
    typeset = [i for i, piece in enumerate(pieces) if _TYPESETTING.search(piece)]
    if typeset:
        view = clean(text)
        for i in typeset:
            pieces[i] = view.text[slice(*view.clean_span(*spans[i]))]
    return [" ".join(piece.split()) for piece in pieces]


def _fit_cell(document: Document) -> Iterator[Document]:
    """A text that is too long for one of Excel's cells goes on in the next rows."""
    text = document.text
    if len(text) <= MAX_CELL_CHARACTERS:
        yield document
        return
    warn(f"{document.place or 'A document'}: is too long for one of Excel's cells, and takes several rows.")
    entities = deque(document.entities)
    start = 0
    while start < len(text):
        end = _find_cut(text, start)
        inside = []
        while entities and entities[0].start < end:
            entity = entities.popleft()
            end = max(end, entity.end)
            inside.append(replace(entity, start=entity.start - start, end=entity.end - start))
        yield Document(text[start:end], tuple(inside), extra=document.extra, place=document.place)
        start = end


def _find_cut(text: str, start: int) -> int:
    """Half a cell on, which leaves room for an entity that runs over, and for the cells that list the mentions."""
    limit = start + MAX_CELL_CHARACTERS // 2
    if limit >= len(text):
        return len(text)
    for gap in ("\n\n", ". ", "\n", " "):
        if (position := text.rfind(gap, (start + limit) // 2, limit)) >= 0:
            return position + len(gap)
    return limit
