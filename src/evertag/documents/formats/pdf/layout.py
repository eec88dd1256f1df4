"""Put a page's words together into lines and blocks.

Programs nearly always draw text in its reading order, so that order is kept, and geometry only says where a line, a
cell or a paragraph ends. Distances are in multiples of the size of the font.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby, pairwise
from statistics import median

from evertag.documents.formats.pdf.words import Box, Word

# A wider gap parts two cells or columns, unless it is only two spaces, as a typewriter leaves after a sentence.
_CELL_GAP = 0.8
_MAX_SPACE = 0.65
_SPACES_IN_CELL_GAP = 2.6
# Old books leave even more after a sentence.
_SENTENCE_GAP = 1.6
# A narrower gap is none, as before a footnote's mark.
_MIN_GAP = 0.1
# The gaps of a justified line differ by less. Beside another line of the same width they may differ by this factor.
_GAP_TOLERANCE = 0.1
_MAX_STRETCH_RATIO = 2.5
_MAX_STRETCHED_GAP = 9
# Lines of one justified paragraph end together, and start within an indent of each other.
_EDGE_TOLERANCE = 0.3
_MAX_INDENT = 3
# Sizes count as the same within these shares. Footnotes are often a tenth smaller than the text.
_SIZE_TOLERANCE = 0.07
_OCR_SIZE_TOLERANCE = 0.19
# The distance between the lines of a paragraph: at most double spacing, and little more than is usual on the page.
_MAX_PITCH = 2.6
_PITCH_TOLERANCE = 1.2
_SINGLE_PITCH = 1.35
# Narrower text may be a list or a cell, whose lines do not go on.
_MIN_COLUMN_WIDTH = 9
_MIN_PROSE_WORDS = 4
# It does go on if it ends as a sentence does, and this share of its words is in lower case.
_MIN_LOWER_SHARE = 0.2
_SENTENCE_END = re.compile(r"[.!?][\s\"'”’)]*\Z")
_SPACE_WIDTH = 0.5
# A line that fills less of its column than the first share, above one that fills the second, ends a paragraph.
_SHORT_LINE = 0.7
_FULL_LINE = 0.85
# So many lines of prose side by side, drawn in turn, are two columns.
_MIN_INTERLEAVED_ROWS = 4
_BULLET = re.compile(r"[•◦▪‣·●■○\uf000-\uf8ff]")
_ITEM_MARK = re.compile(r"\W|\(?\w{1,2}[.)]|\d{1,3}")
_HYPHENS = ("-", "‐", "\u00ad")


@dataclass(frozen=True, slots=True)
class Line:
    """Words side by side, in one cell or column. `size` is their usual height."""

    words: Sequence[Word]
    box: Box
    size: float

    @classmethod
    def from_words(cls, words: Sequence[Word]) -> "Line":
        longest = max(words, key=lambda word: len(word.text))
        return cls(words, reduce(Box.join, (word.box for word in words)), longest.box.height)

    @property
    def is_prose(self) -> bool:
        return len(self.words) >= _MIN_PROSE_WORDS and self.box.width >= _MIN_COLUMN_WIDTH * self.size


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a cell or a heading, or as much of one as stands in one column.

    Attributes:
        separators: What follows each word in the text. After the last it is empty.
        is_open: Its last line is full, so it may go on in the next column or on the next page.
    """

    lines: Sequence[Line]
    separators: Sequence[str]
    is_open: bool

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]

    @property
    def box(self) -> Box:
        return reduce(Box.join, (line.box for line in self.lines))


def has_same_size(size: float, other: float, tolerance: float = _SIZE_TOLERANCE) -> bool:
    return abs(size - other) <= tolerance * max(size, other)


def are_level(box: Box, other: Box) -> bool:
    return min(box.top, other.top) - max(box.bottom, other.bottom) > min(box.height, other.height) / 2


def find_blocks(words: Sequence[Word]) -> list[Block]:
    lines = _order_columns(list(_split_rows([Line.from_words(row) for row in _group_rows(words)])))
    return [block for stack in _stack_lines(lines) for block in _split_stack(stack)]


def _group_rows(words: Sequence[Word]) -> Iterator[list[Word]]:
    row: list[Word] = []
    for word in words:
        if row and not (word.angle == row[-1].angle and are_level(word.box, row[-1].box)):
            yield row
            row = []
        row.append(word)
    if row:
        yield row


def _split_rows(rows: list[Line]) -> Iterator[Line]:
    """Cut each row at the gaps between its cells. Justification stretches spaces as wide, but evenly."""
    cuts = list(map(_find_cuts, rows))
    for i, row in enumerate(rows):
        whole_neighbours = (rows[j] for j in (i - 1, i + 1) if 0 <= j < len(rows) and not cuts[j])
        if not cuts[i] or any(_is_justified_with(row, neighbour) for neighbour in whole_neighbours):
            yield row
        else:
            yield from (Line.from_words(row.words[start:end]) for start, end in pairwise([0, *cuts[i], None]))


def _measure_gaps(row: Line) -> dict[int, float]:
    """The gap before each word, by the word's index. Words can run from right to left."""
    boxes = pairwise(word.box for word in row.words)
    gaps = (max(right.left - left.right, left.left - right.right) / max(row.size, 1.0) for left, right in boxes)
    return {i: gap for i, gap in enumerate(gaps, 1) if gap > _MIN_GAP}


def _find_cuts(row: Line) -> list[int]:
    gaps = _measure_gaps(row)
    if _ITEM_MARK.fullmatch(row.words[0].text):
        gaps.pop(1, None)
    space = min(gaps.values(), default=0.0)
    if len(gaps) > 1 and max(gaps.values()) - space < _GAP_TOLERANCE:
        return []
    widest = max(_CELL_GAP, _SPACES_IN_CELL_GAP * space) if space <= _MAX_SPACE else _CELL_GAP
    after_stop = max(widest, _SENTENCE_GAP) if space <= _MAX_SPACE else widest
    return [i for i, gap in gaps.items() if gap > (after_stop if row.words[i - 1].text[-1] in ".!?" else widest)]


def _is_justified_with(row: Line, neighbour: Line) -> bool:
    gaps = _measure_gaps(row).values()
    is_even = max(gaps) < min(_MAX_STRETCH_RATIO * min(gaps), _MAX_STRETCHED_GAP)
    ends_together = abs(row.box.right - neighbour.box.right) < _EDGE_TOLERANCE * row.size
    return is_even and ends_together and abs(row.box.left - neighbour.box.left) < _MAX_INDENT * row.size


def _order_columns(lines: list[Line]) -> list[Line]:
    """Where a page draws its columns a row at a time, take each column whole."""
    starts = Counter(
        round(right.box.left)
        for left, right in pairwise(lines)
        if left.is_prose and right.is_prose and are_level(left.box, right.box) and left.box.right < right.box.left
    )
    gutters = [start - 1 for start, n_rows in starts.items() if n_rows >= _MIN_INTERLEAVED_ROWS]
    if not gutters:
        return lines

    def is_in_column(line: Line) -> bool:
        return not any(line.box.left < gutter < line.box.right for gutter in gutters)

    def find_column(line: Line) -> int:
        return sum(gutter <= line.box.left for gutter in gutters)

    return [line for _, band in groupby(lines, is_in_column) for line in sorted(band, key=find_column)]


def _measure_pitch(above: Line, below: Line) -> float | None:
    """None unless the second line could be the next of the same paragraph."""
    overlap = min(above.box.right, below.box.right) > max(above.box.left, below.box.left)
    if not overlap or above.words[0].angle != below.words[0].angle or not _match_in_size(above, below):
        return None
    # It is measured near the lines' starts, as they may lie askew. A raised mark pushes its line down.
    rise = max((right.box.top - left.box.top for left, right in pairwise(below.words)), default=0.0)
    pitch = (_find_baseline(above) - _find_baseline(below) - max(rise, 0.0)) / max(above.size, 1.0)
    return pitch if 0 < pitch <= _MAX_PITCH else None


def _find_baseline(line: Line) -> float:
    return next(word.box.bottom for word in line.words if has_same_size(word.box.height, line.size))


def _match_in_size(above: Line, below: Line) -> bool:
    """OCR guesses a size for each line, so more is allowed where other signs say that the text goes on."""
    goes_on = below.words[0].text[0].islower() or (above.is_prose and above.box.width > _FULL_LINE * below.box.width)
    return has_same_size(above.size, below.size, _OCR_SIZE_TOLERANCE if goes_on else _SIZE_TOLERANCE)


def _stack_lines(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of lines that stand one below the other, with no extra space between them."""
    pitches = [_measure_pitch(above, below) for above, below in pairwise(lines)]
    # Only a line that stops in mid-sentence shows how far apart the lines of a paragraph are.
    wrapped = [
        (round(line.size), pitch)
        for line, pitch in zip(lines, pitches, strict=False)
        if pitch and line.is_prose and line.words[-1].text[-1] not in ".!?:"
    ]
    usual = {size: median(pitch for _, pitch in group) for size, group in groupby(sorted(wrapped), lambda one: one[0])}
    start = 0
    for i, pitch in enumerate(pitches):
        longest = _PITCH_TOLERANCE * usual.get(round(lines[i].size), _SINGLE_PITCH)
        if pitch is None or pitch > longest or _BULLET.match(lines[i + 1].words[0].text):
            yield lines[start : i + 1]
            start = i + 1
    if lines:
        yield lines[start:]


def _split_stack(stack: list[Line]) -> Iterator[Block]:
    column = reduce(Box.join, (line.box for line in stack))
    is_sentence = _is_sentence(stack)
    start = 0
    separators: list[str] = []
    for i, (line, below) in enumerate(pairwise(stack)):
        separators += [" "] * (len(line.words) - 1)
        if _ends_paragraph(line, below, column):
            yield Block(stack[start : i + 1], [*separators, ""], is_open=False)
            start = i + 1
            separators = []
        else:
            wraps = _is_full(line, below, column) if is_sentence else _wraps(line, below, column)
            separators.append(" " if wraps else "\n")
    last = stack[-1]
    is_open = last.is_prose and _measure_fill(last, column) > _SHORT_LINE
    yield Block(stack[start:], [*separators, *[" "] * (len(last.words) - 1), ""], is_open)


def _measure_fill(line: Line, column: Box) -> float:
    """The share of the column up to the line's end. An indent counts as filled."""
    return (line.box.right - column.left) / max(column.width, 1.0)


def _is_sentence(stack: list[Line]) -> bool:
    words = [word.text for line in stack for word in line.words]
    n_lower = sum(word.islower() for word in words)
    return n_lower >= _MIN_LOWER_SHARE * len(words) and bool(_SENTENCE_END.search(" ".join(words[-2:])))


def _is_full(line: Line, below: Line, column: Box) -> bool:
    """The next word would not have fitted. After a hyphen the line end is kept, to show that a word was broken."""
    room = column.right - line.box.right
    needed = below.words[0].box.width + _SPACE_WIDTH * line.size
    return room < needed and not line.words[-1].text.endswith(_HYPHENS)


def _wraps(line: Line, below: Line, column: Box) -> bool:
    """The items of a narrow list are full lines too, so the width must tell."""
    is_wide = column.width >= _MIN_COLUMN_WIDTH * line.size and len(line.words) > 2
    return is_wide and _is_full(line, below, column)


def _ends_paragraph(line: Line, below: Line, column: Box) -> bool:
    if not below.is_prose or below.words[0].text[0].islower() or _wraps(line, below, column):
        return False
    is_broken = line.words[-1].text.endswith((*_HYPHENS, ","))
    return _measure_fill(line, column) < _SHORT_LINE and _measure_fill(below, column) > _FULL_LINE and not is_broken
