"""Render a page, paint over what is to be removed, and say which text can still be seen."""

import ctypes
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.formats.pdf.layout import Block
from evertag.documents.formats.pdf.pages import Page, find_bounds, find_objects, is_picture_of_read_page
from evertag.documents.formats.pdf.words import Box, Word, join_surrogates, make_word
from evertag.documents.passages import Replacement

# 150 dots to the inch keep footnotes legible. A poster gets fewer, so that its picture fits in the memory.
_PIXELS_PER_POINT = 150 / 72
_MAX_PIXELS = 16_000_000
# Smoothing spreads a letter by a pixel.
_PADDING_PIXELS = 1
# Scaling a picture greys the edges of a box a little.
_MAX_BLACK = 64

Point = tuple[float, float]


class Run(NamedTuple):
    """Text on the new page, in a parallelogram given by three corners. A marker is shown, and other text is not."""

    text: str
    origin: Point
    end: Point
    top: Point
    is_marker: bool = False


class Cover(NamedTuple):
    """Characters to paint over, which follow each other on one line, and the marker to show in their place."""

    indices: list[int]
    angle: int
    marker: str


@dataclass(frozen=True, slots=True)
class Canvas:
    """The picture of a page as it is shown, turned and cropped. `pixels` is (rows, columns, 3), from the top left."""

    pixels: np.ndarray
    width: float
    height: float
    to_shown: pdfium.PdfMatrix

    def show_box(self, box: Box) -> Box:
        return Box(*self.to_shown.on_rect(*box))

    def find_pixels(self, shown: Box, padding: int = 0) -> tuple[slice, slice]:
        across = self.pixels.shape[1] / self.width
        down = self.pixels.shape[0] / self.height
        rows = _cover_range((self.height - shown.top) * down - padding, (self.height - shown.bottom) * down + padding)
        return rows, _cover_range(shown.left * across - padding, shown.right * across + padding)

    def make_run(self, text: str, upright: Box, angle: int, *, is_marker: bool = False) -> Run:
        corners = [(upright.left, upright.bottom), (upright.right, upright.bottom), (upright.left, upright.top)]
        origin, end, top = (self.to_shown.on_point(*Box(x, y, x, y).turn(-angle)[:2]) for x, y in corners)
        return Run(text, origin, end, top, is_marker)


def _cover_range(start: float, end: float) -> slice:
    return slice(max(math.floor(start), 0), max(math.ceil(end), 0))


def render(handle: pdfium.PdfPage) -> Canvas:
    """Annotations are not drawn. Those that could be read are part of the page by now."""
    width, height = (max(side, 1.0) for side in handle.get_size())
    scale = min(_PIXELS_PER_POINT, math.sqrt(_MAX_PIXELS / (width * height)))
    bitmap = handle.render(scale, may_draw_forms=False, draw_annots=False, rev_byteorder=True)
    try:
        pixels = bitmap.to_numpy()[:, :, :3].copy()
    finally:
        bitmap.close()
    turned = Box(*handle.get_bbox()).turn(-handle.get_rotation())
    to_shown = pdfium.PdfMatrix().rotate(handle.get_rotation()).translate(-turned.left, -turned.bottom)
    return Canvas(pixels, width, height, to_shown)


def find_covers(block: Block, replacements: Sequence[Replacement]) -> Iterator[Cover]:
    """One for each line that a replacement touches. The first of them shows the marker."""
    words = block.words
    lines = [number for number, line in enumerate(block.lines) for _ in line.words]
    lengths = (len(join_surrogates(word.text) + gap) for word, gap in zip(words, block.separators, strict=True))
    starts = list(accumulate(lengths, initial=0))
    for start, end, marker in replacements:
        touched = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
        for _, group in groupby(touched, lines.__getitem__):
            indices = [index for i in group for index in _find_indices(words[i], start - starts[i], end - starts[i])]
            if indices:
                yield Cover(indices, words[touched[0]].angle, marker)
                marker = ""


def cover_word(word: Word) -> Cover:
    return Cover(list(range(word.start, word.start + len(word.text))), word.angle, "")


def _find_indices(word: Word, start: int, end: int) -> range:
    """Those of a stretch of a word's text. A word whose indices are not its offsets is taken whole."""
    if len(join_surrogates(word.text)) < len(word.text):
        return range(word.start, word.start + len(word.text))
    return range(word.start + max(start, 0), word.start + min(end, len(word.text)))


def paint(page: Page, canvas: Canvas, covers: Iterable[Cover]) -> list[Run]:
    """Paint the covers black, and give the markers and the text that is left.

    Text counts as gone where paint lies on the middle of its ink, and not because it was asked for. So a box that
    misses its letters leaves them in the text layer, where reading back finds them.
    """
    painted = np.zeros(canvas.pixels.shape[:2], dtype=bool)
    runs: list[tuple[int, Run]] = []
    for cover in covers:
        extents = [_find_extent(page, index) for index in cover.indices]
        box = reduce(Box.join, extents)
        # One box around slanting text, such as a watermark, would hide much of the page.
        is_straight = cover.angle % 90 == 0
        for one in [box] if is_straight else extents:
            area = canvas.find_pixels(canvas.show_box(one), _PADDING_PIXELS)
            painted[area] = True
            canvas.pixels[area] = 0
        if cover.marker and is_straight and painted[area].size:
            marker = canvas.make_run(cover.marker, box.turn(cover.angle), cover.angle, is_marker=True)
            runs.append((cover.indices[0], marker))
    for word in page.words:
        runs += _find_visible_runs(page, canvas, painted, word)
    return [run for _, run in sorted(runs, key=lambda indexed: indexed[0])]


def _find_extent(page: Page, index: int) -> Box:
    """A character's place in its line, and any ink beyond it. The box then tells nothing of the letters' shapes."""
    character = make_word(page.textpage, "x", index)
    return character.box.turn(-character.angle).join(_find_ink(page, index))


def _find_ink(page: Page, index: int) -> Box:
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    raw.FPDFText_GetCharBox(page.textpage.raw, index, left, right, bottom, top)
    return Box(left.value, bottom.value, right.value, top.value)


def _find_visible_runs(page: Page, canvas: Canvas, painted: np.ndarray, word: Word) -> Iterator[tuple[int, Run]]:
    """The parts of a word that are on the page and not under paint, each with the index of its first character."""
    under = painted[canvas.find_pixels(canvas.show_box(word.box.turn(-word.angle)))]
    if not under.any():
        if under.size:
            yield word.start, canvas.make_run(word.text, word.box, word.angle)
        return

    def is_visible(index: int) -> bool:
        ink = canvas.show_box(_find_ink(page, index))
        x = (ink.left + ink.right) / 2
        y = (ink.bottom + ink.top) / 2
        return not painted[canvas.find_pixels(Box(x, y, x + 0.01, y + 0.01))].all()

    for visible, group in groupby(range(word.start, word.start + len(word.text)), is_visible):
        indices = list(group)
        if visible:
            text = word.text[indices[0] - word.start : indices[-1] + 1 - word.start]
            yield indices[0], canvas.make_run(text, make_word(page.textpage, text, indices[0]).box, word.angle)


def has_unpainted_marker(page: Page) -> bool:
    """Whether, on a page that was written here, the picture under any marker is not black."""
    if not any(map(is_picture_of_read_page, find_objects(page.handle, raw.FPDF_PAGEOBJ_IMAGE))):
        return False
    texts = find_objects(page.handle, raw.FPDF_PAGEOBJ_TEXT)
    markers = [one for one in texts if raw.FPDFTextObj_GetTextRenderMode(one) == raw.FPDF_TEXTRENDERMODE_FILL]
    if not markers:
        return False
    for marker in markers:
        raw.FPDFPageObj_SetIsActive(marker, False)
    canvas = render(page.handle)
    areas = (canvas.pixels[canvas.find_pixels(find_bounds(marker), -_PADDING_PIXELS)] for marker in markers)
    return any(area.size and area.max() > _MAX_BLACK for area in areas)
