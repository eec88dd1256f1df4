"""CoNLL: a word per line, columns parted by tabs or spaces, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import chain, islice

from evertag.annotations import columns
from evertag.annotations.columns import Layout, Row
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.tag_lists import is_tag_like
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.characters import lines_of
from evertag.text.findings import count, quote

_SPACES = re.compile(r"[ \t]+")
_PREFIXED = re.compile(r"[BIESLU]-.")
_QUOTED = re.compile(r'"(?:[^"]|"")+"')


def read_conll(text: str, name: str, context: Context) -> list[Draft]:
    lines = lines_of(text, name)
    head = list(islice(lines, columns.SAMPLE_ROWS))
    filled = [line for _, line in head if line.strip()]
    tabbed = sum("\t" in line.strip(" ") for line in filled) * 2 > sum(not _is_note(line) for line in filled)
    tabbed = tabbed and any("\t" in line.strip(" \t") for line in filled)
    quoted = tabbed and is_quoted([cell for line in filled for cell in line.split("\t")], surely=False)
    if not tabbed and (tag := _last_tag_column(filled)):
        head = [(n, _with_whole_tag(line, tag)) for n, line in head]
        lines = ((n, _with_whole_tag(line, tag)) for n, line in lines)
    sample = [(n, _cells(line, tabbed, quoted)) for n, line in head if not _is_note(line)]
    if not any(cells for _, cells in sample):
        sample = [(n, _cells(line, tabbed, quoted)) for n, line in head if line.startswith("#")]
        sample = [(n, cells) for n, cells in sample if cells and is_tag_like(cells[-1])]
    if not sample:
        return []

    at = next((i for i, (_, cells) in enumerate(sample[:5]) if columns.is_header(cells, context)), None)
    if at is not None and not any(is_tag_like(cell) for _, cells in sample[:at] for cell in cells[1:]):
        layout = columns.choose_layout(sample[at + 1 :], sample[at][1], name, context)
        n_titles, start = at, sample[at][0] + 1
    else:
        layout = columns.choose_layout(sample, None, name, context)
        n_titles = columns.count_title_rows(sample, layout)
        start = sample[n_titles - 1][0] + 1 if n_titles else 1
    columns.note_title(sample[:n_titles], name, context)
    seen = {cells[layout.tag] for n, cells in sample if len(cells) == layout.width and n >= start}
    if not tabbed and layout.word < layout.tag < layout.width - 1 and "O" not in seen:
        message = "no tag is O, and more follows each. If that is part of the type's name, part the columns with tabs."
        context.findings.warning("odd-tag", name, message)
    rows = _rows(chain(head[start - 1 :], lines), layout, seen, name, tabbed=tabbed, quoted=quoted)
    return columns.rows_to_drafts(rows, layout, name, context)


def _last_tag_column(lines: Iterable[str]) -> int | None:
    """The position of the tags, if they end the rows. Rows tagged O show it, and so do Label Studio's fillers."""
    rows = [line.split() for line in lines if not _is_note(line)]
    widths = Counter(len(cells) for cells in rows if cells[-1:] == ["O"] and len(cells) > 1)
    if not widths:
        return 3 if rows and all(cells[1:3] == ["-X-", "_"] for cells in rows) else None
    tag = widths.most_common(1)[0][0] - 1
    longer = [cells[tag] for cells in rows if len(cells) > tag + 1]
    return tag if 2 * longer.count("O") < max(1, widths[tag + 1]) else None


def _with_whole_tag(line: str, tag: int) -> str:
    """A type's name may hold spaces, as in `B-Job title`. Made non-breaking, they no longer part the columns."""
    cells = _SPACES.split(line.strip(" \t"))
    if len(cells) > tag + 1 and _PREFIXED.match(cells[tag]) and cells[-1] != "O" and not _PREFIXED.match(cells[-1]):
        return " ".join([*cells[:tag], "\xa0".join(cells[tag:])])
    return line


def looks_like_conll(lines: Iterable[str]) -> bool:
    """Whether these lines can hardly be running text: even columns, one of them full of tags that mark something."""
    rows = [cells for line in lines if not _is_note(line) and (cells := _cells(line, False, False))]
    if len(rows) < 3:
        return False
    width = Counter(map(len, rows)).most_common(1)[0][0]
    even = [cells for cells in rows if len(cells) == width]
    return len(even) >= 0.9 * len(rows) and any(
        "O" in column and any(map(_PREFIXED.match, column)) and sum(map(is_tag_like, column)) >= len(column) / 2
        for column in list(zip(*even, strict=True))[1:]
    )


def sentence_lines(text: str, name: str, opens: re.Pattern[str]) -> Iterator[list[tuple[int, str]]]:
    """For formats that number their words: an empty line ends a sentence only if the next line `opens` one."""
    lines: list[tuple[int, str]] = []
    after_gap, n_sentences = False, 0
    for n, line in lines_of(text, name):
        if filled := bool(line.strip("\x1a \t")):
            if lines and after_gap and opens.match(line):
                limits.check(n_sentences := n_sentences + 1, limits.MAX_RECORDS, "records", name)
                yield lines
                lines = []
            lines.append((n, line))
        after_gap = not filled
    yield lines


def is_quoted(cells: Iterable[str], *, surely: bool) -> bool:
    """Whether a spreadsheet put the quotation marks into these tab-separated cells, and they are not words."""
    marked = [cell.strip(" ") for cell in cells if '"' in cell]
    if not all(cell == '""' or _QUOTED.fullmatch(cell) for cell in marked):
        return False
    return surely or any('""' in cell[1:-1] or cell in ('"O"', '","') for cell in marked)


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _is_note(line: str) -> bool:
    line = line.lstrip(" ")
    return line.startswith("-DOCSTART-") or (line.startswith("#") and "\t" not in line.rstrip())


def _cells(line: str, tabbed: bool, quoted: bool) -> list[str]:
    if tabbed and "\t" in line:
        cells = [cell.strip(" ") for cell in line.split("\t")]
        return list(filter(None, map(unquote, cells) if quoted else cells))
    return _SPACES.split(line.strip(" \t")) if line.strip() not in ("", "\x1a") else []


def _rows(
    lines: Iterable[tuple[int, str]], layout: Layout, seen: Container[str], name: str, *, tabbed: bool, quoted: bool
) -> Iterator[Row]:
    in_sentence = False
    for n, line in lines:
        cells = _cells(line, tabbed, quoted)
        if cells and cells[0].startswith("#"):
            if _is_comment(cells, line, layout, seen, tabbed=tabbed, in_sentence=in_sentence):
                continue
        elif cells and cells[0].startswith("-DOCSTART-"):
            cells = []
        if cells and len(cells) != layout.width:
            cells = _mend(cells, line, layout, f"{name}, line {n}")
        in_sentence = bool(cells)
        yield n, cells


def _is_comment(
    cells: list[str], line: str, layout: Layout, seen: Container[str], *, tabbed: bool, in_sentence: bool
) -> bool:
    """`# O` and `#sale B-TAG` are words; `# id = 4` and `# newdoc` are comments."""
    if layout.word != 0:
        return True
    if len(cells) != layout.width:
        return not (in_sentence and len(cells) > 1 and is_tag_like(cells[-1]))
    if is_tag_like(cells[layout.tag]) or cells[layout.tag] in seen:
        return False
    return "\t" not in line if tabbed else cells[0] == "#" and not in_sentence


def _mend(cells: list[str], line: str, layout: Layout, place: str) -> list[str]:
    """A row with the wrong number of cells, where only one reading is possible."""
    tag_is_last = layout.tag == layout.width - 1
    if len(kept := line.split("\t")) == layout.width and kept[layout.word] == " " and is_tag_like(kept[layout.tag]):
        return [cell.strip(" ") for cell in kept]  # The word is a space.
    if len(cells) == layout.width - 1:
        if layout.word == 0 and line[0] in " \t" and is_tag_like(cells[layout.tag - 1]):
            return ["", *cells]  # The word is a space.
        if tag_is_last and line.rstrip(" ").endswith("\t") and not (len(cells) > 1 and is_tag_like(cells[-1])):
            return [*cells, ""]
    if len(respaced := _SPACES.split(line.strip(" \t"))) == layout.width and is_tag_like(respaced[layout.tag]):
        return respaced
    if layout.word < layout.tag < len(cells) and not tag_is_last and is_tag_like(cells[layout.tag]):
        return cells
    raise EvertagError(
        f"{place}: {quote(line)} has {count(len(cells), 'column')}, and the other lines have {layout.width}. "
        "Give each word its own line and a tag; if a word holds a space, part the columns with tabs."
    )
