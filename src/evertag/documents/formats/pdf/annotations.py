"""What lies on top of a page: comments, links, form fields and pinned files. The caller holds `LOCK`."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.pdf.extras import open_attachment, read_string
from evertag.documents.formats.pdf.words import Box
from evertag.documents.passages import File, Hint, Passage, Place

_NOT_DRAWN = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TEXT_FIELDS = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


class Note(NamedTuple):
    """A comment, a link, or the value of a form field. `is_drawn` says that the page shows a field's value."""

    box: Box
    text: Passage
    author: Passage | None = None
    is_drawn: bool = False


def _iterate_annotations(handle: pdfium.PdfPage) -> Iterator[Any]:
    for i in range(raw.FPDFPage_GetAnnotCount(handle.raw)):
        annotation = raw.FPDFPage_GetAnnot(handle.raw, i)
        try:
            yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def flatten(handle: pdfium.PdfPage) -> bool:
    """Move what annotations and fields draw into the page, where its characters have boxes. Say if there was any."""
    if all(raw.FPDFAnnot_GetSubtype(one) in _NOT_DRAWN for one in _iterate_annotations(handle)):
        return False
    # Flattening takes a page that inherits its size for one of US Letter.
    box = handle.get_bbox()
    handle.set_mediabox(*box)
    handle.set_cropbox(*box)
    return raw.FPDFPage_Flatten(handle.raw, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS


def read_notes(pdf: pdfium.PdfDocument, handle: pdfium.PdfPage, place: Place) -> Iterator[Note]:
    for annotation in _iterate_annotations(handle):
        rectangle = raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(annotation, rectangle)
        box = Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        match raw.FPDFAnnot_GetSubtype(annotation):
            case raw.FPDF_ANNOT_WIDGET:
                note = Note(box, _read_field(pdf, annotation, place))
            case raw.FPDF_ANNOT_LINK:
                note = Note(box, Passage(_read_target(pdf, annotation), place.within("link"), Hint.STRING))
            case raw.FPDF_ANNOT_POPUP:
                continue
            case _:
                text = Passage(read_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"), place.within("note"))
                author = read_string(raw.FPDFAnnot_GetStringValue, annotation, b"T")
                note = Note(box, text, Passage(author, text.place, Hint.NAME, label="author") if author else None)
        if note.text.text.strip() or note.author:
            yield note


def _read_field(pdf: pdfium.PdfDocument, widget: Any, place: Place) -> Passage:
    if pdf.formenv:
        is_text = raw.FPDFAnnot_GetFormFieldType(pdf.formenv.raw, widget) in _TEXT_FIELDS
        value = read_string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv.raw, widget) if is_text else ""
        name = read_string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv.raw, widget)
    else:
        is_text = read_string(raw.FPDFAnnot_GetStringValue, widget, b"FT") != "Btn"
        value = read_string(raw.FPDFAnnot_GetStringValue, widget, b"V") if is_text else ""
        name = read_string(raw.FPDFAnnot_GetStringValue, widget, b"T")
    return Passage(value, place.within("form field"), main=True, label=name)


def _read_target(pdf: pdfium.PdfDocument, annotation: Any) -> str:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    target = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(pdf.raw, action, None, 0) + 1)
    raw.FPDFAction_GetURIPath(pdf.raw, action, target, len(target))
    return unquote(target.value.decode(errors="replace"))


def open_pinned_files(pdf: pdfium.PdfDocument, handle: pdfium.PdfPage, file: File) -> list[tuple[Passage, File]]:
    pinned = filter(None, map(raw.FPDFAnnot_GetFileAttachment, _iterate_annotations(handle)))
    return [open_attachment(file, pdfium.PdfAttachment(one, pdf)) for one in pinned]
