"""PDF, through PDFium. No permissive library removes text in place, so a copy is made of pictures of the pages."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from evertag.documents.formats import nested
from evertag.documents.formats.pdf import extras, flow
from evertag.documents.formats.pdf.opening import LOCK, open_pdf
from evertag.documents.formats.pdf.pages import Page, open_pages
from evertag.documents.passages import Edits, File, Passage, Record, Unreadable
from evertag.files import limits


def read(file: File) -> Iterator[Record]:
    blocks: list[flow.Placed] = []
    others: list[Passage] = []
    unreadable: list[Unreadable] = []
    pinned: list[tuple[Passage, File]] = []
    n_characters = 0
    with open_pdf(file) as pdf:
        for page in open_pages(pdf, file):
            if isinstance(page, Unreadable):
                unreadable.append(page)
                continue
            unreadable += [page.unreadable] if page.unreadable else []
            blocks += [flow.place_block(passage, block, page.box) for passage, block in page.find_passages()]
            others += _read_notes(page)
            pinned += page.attachments
            n_characters += sum(len(word.text) for word in page.words)
            limits.check_record_size(n_characters, str(file.place))
        yield Record(file.place, [*flow.order_blocks(blocks), *others, *extras.read_properties(pdf, file)], unreadable)
        for name, attachment in chain(pinned, extras.open_attachments(pdf, file)):
            yield Record(attachment.place, [name])
            yield from nested.read(attachment, main=True)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    from evertag.documents.formats.pdf.copying import write_copy

    write_copy(file, edits, out)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    """The text of each page is PDFium's own, with no layout. A marker must lie on black."""
    from evertag.documents.formats.pdf.painting import has_unpainted_marker

    with open_pdf(file) as pdf:
        for page in open_pages(pdf, file):
            if isinstance(page, Unreadable):
                yield page
                continue
            with LOCK:
                text = page.textpage.get_text_range().replace("\ufffe", "-\n")
                is_unpainted = has_unpainted_marker(page)
            yield Passage(text, page.place)
            yield from _read_notes(page)
            yield from _read_back_attachments(page.attachments)
            yield from [page.unreadable] if page.unreadable else []
            if is_unpainted:
                yield Unreadable(page.place, "has a marker that is not on a black box, so the text under it may show.")
        yield from extras.read_properties(pdf, file)
        yield from _read_back_attachments(extras.open_attachments(pdf, file))


def _read_back_attachments(attachments: Iterable[tuple[Passage, File]]) -> Iterator[Passage | Unreadable]:
    for name, attachment in attachments:
        yield name
        yield from nested.read_back(attachment)


def _read_notes(page: Page) -> Iterator[Passage]:
    """The value of a field is main text only if the page does not show it already."""
    for note in page.notes:
        if note.text.text.strip():
            yield replace(note.text, main=note.text.main and not note.is_drawn)
        if note.author:
            yield note.author
