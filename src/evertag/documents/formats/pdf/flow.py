"""Order the blocks of all pages, so that a sentence goes on past a column's end, footnotes and running heads."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from evertag.documents.formats.pdf.layout import Block, are_level, has_same_size
from evertag.documents.formats.pdf.words import Box
from evertag.documents.passages import PARAGRAPH_BREAK, Passage

# Running heads and feet lie within this share of the page's height from its edge, and have few lines.
_MARGIN = 0.13
_MAX_MARGIN_LINES = 3
# A row that a page's end cuts has its halves within this share of the edges, and is among the last few blocks.
_END_OF_PAGE = 0.3
_MAX_ROW_BLOCKS = 8
# In multiples of the size of the font. A higher block is a column, and no cell.
_MAX_CELL_HEIGHT = 8
_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"\W*(?:page\s)?\d{1,4}(?:\s?(?:of|/)\s?\d{1,4})?\W*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?:。][\"'”’)\]]*\Z")
_SIGHT = 5


class Placed(NamedTuple):
    """A block's passage, and as much of its geometry as ordering needs. Its words are not kept."""

    passage: Passage
    first_line: Box
    last_line: Box
    size: float
    is_open: bool
    is_prose: bool
    in_margin: bool
    starts_high: bool
    ends_low: bool


class _Ending(NamedTuple):
    """The last block of a paragraph so far."""

    block: Placed
    paragraph: list[Passage]


def place_block(passage: Passage, block: Block, page: Box) -> Placed:
    first = block.lines[0]
    page = page.turn(first.words[0].angle)
    margin = _MARGIN * page.height
    at_edge = block.box.bottom > page.top - margin or block.box.top < page.bottom + margin
    return Placed(
        passage,
        first_line=first.box,
        last_line=block.lines[-1].box,
        size=first.size,
        is_open=block.is_open,
        is_prose=first.is_prose,
        in_margin=at_edge and len(block.lines) <= _MAX_MARGIN_LINES,
        starts_high=block.box.top > page.top - _END_OF_PAGE * page.height,
        ends_low=block.box.bottom < page.bottom + _END_OF_PAGE * page.height,
    )


def order_blocks(blocks: Sequence[Placed]) -> Iterator[Passage]:
    """What interrupts a paragraph comes after it. No block is left out, since a table's cell can look like a head."""
    counts = Counter(map(_identify_head, blocks))
    paragraphs: list[list[Passage]] = []
    recent: deque[_Ending] = deque(maxlen=_MAX_ROW_BLOCKS)
    for block in blocks:
        previous = recent[-1].block if recent else None
        head = _identify_head(block)
        if head and (counts[head] > 1 or _PAGE_NUMBER.fullmatch(block.passage.text)):
            paragraphs.append([block.passage])
        elif ending := _find_ending(recent, block):
            recent.remove(ending)
            ending.paragraph.append(replace(block.passage, joint="\n"))
            recent.append(_Ending(block, ending.paragraph))
        elif previous and _interrupts(previous, block):
            paragraphs.append([block.passage])
        else:
            # The cells of a row are parted by tabs, so that a label stays beside its value.
            in_row = previous and _shares_row(previous, block)
            paragraphs.append([replace(block.passage, joint="\t" if in_row else PARAGRAPH_BREAK)])
            recent.append(_Ending(block, paragraphs[-1]))
    return chain.from_iterable(paragraphs)


def _identify_head(block: Placed) -> tuple[str, int] | None:
    """What a running head or foot has in common with those of other pages: its words and its height."""
    return (_NUMBER.sub("", block.passage.text), round(block.first_line.top)) if block.in_margin else None


def _find_ending(recent: Sequence[_Ending], block: Placed) -> _Ending | None:
    """The paragraph that a block goes on with. When a row of a table is cut, each of its cells goes on."""
    cells = [ending for ending in recent if _continues_cell(ending.block, block)]
    aligned = [ending for ending in cells if abs(ending.block.last_line.left - block.first_line.left) < 1]
    last = [recent[-1]] if recent and _continues(recent[-1].block, block) else []
    return next(iter(aligned or last or cells), None)


def _ends_sentence(block: Placed) -> bool:
    return bool(_SENTENCE_END.search(block.passage.text[-_SIGHT:]))


def _is_unfinished(block: Placed) -> bool:
    return block.is_open and not _ends_sentence(block)


def _count_pages_between(previous: Placed, block: Placed) -> int:
    return (block.passage.place.page or 0) - (previous.passage.place.page or 0)


def _interrupts(previous: Placed, block: Placed) -> bool:
    """A footnote or a caption is smaller than the text, and a head that does not recur is still no prose."""
    if not _is_unfinished(previous) or _count_pages_between(previous, block) > 1:
        return False
    is_smaller = block.size < previous.size and not has_same_size(block.size, previous.size)
    is_head = block.in_margin and not block.is_prose and not _ends_sentence(block)
    return is_smaller or is_head


def _continues(previous: Placed, block: Placed) -> bool:
    if not _is_unfinished(previous) or not has_same_size(previous.size, block.size):
        return False
    if n_pages := _count_pages_between(previous, block):
        return n_pages == 1
    is_next_column = block.first_line.left > previous.last_line.right and block.first_line.top > previous.last_line.top
    # Where both start level, they are two cells of a row, or two columns with no other paragraph in the first.
    return is_next_column and (not _shares_row(previous, block) or _is_column(previous, block))


def _continues_cell(cell: Placed, block: Placed) -> bool:
    if _ends_sentence(cell) or not cell.ends_low or not block.starts_high or not has_same_size(cell.size, block.size):
        return False
    is_later = _count_pages_between(cell, block) == 1 or block.first_line.left > cell.last_line.right
    return is_later and _count_pages_between(cell, block) <= 1 and block.passage.text[0].islower()


def _is_column(previous: Placed, block: Placed) -> bool:
    is_tall = previous.first_line.top - previous.last_line.bottom > _MAX_CELL_HEIGHT * previous.size
    return block.is_prose and (is_tall or block.passage.text[0].islower())


def _shares_row(previous: Placed, block: Placed) -> bool:
    return not _count_pages_between(previous, block) and are_level(previous.first_line, block.first_line)
