"""Plain text. It is running text, unless the option `by_line` says that each line is a record."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import BinaryIO

from evertag.documents.formats import plain
from evertag.documents.passages import Edits, File, Passage, Record, replace_spans
from evertag.files.characters import Saved, split_lines

SAMPLE_LINES = 200
"""Whether a file is wrapped is told from this many lines."""
_BLOCK_CHARACTERS = 100_000
"""Past this length running text is cut at its next empty line, so that a long file takes little memory."""
_MAX_BLOCK_CHARACTERS = 1_000_000
"""Past this it is cut at any line end."""
_WRAPPED_WIDTHS = range(30, 133)
"""Editors, mail programs and printers wrap within these widths."""
_FULL_SHARE = 0.9
"""With the next word, a line that was wrapped would pass this share of the width. Typists leave some room."""
_SENTENCE_ENDS = tuple('.!?:"”’)]。！？')


def looks_wrapped(lines: Iterable[str]) -> bool:
    """Whether lines of one width break off in the middle of sentences that end on later lines."""
    lines = [line.rstrip() for line in lines]
    widths = sorted(len(line) for line in lines if line)
    if len(widths) < 2 or (width := widths[len(widths) * 9 // 10]) not in _WRAPPED_WIDTHS:
        return False
    unfinished = [
        (line, following.split()[0])
        for line, following in pairwise(lines)
        if line and following and not line.endswith(_SENTENCE_ENDS)
    ]
    n_wrapped = sum(_FULL_SHARE * width < len(f"{line} {word}") for line, word in unfinished)
    has_sentences = any(line.endswith(_SENTENCE_ENDS) for line in lines)
    return has_sentences and 2 * n_wrapped > len(unfinished) and 3 * n_wrapped >= len(widths)


def read(file: File) -> Iterator[Record]:
    return (Record(passage.place, [passage]) for passage, _ in _read_passages(file, Saved()))


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    saved = Saved()
    passages = _read_passages(file, saved)
    pieces = (replace_spans(passage.text, edits.replacements(passage)) + end for passage, end in passages)
    plain.write_pieces(pieces, saved, file, out)


def read_back(file: File) -> Iterator[Passage]:
    """Plain text hides nothing from its reader."""
    return (passage for passage, _ in _read_passages(file, Saved()))


def _read_passages(file: File, saved: Saved) -> Iterator[tuple[Passage, str]]:
    """Each passage, and the line end after it. Wrapped lines are never records, since a name may run over two."""
    rest = split_lines(plain.read_pieces(file, saved), str(file.place), keep_ends=True)
    sample = list(islice(rest, SAMPLE_LINES))
    lines = enumerate(chain(sample, rest), 1)
    by_line = file.options.get("by_line") and not looks_wrapped(sample)
    for number, raw in lines if by_line else _join_blocks(lines):
        text = raw.rstrip("\r\n")
        if by_line:
            place = file.place.within(f"line {number}")
        else:
            place = file.place if number == 1 else file.place.within(f"from line {number}")
        yield Passage(text, place, main=True), raw[len(text) :]


def _join_blocks(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    first = 1
    block = []
    n_characters = 0
    for number, line in lines:
        block.append(line)
        n_characters += len(line)
        if n_characters > (_BLOCK_CHARACTERS if line.isspace() else _MAX_BLOCK_CHARACTERS):
            yield first, "".join(block)
            first = number + 1
            block = []
            n_characters = 0
    if block:
        yield first, "".join(block)
