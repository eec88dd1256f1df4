"""What a PDF holds beside its pages: its properties and the files attached to it."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.pdf.opening import LOCK
from evertag.documents.passages import File, Hint, Passage

_PROPERTIES = {"Title": Hint.PROSE, "Author": Hint.NAME, "Subject": Hint.PROSE, "Keywords": Hint.PROSE}


def read_properties(pdf: pdfium.PdfDocument, file: File) -> list[Passage]:
    with LOCK:
        values = {key: read_string(raw.FPDF_GetMetaText, pdf.raw, key.encode()) for key in _PROPERTIES}
    place = file.place.within("properties")
    return [Passage(value, place, _PROPERTIES[key], label=key) for key, value in values.items() if value.strip()]


def open_attachments(pdf: pdfium.PdfDocument, file: File) -> Iterator[tuple[Passage, File]]:
    """Each one's name, and the file."""
    with LOCK:
        n_attachments = pdf.count_attachments()
    for i in range(n_attachments):
        with LOCK:
            opened = open_attachment(file, pdf.get_attachment(i))
        yield opened


def open_attachment(file: File, attachment: pdfium.PdfAttachment) -> tuple[Passage, File]:
    name = read_string(raw.FPDFAttachment_GetName, attachment.raw)
    place = file.place.within(f"attachment ({name})")
    try:
        content = bytes(attachment.get_data())
    except pdfium.PdfiumError:
        content = b""  # It is only a reference to a file elsewhere.
    return Passage(name, place, Hint.STRING, label="file"), file.nest(place, name, content)


def read_string(function: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that give the length of a string in UTF-16, and then fill a buffer with it."""
    n_bytes = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (n_bytes // 2))()
    function(*arguments, buffer, n_bytes)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
