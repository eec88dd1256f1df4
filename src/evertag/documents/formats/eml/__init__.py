"""One mail. Its subject and body are a record, and each attachment is another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from evertag.documents.formats import nested
from evertag.documents.formats.eml import contents, headers, mime
from evertag.documents.formats.eml.parts import Visit, Walk, match_start
from evertag.documents.formats.eml.reading_back import read_back_message
from evertag.documents.formats.links import strip_brackets
from evertag.documents.passages import Edits, File, Hint, Passage, Record, Unreadable, replace_spans

_SHOWN_FIELDS = ("from", "to", "date", "subject")
_DROPPED_PART = b"Content-Type: text/plain\n\nA part that could not be read was left out.\n"

_Change = tuple[int, int, bytes]


def read(file: File) -> Iterator[Record]:
    content = file.load()
    visits = list(Walk(file, content))
    passages = _read_envelope(file, content)
    for visit in visits:
        passages += [passage for field in visit.part.fields for passage in headers.read_field(field, visit.place)]
    bodies = _read_bodies([visit for visit in visits if contents.is_body(visit.part.headers)])
    passages += [passage for record in bodies for passage in record.passages]
    unreadable = [part for record in bodies for part in record.unreadable]
    values = {field.name.lower(): field.value for field in visits[0].part.fields}
    extra = {name: headers.decode_words(values.get(name, "")) for name in _SHOWN_FIELDS}
    yield Record(file.place, passages, unreadable, extra)
    for visit in visits:
        if not contents.is_body(visit.part.headers):
            yield from _read_part(visit, main=not contents.is_decoration(visit.part.headers))


def _read_envelope(file: File, content: bytes) -> list[Passage]:
    envelope = match_start(content)["envelope"]
    return [Passage(mime.decode_header_bytes(envelope), file.place.within("envelope"), Hint.STRING)] if envelope else []


def _read_bodies(visits: list[Visit]) -> list[Record]:
    """The twins are the text only if the form that is shown has none, as when it is a picture or an invitation."""
    shown = [record for visit in visits if not visit.is_twin for record in _read_part(visit, main=True)]
    has_text = any(passage.main for record in shown for passage in record.passages)
    twins = []
    for visit in visits:
        if visit.is_twin:
            # A preamble has no header fields, and is only a note to programs that know no MIME.
            twins += _read_part(visit, main=not has_text and bool(visit.part.fields))
    return shown + twins


def _read_part(visit: Visit, *, main: bool) -> list[Record]:
    if isinstance(visit.body, Unreadable):
        return [Record(visit.body.place, unreadable=[replace(visit.body, main=main)])]
    return nested.read(visit.body, main=main) if visit.body else []


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    content = file.load()
    line_end = b"\r\n" if content[: content.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
    visits = list(Walk(file, content))
    changes = list(_rewrite_envelope(file, content, edits))
    changes += [change for visit in visits for change in _rewrite_part(visit, edits, line_end)]
    if changes:
        void = {field.start: (field.start, field.end, b"") for field in visits[0].part.fields if _is_void(field)}
        changes = [*(change for change in changes if change[0] not in void), *void.values()]
    position = 0
    for start, end, new in sorted(changes):
        out.write(content[position:start] + new)
        position = end
    out.write(content[position:])


def _is_void(field: mime.Field) -> bool:
    return field.name.lower() == "content-length" or headers.holds_encoded_data(field)


def _rewrite_envelope(file: File, content: bytes, edits: Edits) -> Iterator[_Change]:
    for passage in _read_envelope(file, content):
        if replacements := edits.replacements(passage):
            start, end = match_start(content).span("envelope")
            yield start, end, replace_spans(passage.text, strip_brackets(replacements)).encode()


def _rewrite_part(visit: Visit, edits: Edits, line_end: bytes) -> Iterator[_Change]:
    part = visit.part
    is_dropped = isinstance(visit.body, Unreadable) and edits.drops(visit.body)
    if isinstance(visit.body, File):
        body = nested.rewrite(visit.body, edits)
        is_dropped = body is None
        if body is not None and body != visit.body.load():
            yield part.body_start, part.end, mime.encode_body(body, part, line_end)
    for field in part.fields:
        if is_dropped and field.name.lower().startswith("content-"):
            yield field.start, field.end, b""
        elif (value := headers.rewrite_field(field, visit.place, edits)) is not None:
            yield field.start, field.end, f"{field.name}: {value}\n".encode().replace(b"\n", line_end)
    if is_dropped:
        headers_end = part.fields[-1].end if part.fields else part.start
        yield headers_end, part.end, _DROPPED_PART.replace(b"\n", line_end)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    content = file.load()
    yield from _read_envelope(file, content)
    yield from read_back_message(file, content[match_start(content).end() :])
