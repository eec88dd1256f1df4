"""A word per row, as in CoNLL and CSV: which column holds what, and rows to drafts."""

import re
import sys
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from evertag.annotations.drafts import Context, Draft, plain_name
from evertag.annotations.tag_lists import is_number, is_tag_like, resolve_tags
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.text.documents import join_words
from evertag.text.findings import quote

Row = tuple[int, list[str]]
"""A line number and its cells. No cells means an empty row."""

SAMPLE_ROWS = 20_000
"""The columns are chosen from this many rows."""
MAX_TITLE_ROWS = 30
_MAX_LONE_SENTENCE = 300

_WORD_HEADINGS = ("word", "words", "token", "tokens", "form", "tokentext", "text", "sentence")
_TAG_HEADINGS = (
    *("ner", "nertag", "nertags", "nerlabel", "nerlabels", "ne", "netag", "entity", "entities", "entitytype"),
    *("tag", "tags", "label", "labels", "bio", "iob", "iob2", "biotag", "iobtag", "spans"),
)
_GROUP_HEADING = re.compile(r"(sentence|sent|document|doc)(id|idx|index|no|nr|num|number)?")
_CHUNK_TAG = re.compile(r"[BIES]-(NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP|NC|VC|PC)")
_PART_OF_SPEECH = re.compile(
    r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|W(DT|P|RB)|DT|IN|CC|CD|TO|MD|POS|RP|EX|-X-"
    r"|NOUN|PROPN|VERB|AUX|ADJ|ADV|ADP|DET|PRON|NUM|PART|[CS]CONJ|PUNCT|SYM|INTJ"
)


@dataclass(frozen=True, slots=True)
class Layout:
    """Column positions. A change in one of `groups` starts a sentence; without them, an empty row does."""

    word: int
    tag: int
    width: int
    groups: tuple[int, ...] = ()


def is_header(cells: Sequence[str], context: Context) -> bool:
    headings = {plain_name(cell) for cell in cells}
    asked = [plain_name(c) for c in (context.text_column, context.tag_column) if c and not c.isdecimal()]
    if asked:
        return len(cells) > 1 and all(heading in headings for heading in asked)
    return not headings.isdisjoint(_WORD_HEADINGS) and not headings.isdisjoint(_TAG_HEADINGS)


def is_word_table(cells: Sequence[str]) -> bool:
    """Whether the headings themselves say that the rows are tagged words, and not texts."""
    headings = {plain_name(cell) for cell in cells}
    return "text" not in headings and bool(headings & {"word", "token", "tokens"} and headings & set(_TAG_HEADINGS))


def named_columns(header: Sequence[str], name: str, context: Context) -> tuple[list[int], list[int]]:
    """The columns that may hold the words, and those that may hold the tags, the likeliest first."""
    headings = [plain_name(cell) for cell in header]

    def find(asked: str | None, usual: Sequence[str], option: str) -> list[int]:
        if asked is None:
            return [i for heading in usual for i, found in enumerate(headings) if found == heading]
        if asked.isdecimal() and 0 < int(asked) <= len(header):
            return [int(asked) - 1]
        if plain_name(asked) in filter(None, headings):
            return [headings.index(plain_name(asked))]
        choices = ", ".join(map(quote, filter(None, header)))
        raise EvertagError(
            f"{name}: has no column {quote(asked)}. Give {option} a number from 1 to {len(header)}"
            + (f", or one of {choices}." if choices else ".")
        )

    return (
        find(context.text_column, _WORD_HEADINGS, "--text-column"),
        find(context.tag_column, _TAG_HEADINGS, "--tag-column"),
    )


def choose_layout(rows: Sequence[Row], header: Sequence[str] | None, name: str, context: Context) -> Layout:
    filled = [cells for _, cells in rows if any(cells)]
    tagged = [cells for cells in filled if len(cells) > 1 and any(map(is_tag_like, cells))]
    width = len(header) if header else Counter(map(len, tagged or filled)).most_common(1)[0][0]
    n_titles = filled.index(tagged[0]) if tagged and not header else 0
    even = [cells for cells in filled[n_titles if n_titles <= MAX_TITLE_ROWS else 0 :] if len(cells) == width]
    if width < 2 or not even:
        raise _not_annotations(name)
    columns = list(zip(*even, strict=True))
    words, tags = named_columns(header or [""] * width, name, context)
    if header and context.text_column is None:  # "Sentence" may head the sentences' numbers.
        words = [i for i in words if plain_name(header[i]) != "sentence" or not _are_positions(columns[i])]
    if context.tag_column is None:
        tags = [_tag_column(columns, tags, words[:1], name, context)]
    word = next((i for i in words if i != tags[0]), None)
    if word is None:
        word = _word_column(columns, tags[0])
    if word is None or not any(columns[word]):
        raise EvertagError(f"{name}: no column holds words. Add one, or name it with --text-column.")
    others = [i for i in range(width) if i not in (word, tags[0])]
    groups = [i for i in others if header and _GROUP_HEADING.fullmatch(plain_name(header[i])) and any(columns[i])]
    has_gaps = len([key for key, _ in groupby(any(cells) for _, cells in rows) if key]) > 1
    if has_gaps and groups and header and all(plain_name(header[i]).startswith("doc") for i in groups):
        groups = []
    elif not groups:
        groups = [i for i in others if i < word and _numbers_sentences(rows, i, tags[0], width)]
    return Layout(word, tags[0], width, tuple(groups))


def _tag_column(
    columns: Sequence[Sequence[str]], named: Sequence[int], words: Sequence[int], name: str, context: Context
) -> int:
    shares = {i: _tag_share(column) for i, column in enumerate(columns) if i not in words}
    numeric = [i for i in shares if any(columns[i]) and all(map(is_number, filter(None, columns[i])))]
    candidates = (
        [i for i in named if shares.get(i) or i in numeric]
        or [i for i, share in shares.items() if share >= 0.9]
        or [i for i, share in shares.items() if share >= 0.5 * max(shares.values()) and "O" in columns[i]]
        or [i for i, share in shares.items() if share > 0 and set(columns[i]) & {"-", "0"}]
        or [i for i in numeric if i == len(columns) - 1]
    )
    if not candidates:
        raise _not_annotations(name)
    # CoNLL-2003 has phrase chunks beside its entities, in the same notation.
    candidates = [i for i in candidates if not _are_chunks(columns[i])] or candidates
    candidates = [i for i in candidates if set(columns[i]) - {"O", ""}] or candidates[-1:]
    if len({columns[i] for i in candidates}) > 1:
        examples = (f"{i + 1} ({quote(next(c for c in columns[i] if c not in ('O', '')))})" for i in sorted(candidates))
        raise EvertagError(
            f"{name}: columns {' and '.join(examples)} could each hold the tags. Choose one with --tag-column NUMBER."
        )
    return candidates[0]


def _tag_share(column: Sequence[str]) -> float:
    counts = Counter(cell for cell in column if cell not in ("", "_", "-"))
    return sum(n for cell, n in counts.items() if is_tag_like(cell)) / max(1, counts.total())


def _are_chunks(column: Sequence[str]) -> bool:
    typed = [cell for cell in column if cell != "O"]
    return sum(_CHUNK_TAG.fullmatch(cell) is not None for cell in typed) > len(typed) / 2


def _word_column(columns: Sequence[Sequence[str]], tag: int) -> int | None:
    """The first richly varied column that holds neither positions, parts of speech nor tags."""
    others = [i for i in range(len(columns)) if i != tag]
    values = {i: set(columns[i]) - {"", "_"} for i in others}
    wordy = [
        i
        for i in others
        if not _are_positions(values[i])
        and sum(_PART_OF_SPEECH.fullmatch(cell) is not None for cell in columns[i]) <= len(columns[i]) / 2
        and _tag_share(columns[i]) < 0.9
    ]
    if not wordy:
        return others[0] if len(others) == 1 else None
    most = max(len(values[i]) for i in wordy)
    return next(i for i in wordy if len(values[i]) * 2 > most)


def _are_positions(cells: Iterable[str]) -> bool:
    return all(re.search(r"\d", cell) for cell in cells if cell)


def _numbers_sentences(rows: Sequence[Row], i: int, tag: int, width: int) -> bool:
    """A number that changes only at empty rows adds nothing to them, and may be that of a document."""
    column = [
        cells[i] if any(cells) else None for _, cells in rows if not any(cells) or (len(cells) == width and cells[tag])
    ]
    runs = [cell for cell, _ in groupby(filter(None, column))]
    changes = any(a is not None and b and a != b for a, b in pairwise(column))
    return changes and 1 < len(runs) == len(set(runs)) < len(column) - column.count(None) and _are_positions(runs)


def _not_annotations(name: str) -> EvertagError:
    return EvertagError(
        f"{name}: no annotations were recognised. It is not JSON, and no column holds tags such as O or B-PER, or "
        "mentions that stand in the text of their row. "
        "If it has a word on each row, name the tags' column with --tag-column; otherwise see "
        "docs/reference/formats.md."
    )


def count_title_rows(rows: Sequence[Row], layout: Layout) -> int:
    """How many rows stand above the data: a title, or a header in words that we do not know."""
    tags = [cells[layout.tag] for _, cells in rows[MAX_TITLE_ROWS:] or rows if len(cells) == layout.width]
    strict = any(len(tag) > 2 and is_tag_like(tag) for tag in tags) or sum(map(is_number, tags)) > len(tags) / 2
    for i, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        if any(map(is_tag_like, cells[1:])) or (len(cells) == 1 and not cells[0]):
            return i
        if len(cells) == layout.width and any(cells):
            tag = cells[layout.tag]
            if not strict or is_tag_like(tag) or is_number(tag) or tag in ("-", "_"):
                return i
    return 0


def note_title(rows: Iterable[Row], name: str, context: Context) -> None:
    for line, cells in rows:
        if any(cells):
            message = f"{quote(' '.join(filter(None, cells)))} stands above the data and was skipped as a title."
            context.findings.warning("title", f"{name}, line {line}", message)


def _group_key(cell: str) -> str:
    """One sentence number however it was typed: 1, 1.0 or a full-width 1."""
    return "".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".0")


def rows_to_drafts(rows: Iterable[Row], layout: Layout, name: str, context: Context) -> list[Draft]:
    drafts: list[Draft] = []
    words: list[str] = []
    tags: list[str] = []
    lines: list[int] = []
    group = dict.fromkeys(layout.groups, "")

    def close() -> None:
        if words:
            text, offsets = join_words(words)
            drafts.append(
                Draft(
                    text, f"{name}, line {lines[0]}", words=offsets, tags=tags[:], lines=array("I", lines), joined=True
                )
            )
            limits.check(len(drafts), limits.MAX_RECORDS, "records", name)
            del words[:], tags[:], lines[:]

    for line, cells in rows:
        if not any(cells):
            if not group:
                close()
            continue
        for i in layout.groups:
            if cells[i] and cells[i] != group[i]:
                if _group_key(cells[i]) != _group_key(group[i]):
                    close()
                group[i] = cells[i]
        if cells[layout.word] == "-DOCSTART-":
            close()
        elif cells[layout.word] or cells[layout.tag]:
            words.append(cells[layout.word])
            tags.append(sys.intern(cells[layout.tag]))
            lines.append(line)
    close()
    if len(drafts) == 1 and (n_words := len(drafts[0].lines or ())) > _MAX_LONE_SENTENCE:
        message = (
            f"nothing parts the sentences, so all {n_words:,} words were read as one document. "
            "If they are several, put an empty row after each, or number them in a column headed Sentence."
        )
        context.findings.warning("no-sentences", name, message)
    resolve_tags(drafts, name, context)
    return drafts
