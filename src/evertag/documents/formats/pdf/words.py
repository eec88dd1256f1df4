"""The words of a page, with their boxes, in the order in which the page draws them."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.footnote_marks import is_footnote_mark

# PDFium gives this for a hyphen at the end of a line, and no line end after it.
_LINE_END_HYPHEN = "\x02"
_WORD = re.compile(rf"[^\s\0{_LINE_END_HYPHEN}]++{_LINE_END_HYPHEN}?|{_LINE_END_HYPHEN}")
_POSSIBLE_MARK = re.compile(r"(?<=[^\d\[])[\d\[*†‡§]")
# A raised character stands higher than the one before by at least this share of that one's height.
_MIN_RISE = 0.15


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

    def turn(self, quarters: int) -> "Box":
        """The box after the plane is turned anticlockwise."""
        box = self
        for _ in range(quarters % 4):
            box = Box(-box.top, box.left, -box.bottom, box.right)
        return box


class Word(NamedTuple):
    """A run of a page's characters, from the index `start`. A character beyond U+FFFF may take two of them.

    Attributes:
        box: Where it is once the page is turned by `quarters`, so that the word runs from left to right.
        spaced: The page has a space after it, and not just a gap.
    """

    text: str
    start: int
    box: Box
    quarters: int
    spaced: bool


def read_characters(textpage: pdfium.PdfTextPage) -> str:
    """One for each index. PDFium's own text of a page leaves some out, so that its offsets are not the indices."""
    handle = textpage.raw
    codes = (raw.FPDFText_GetUnicode(handle, i) for i in range(textpage.count_chars()))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


def join_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def find_words(textpage: pdfium.PdfTextPage, characters: str) -> Iterator[Word]:
    for match in _WORD.finditer(characters):
        start, end = match.span()
        quarters = round(raw.FPDFText_GetCharAngle(textpage.raw, start) / (math.pi / 2)) % 4
        mark = _find_footnote_mark(textpage, match, quarters)
        spaced = characters[end : end + 1] == " " and not raw.FPDFText_IsGenerated(textpage.raw, end)
        for first, last in [(start, end)] if mark is None else [(start, mark), (mark, end)]:
            box = find_box(textpage, first).join(find_box(textpage, last - 1)).turn(quarters)
            yield Word(characters[first:last].replace(_LINE_END_HYPHEN, "-"), first, box, quarters, spaced)


def find_box(textpage: pdfium.PdfTextPage, index: int) -> Box:
    """The box of a character, as high as its font."""
    rectangle = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(textpage.raw, index, rectangle)
    return Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)


def _find_footnote_mark(textpage: pdfium.PdfTextPage, word: re.Match[str], quarters: int) -> int | None:
    candidate = _POSSIBLE_MARK.search(word[0])
    if candidate is None or not is_footnote_mark(word[0][: candidate.start()], candidate[0]):
        return None
    index = word.start() + candidate.start()
    before = find_box(textpage, index - 1).turn(quarters)
    mark = find_box(textpage, index).turn(quarters)
    return index if mark.bottom - before.bottom > _MIN_RISE * before.height else None
