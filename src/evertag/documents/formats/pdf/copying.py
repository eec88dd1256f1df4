"""A redacted copy of a PDF. It is a new file, so nothing is in it that was not put there on purpose."""

from collections.abc import Iterable
from typing import BinaryIO

import pypdfium2.raw as raw

from evertag.documents.formats import nested
from evertag.documents.formats.links import edit_link
from evertag.documents.formats.pdf import extras, painting
from evertag.documents.formats.pdf.annotations import Note
from evertag.documents.formats.pdf.opening import LOCK, open_pdf
from evertag.documents.formats.pdf.pages import Page, open_pages
from evertag.documents.formats.pdf.writer import Writer, spell_comment, spell_link
from evertag.documents.passages import Edits, File, Hint, Passage, replace_spans
from evertag.errors import EvertagError


def write_copy(file: File, edits: Edits, out: BinaryIO) -> None:
    with open_pdf(file) as pdf:
        writer = Writer(out)
        for page in open_pages(pdf, file):
            if isinstance(page, Page):
                _copy_page(page, edits, writer)
                _copy_attachments(page.attachments, edits, writer)
            elif edits.drops(page):
                writer.add_empty_page()
            else:
                raise EvertagError(str(page))
        _copy_attachments(extras.open_attachments(pdf, file), edits, writer)
        writer.finish({passage.label: _edit(passage, edits) for passage in extras.read_properties(pdf, file)})


def _copy_attachments(attachments: Iterable[tuple[Passage, File]], edits: Edits, writer: Writer) -> None:
    for name, attachment in attachments:
        if (content := nested.rewrite(attachment, edits)) is not None:
            writer.add_attachment(_edit(name, edits), content)


def _copy_page(page: Page, edits: Edits, writer: Writer) -> None:
    is_dropped = page.unreadable is not None and edits.drops(page.unreadable)
    if page.unreadable and is_dropped and page.unreadable.main:
        writer.add_empty_page()
        return
    covers = [
        cover
        for passage, block in page.find_passages()
        for cover in painting.find_covers(block, edits.replacements(passage))
    ]
    with LOCK:
        if is_dropped:
            covers += [painting.cover_word(word) for word in page.unknown_words]
            for picture in page.pictures:
                raw.FPDFPageObj_SetIsActive(picture, False)
        canvas = painting.render(page.handle)
        runs = painting.paint(page, canvas, covers)
    annotations = [_spell_note(note, canvas, edits) for note in page.notes if not note.is_drawn]
    writer.add_page(canvas, runs, annotations, is_read=page.unreadable is None or is_dropped)


def _spell_note(note: Note, canvas: painting.Canvas, edits: Edits) -> str:
    box = canvas.show_box(note.box)
    if note.text.hint is Hint.STRING:
        return spell_link(box, edit_link(note.text.text, edits.replacements(note.text)))
    return spell_comment(box, _edit(note.text, edits), _edit(note.author, edits) if note.author else "")


def _edit(passage: Passage, edits: Edits) -> str:
    return replace_spans(passage.text, edits.replacements(passage))
