"""Files inside files. One that cannot be read is a part that cannot be read, and does not stop the file around it."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Passage, Record, Replacement, Unreadable
from evertag.errors import EvertagError


def read(file: File, *, main: bool) -> list[Record]:
    """With `main`, its text is text to be tagged, as an attachment's is and the data behind a chart is not."""
    records = _try_reading(file)
    if isinstance(records, Unreadable):
        records = [Record(file.place, unreadable=[records])]
    return records if main else list(map(_set_aside, records))


def rewrite(file: File, edits: Edits) -> bytes | None:
    """The content with the edits made, or None if the file is dropped. Without any edit, it is the same bytes."""
    records = _try_reading(file)
    if isinstance(records, Unreadable):
        return None if edits.drops(records) else file.load()
    changed = False

    def find_replacements(passage: Passage) -> Sequence[Replacement]:
        nonlocal changed
        replacements = edits.replacements(passage)
        changed = changed or bool(replacements)
        return replacements

    def drops(part: Unreadable) -> bool:
        nonlocal changed
        dropped = edits.drops(part)
        changed = changed or dropped
        return dropped

    out = io.BytesIO()
    registry.write(file, Edits(find_replacements, drops), out)
    return out.getvalue() if changed else file.load()


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    try:
        yield from registry.read_back(file)
    except EvertagError as error:
        yield _describe_failure(file, error)


def _try_reading(file: File) -> list[Record] | Unreadable:
    try:
        return list(registry.read(file))
    except EvertagError as error:
        return _describe_failure(file, error)


def _describe_failure(file: File, error: EvertagError) -> Unreadable:
    reason = str(error).removeprefix(str(file.place)).lstrip(":, ")
    return Unreadable(file.place, reason, main=True, picture=registry.is_picture(file))


def _set_aside(record: Record) -> Record:
    passages = [replace(passage, main=False) for passage in record.passages]
    return replace(record, passages=passages, unreadable=[replace(part, main=False) for part in record.unreadable])
