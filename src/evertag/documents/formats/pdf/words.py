"""The words of a page, with their boxes, in the order in which the page draws them."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.footnote_marks import SIGHT, is_footnote_mark

# PDFium gives this for a hyphen at the end of a line, and no line end after it.
_LINE_END_HYPHEN = "\x02"
_WORD = re.compile(rf"[^\s\0{_LINE_END_HYPHEN}]++{_LINE_END_HYPHEN}?|{_LINE_END_HYPHEN}")
_POSSIBLE_MARK = re.compile(r"(?<=[^\s\d\[])[\d\[*†‡§]|(?<=\d)[^\W\d]")
_MAX_MARK_DIGITS = 3
_NOTE_NUMBER = re.compile(rf"(?<=\n)\d{{1,{_MAX_MARK_DIGITS}}}(?=[^\da-z.,:)%/-])")
# A raised character stands higher than its neighbour by at least this share of the font's size.
_MIN_RISE = 0.2
# A word is at most this many times as high as its font's size, and the size at most this many times its height.
_MAX_HEIGHT = 2.5
_MAX_SIZE = 30
# The lines of a scan lie askew by up to this many degrees, and still count as straight.
_MAX_SKEW = 5
DESCENT = 0.2
"""The share of a line's height that lies below its baseline."""


class Box(NamedTuple):
    """A rectangle in points, with y going up."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def join(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.bottom, other.bottom),
            max(self.right, other.right),
            max(self.top, other.top),
        )

    def turn(self, degrees: int) -> "Box":
        """The box around this one after the plane is turned anticlockwise."""
        if degrees % 360 == 0:
            return self
        rotation = pdfium.PdfMatrix().rotate(degrees, ccw=True)
        return Box(*rotation.on_rect(*self))


class Word(NamedTuple):
    """A run of a page's characters, from the index `start`. A character beyond U+FFFF may take two of them.

    `box` is where it lies once the page is turned by `angle` degrees, so that the word runs from left to right.
    """

    text: str
    start: int
    box: Box
    angle: int


def read_characters(textpage: pdfium.PdfTextPage) -> str:
    """One for each index. PDFium's own text of a page leaves some out, so that its offsets are not the indices."""
    handle = textpage.raw
    codes = (raw.FPDFText_GetUnicode(handle, i) for i in range(textpage.count_chars()))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


def join_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def find_words(textpage: pdfium.PdfTextPage, characters: str) -> Iterator[Word]:
    awaited_notes: set[str] = set()
    for match in _WORD.finditer(characters):
        start, end = match.span()
        # A note's own number need not be raised, so it is told by the mark that pointed to it.
        number = _NOTE_NUMBER.match(characters, start, end)
        if number and number[0] in awaited_notes:
            awaited_notes.remove(number[0])
            yield make_word(textpage, number[0], start)
            start = number.end()
        for mark in _POSSIBLE_MARK.finditer(characters, start, end):
            if mark.start() > start and _borders_on_mark(textpage, characters, start, mark.start()):
                yield make_word(textpage, characters[start : mark.start()], start)
                start = mark.start()
                awaited_notes.add(characters[start:end])
        yield make_word(textpage, characters[start:end], start)


def make_word(textpage: pdfium.PdfTextPage, text: str, start: int) -> Word:
    """Its height comes from its baseline and the size of its font, since some fonts state no height of their own."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(textpage.raw, start, matrix)
    angle = round(-math.degrees(math.atan2(matrix.b, matrix.a)))
    if min(angle % 90, -angle % 90) <= _MAX_SKEW:
        angle = 90 * round(angle / 90) % 360
    box = find_box(textpage, start).turn(angle).join(find_box(textpage, start + len(text) - 1).turn(angle))
    size = abs(raw.FPDFText_GetFontSize(textpage.raw, start)) * math.hypot(matrix.c, matrix.d)
    # A font that is made of drawings has a scale of its own, which its size does not show.
    if box.height < _MAX_HEIGHT * size < _MAX_HEIGHT * _MAX_SIZE * box.height:
        x = ctypes.c_double()
        y = ctypes.c_double()
        raw.FPDFText_GetCharOrigin(textpage.raw, start, x, y)
        bottom = Box(x.value, y.value, x.value, y.value).turn(angle).bottom - DESCENT * size
        box = Box(box.left, bottom, box.right, bottom + size)
    return Word(text.replace(_LINE_END_HYPHEN, "-"), start, box, angle)


def find_box(textpage: pdfium.PdfTextPage, index: int) -> Box:
    """The box of a character, with the space that its font puts around it."""
    rectangle = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(textpage.raw, index, rectangle)
    return Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)


def _borders_on_mark(textpage: pdfium.PdfTextPage, characters: str, start: int, index: int) -> bool:
    """Whether a footnote's mark starts at the index, or the mark that opens the footnote itself ends there."""
    is_opening = index - start <= _MAX_MARK_DIGITS and characters[start:index].isdigit()
    if not is_opening and not is_footnote_mark(characters[max(start, index - SIGHT) : index], characters[index]):
        return False
    before = make_word(textpage, characters[index - 1], index - 1).box
    after = make_word(textpage, characters[index], index).box
    return abs(after.bottom - before.bottom) > _MIN_RISE * max(before.height, after.height)
