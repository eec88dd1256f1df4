"""Excel workbooks. The parts with something to remove are patched, and the others are copied as they are.

Each row is a record. The main passages are in the columns that the option `text_columns` names, or else in those of
running text on the visible sheets.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, BinaryIO

from evertag.documents.formats.office.package import open_package
from evertag.documents.formats.xlsx.cells import CellEditor
from evertag.documents.formats.xlsx.reading_back import read_back_workbook
from evertag.documents.formats.xlsx.walk import LongList, Walk, claim_nodes
from evertag.documents.passages import Edits, File, Passage, Place, Record, Replacement, Unreadable
from evertag.files import xml
from evertag.files.archives import Content
from evertag.files.spreadsheetml.streaming import StreamedPart

_CHUNK = 1 << 16


def read(file: File) -> Iterator[Record]:
    with open_package(file) as package:
        recorder = _Recorder()
        walk = Walk(package, Edits(recorder.note_passage, recorder.note_unreadable))
        for sheet in walk.sheets():
            for row in sheet.reader.rows():
                sheet.edit_row(row)
                yield from recorder.take(file.place.within(f"sheet {sheet.place.sheet}, row {row.number}"))
            walk.edit_frame(sheet.reader.part)
            yield from recorder.take(sheet.place)
        for part, edit_batch in walk.long_lists():
            for batch in part.batches():
                edit_batch(part.parse(batch))
                yield from recorder.take(package.place_of(part.name))
            walk.edit_frame(part)
            yield from recorder.take(package.place_of(part.name))
        for name in walk.known_parts:
            walk.editor.edit_tree(package.parse(name), package.place_of(name))
            yield from recorder.take(package.place_of(name))
        for name, queries in walk.queries.items():
            yield Record(package.place_of(name), queries.passages())
        yield from package.read_parts(walk.whole_parts, claim_nodes)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    with open_package(file) as package, ExitStack() as spools:
        walk = Walk(package, edits)
        changed: dict[str, Content | None] = {}

        def patch(part: StreamedPart, patch_records: Callable[[IO[bytes]], bool]) -> None:
            spool = spools.enter_context(tempfile.SpooledTemporaryFile(_CHUNK))
            has_changes = patch_records(spool)
            if walk.edit_frame(part) or has_changes:
                changed[part.name] = _read_spool(part, spool)
            else:
                spool.close()

        # The sheets come first, since they tell which shared strings and which numbers must go.
        for sheet in walk.sheets():
            patch(sheet.reader.part, partial(_patch_sheet, sheet))
        for long_list in walk.long_lists():
            patch(long_list.part, partial(_patch_list, long_list))
        rewritten = package.rewrite_parts(walk.whole_parts, edits, claim_nodes)
        for name in walk.known_parts:
            content = rewritten.get(name)
            root = xml.parse_bytes(content, name, str(file.place)) if content else package.parse(name)
            if walk.editor.edit_tree(root, package.place_of(name)):
                rewritten[name] = xml.serialize(root)
        for name, queries in walk.queries.items():
            if content := queries.rewrite(edits):
                changed[name] = content
        package.archive.copy(out, {**changed, **rewritten})


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    with open_package(file) as package:
        yield from read_back_workbook(package)


class _Recorder:
    """Edits that change nothing, and keep what they were asked about."""

    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._unreadable: list[Unreadable] = []

    def note_passage(self, passage: Passage) -> Sequence[Replacement]:
        self._passages.append(passage)
        return ()

    def note_unreadable(self, part: Unreadable) -> bool:
        self._unreadable.append(part)
        return False

    def take(self, place: Place) -> Iterator[Record]:
        """A record of all that came since the last, if anything did."""
        if self._passages or self._unreadable:
            record = Record(place, self._passages, self._unreadable)
            self._passages = []
            self._unreadable = []
            yield record


def _patch_sheet(sheet: CellEditor, spool: IO[bytes]) -> bool:
    """Write the rows as they are to be, and say whether any has changed."""
    has_changes = False
    for batch in sheet.reader.batches():
        changes = [sheet.edit_row(row) for row in batch.rows]
        spool.write(sheet.reader.part.serialize(batch.container) if any(changes) else batch.raw)
        has_changes |= any(changes)
    return has_changes


def _patch_list(long_list: LongList, spool: IO[bytes]) -> bool:
    has_changes = False
    for raw in long_list.part.batches():
        container = long_list.part.parse(raw)
        is_changed = long_list.edit_batch(container)
        spool.write(long_list.part.serialize(container) if is_changed else raw)
        has_changes |= is_changed
    return has_changes


def _read_spool(part: StreamedPart, spool: IO[bytes]) -> Iterator[bytes]:
    spool.seek(0)
    yield part.head
    yield from iter(partial(spool.read, _CHUNK), b"")
    yield part.tail
