"""Give a file back with stretches of its texts replaced, and everything else as it was."""

import codecs
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from evertag.annotations import fields
from evertag.annotations.writers import to_json
from evertag.documents.workbook_writers import WorkbookCopy
from evertag.errors import EvertagError
from evertag.files.delimited import Dialect
from evertag.files.json_values import json_records
from evertag.redaction.rewriting_input import Input, Passage
from evertag.text.documents import Document, Entity
from evertag.text.findings import Findings
from evertag.text.words import covering_words

_STRING = r'"(?:[^"\\]|\\.)*+"'
_KEYED_STRING = re.compile(rf"(?:({_STRING})\s*:\s*)?({_STRING})")


def replaced(text: str, changes: Iterable[Entity]) -> str:
    """`changes` are in order and do not overlap. Each one's `text` takes the place of what it spans."""
    parts, position = [], 0
    for change in changes:
        parts += [text[position : change.start], change.text]
        position = change.end
    return "".join([*parts, text[position:]])


def rewritable(source: Input) -> Input:
    """The input, if it can be written back. Each document's `extra` is all that rewriting its record leaves alone."""
    if source.kind == "other":
        raise _not_rewritable(source.name)
    return replace(source, passages=map(_with_all_keys, source.passages)) if source.kind == "jsonl" else source


def _with_all_keys(passage: Passage) -> Passage:
    if (document := passage.document) is None:
        return passage
    if not passage.raw:
        raise _not_rewritable(document.place)

    def others(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: others(item) for key, item in value.items() if (key, item) != (passage.key, document.text)}

    record = _parsed(passage)
    record = fields.without(record, _tokens_key(record, document) or "") if isinstance(record, dict) else {}
    return passage._replace(document=replace(document, extra=others(record)))


def _parsed(passage: Passage) -> Any:
    return next(json_records(passage.raw, "", Findings()))[0]


def _not_rewritable(place: str) -> EvertagError:
    return EvertagError(
        f"{place}: cannot be given back in the form it has. Give one file of plain text, CSV or .xlsx, "
        "or of JSONL with one record on each line."
    )


def rewrite(source: Input, results: Iterable[tuple[Passage, Document | None]], stream: BinaryIO) -> None:
    """Each result's entities are the changes to make, as `replaced` takes them."""
    if source.sheet and source.sheet.workbook:
        copy = WorkbookCopy(*source.sheet.workbook, source.name)
        for passage, document in results:
            if passage.row and document and document.entities:
                copy.put(passage.row.number, source.column, replaced(document.text, document.entities))
        copy.save(stream)
        return
    stream.write(source.saved.mark)
    for passage, document in results:
        text = _changed(source, passage, document) if document and document.entities else passage.raw
        try:
            # An encoding can show late, but until then all was ASCII.
            stream.write(codecs.encode(text, source.saved.encoding))
        except UnicodeEncodeError as error:
            raise EvertagError(
                f"{source.name}: its encoding cannot hold {text[error.start : error.end]!r}. Save it as UTF-8."
            ) from None


def _changed(source: Input, passage: Passage, document: Document) -> str:
    text = replaced(document.text, document.entities)
    if source.sheet and source.sheet.dialect:
        return _with_cell(passage.raw, source.column, text, source.sheet.dialect)
    if source.kind == "jsonl":
        return _with_json_text(passage, document, text)
    return text + passage.raw[len(document.text) :]


def _with_cell(raw: str, column: int, text: str, dialect: Dialect) -> str:
    start, end = (dialect.cell_spans(raw) or [])[column]
    if dialect.quoted and (raw.startswith('"', start) or dialect.delimiter in text):
        text = '"' + text.replace('"', '""') + '"'
    return raw[:start] + text + raw[end:]


def _with_json_text(passage: Passage, document: Document, text: str) -> str:
    """Only the string is replaced, so that numbers, spacing and escapes elsewhere stay as they were written."""

    def swap(match: re.Match[str]) -> str:
        if (match[1] and json.loads(match[1])) != passage.key or json.loads(match[2]) != document.text:
            return match[0]
        return match[0][: match.start(2) - match.start()] + json.dumps(text, ensure_ascii=match[2].isascii())

    if document.words is None and (line := _KEYED_STRING.sub(swap, passage.raw)) != passage.raw:
        return line
    # The record has tokens, which spell the text too, or its text was mended in reading.
    record = _parsed(passage)
    if not isinstance(record, dict) or (passage.key and passage.key not in record):
        raise _not_rewritable(document.place)
    if passage.key:
        record[passage.key] = text
    if document.words is not None:
        if (key := _tokens_key(record, document)) is None:
            raise _not_rewritable(document.place)
        record[key] = _changed_tokens(record[key], document)
    return to_json(record) + passage.raw[len(passage.raw.rstrip("\r\n")) :]


def _tokens_key(record: dict[str, Any], document: Document) -> str | None:
    return next((key for key, value in record.items() if document.words and _spells(value, document)), None)


def _spells(value: object, document: Document) -> bool:
    try:
        return isinstance(value, list) and fields.locate_words(document.text, fields.as_words(value, "")) is not None
    except EvertagError:
        return False


def _changed_tokens(tokens: Sequence[object], document: Document) -> list[object]:
    """Every token that a change touches is replaced, so that lists of tags beside them still line up."""
    words = fields.locate_words(document.text, fields.as_words(tokens, document.place)) or ()
    changed = list(tokens)
    for change in document.entities:
        for i in range(*covering_words(words, change.start, change.end)):
            changed[i] = token | {"text": change.text} if isinstance(token := tokens[i], dict) else change.text
    return changed
