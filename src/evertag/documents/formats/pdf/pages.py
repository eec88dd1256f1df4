"""One page: its text in blocks, its notes and form fields, and what on it cannot be read."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.pdf import annotations
from evertag.documents.formats.pdf.annotations import Note
from evertag.documents.formats.pdf.layout import Block, find_blocks
from evertag.documents.formats.pdf.opening import LOCK
from evertag.documents.formats.pdf.words import Box, Word, find_words, join_surrogates, read_characters
from evertag.documents.passages import File, Passage, Place, Unreadable
from evertag.files import limits

READ_PAGE_TAG = "EvertagPage"
"""It marks a picture of a page whose text is all in the text layer above it."""

# A narrower picture is a rule or a shadow, and can hold no letters.
_MIN_PICTURE_PIXELS = 8
# A page is a scan if pictures cover this share of it, and it has no more words than a stamp or a page number adds.
_SCAN_COVER = 0.5
_MAX_STAMP_WORDS = 20
# A short name in outlines takes this many segments, and a round letter more than a box with round corners.
_MIN_OUTLINE_SEGMENTS = 200
_MIN_LETTER_SEGMENTS = 24
# Up to this share of words in an unknown font may be formulas or symbols, and the text is still worth tagging.
_MAX_UNKNOWN_SHARE = 0.2
_UNKNOWN_CHARACTERS = re.compile("[\x01-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]{3}")
_PLAIN_WORD = re.compile(r"\W*(?:[A-Z]?[a-z]+|[\d.,]+)\W*")


@dataclass(frozen=True, slots=True)
class Page:
    """An open page, with the looks of its annotations and fields made part of it. Its handles need `LOCK`."""

    place: Place
    handle: pdfium.PdfPage
    textpage: pdfium.PdfTextPage
    box: Box
    words: list[Word]
    unknown_words: list[Word]
    notes: list[Note]
    attachments: list[tuple[Passage, File]]
    pictures: list[Any]
    unreadable: Unreadable | None

    def find_passages(self) -> Iterator[tuple[Passage, Block]]:
        for block in find_blocks(self.words):
            text = "".join(word.text + gap for word, gap in zip(block.words, block.separators, strict=True))
            yield Passage(join_surrogates(text), self.place, main=True), block


def open_pages(pdf: pdfium.PdfDocument, file: File) -> Iterator[Page | Unreadable]:
    """Each page, or the reason why it cannot be opened. A page is closed when the next is asked for."""
    with LOCK:
        n_pages = len(pdf)
    for index in range(n_pages):
        place = file.place._replace(page=index + 1)
        try:
            with LOCK:
                page = _open_page(pdf, index, file, place)
        except pdfium.PdfiumError:
            yield Unreadable(place, "is damaged. Copy or save the file again.", main=True)
            continue
        yield page
        with LOCK:
            page.handle.close()


def _open_page(pdf: pdfium.PdfDocument, index: int, file: File, place: Place) -> Page:
    handle = pdf[index]
    notes = list(annotations.read_notes(pdf, handle, place))
    attachments = annotations.open_pinned_files(pdf, handle, file)
    if annotations.flatten(handle):
        handle.close()
        handle = pdf[index]
    textpage = handle.get_textpage()
    limits.check(textpage.count_chars(), limits.MAX_PAGE_CHARACTERS, "characters on one page", str(place))
    characters = read_characters(textpage)
    words = list(find_words(textpage, characters))
    drawn = "".join(characters.split())
    notes = [note._replace(is_drawn=note.text.main and "".join(note.text.text.split()) in drawn) for note in notes]
    box = Box(*handle.get_bbox())
    pictures = [one for one in find_objects(handle, raw.FPDF_PAGEOBJ_IMAGE) if _can_hold_text(one)]
    pictures += _find_outlines(handle)
    unknown_words = [word for word in words if _is_unknown(textpage, word)]
    unreadable = _find_unreadable(handle, place, len(words), len(unknown_words), pictures)
    return Page(place, handle, textpage, box, words, unknown_words, notes, attachments, pictures, unreadable)


def find_objects(handle: pdfium.PdfPage, kind: int) -> Iterator[Any]:
    """The page's objects of one kind, with those inside its forms, to any depth that PDFium draws."""
    pending = [raw.FPDFPage_GetObject(handle.raw, i) for i in range(raw.FPDFPage_CountObjects(handle.raw))]
    while pending:
        one = pending.pop()
        found = raw.FPDFPageObj_GetType(one)
        if found == raw.FPDF_PAGEOBJ_FORM:
            pending += [raw.FPDFFormObj_GetObject(one, i) for i in range(raw.FPDFFormObj_CountObjects(one))]
        elif found == kind:
            yield one


def find_bounds(one: Any) -> Box:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(one, *sides)
    return Box(*(side.value for side in sides))


def is_picture_of_read_page(picture: Any) -> bool:
    if raw.FPDFPageObj_CountMarks(picture) != 1:
        return False
    name = (ctypes.c_ushort * (len(READ_PAGE_TAG) + 1))()
    raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(picture, 0), name, ctypes.sizeof(name), ctypes.c_ulong())
    return bytes(name).decode("utf-16-le", "replace") == f"{READ_PAGE_TAG}\0"


def _can_hold_text(picture: Any) -> bool:
    width = ctypes.c_uint()
    height = ctypes.c_uint()
    raw.FPDFImageObj_GetImagePixelSize(picture, width, height)
    return min(width.value, height.value) >= _MIN_PICTURE_PIXELS and not is_picture_of_read_page(picture)


def _find_outlines(handle: pdfium.PdfPage) -> list[Any]:
    """Curves that may be letters, as in a logo or a signature. There are none unless they could spell a name."""
    curves = [path for path in find_objects(handle, raw.FPDF_PAGEOBJ_PATH) if _is_intricate(path)]
    return curves if sum(map(raw.FPDFPath_CountSegments, curves)) >= _MIN_OUTLINE_SEGMENTS else []


def _is_intricate(path: Any) -> bool:
    if raw.FPDFPath_CountSegments(path) < _MIN_LETTER_SEGMENTS:
        return False
    segments = (raw.FPDFPath_GetPathSegment(path, i) for i in range(_MIN_LETTER_SEGMENTS))
    return raw.FPDF_SEGMENT_BEZIERTO in map(raw.FPDFPathSegment_GetType, segments)


def _find_unreadable(
    handle: pdfium.PdfPage, place: Place, n_words: int, n_unknown: int, pictures: list[Any]
) -> Unreadable | None:
    cover = sum(box.width * box.height for box in map(find_bounds, pictures))
    is_covered = cover > _SCAN_COVER * handle.get_width() * handle.get_height()
    if (pictures and not n_words) or (is_covered and n_words <= _MAX_STAMP_WORDS):
        return Unreadable(place, "is a scan or a picture, with no text layer. Run OCR on it.", main=True)
    paths = () if n_words else find_objects(handle, raw.FPDF_PAGEOBJ_PATH)
    if sum(map(raw.FPDFPath_CountSegments, paths)) >= _MIN_OUTLINE_SEGMENTS:
        return Unreadable(place, "is a drawing, with no text layer. Run OCR on it.", main=True)
    if n_unknown:
        reason = "has text in a font that does not say which letters it shows. Run OCR on it."
        return Unreadable(place, reason, main=n_unknown > _MAX_UNKNOWN_SHARE * n_words)
    if pictures:
        return Unreadable(place, "has a picture, whose text cannot be read. Run OCR on it.", picture=True)
    return None


def _is_unknown(textpage: pdfium.PdfTextPage, word: Word) -> bool:
    """Without a map to Unicode, PDFium gives a font's own codes. Those of old fonts are often the right letters."""
    if _UNKNOWN_CHARACTERS.search(word.text):
        return True
    if len(word.text) < 3 or _PLAIN_WORD.fullmatch(word.text):
        return False
    return all(raw.FPDFText_HasUnicodeMapError(textpage.raw, word.start + i) == 1 for i in range(3))
