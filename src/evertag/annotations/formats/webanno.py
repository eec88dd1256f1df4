"""WebAnno TSV 3, as WebAnno and INCEpTION export it. Each sentence is a document."""

import re
from collections.abc import Sequence

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft, Mark
from evertag.annotations.formats.conll import sentence_lines
from evertag.errors import EvertagError
from evertag.files.characters import lines_of
from evertag.text.documents import Span, join_words
from evertag.text.findings import quote

_OPENS = re.compile(r"#|\d+-1\s")
_POSITION = re.compile(r"\d+-\d+(\.\d+)? *\t *(\d{1,15})-(\d{1,15}) *\t")
_STACKED = re.compile(r"(?:\\.|[^|\\])++")
_NUMBERED = re.compile(r"(.*[^\\])\[(\d+)\]")
_ESCAPED = re.compile(r"\\([\\\[\]|_;*tnr]|->)")
_FIRST_FEATURE = 3


def is_webanno(head: str) -> bool:
    return head.lstrip().startswith("#FORMAT=WebAnno TSV 3")


def read_webanno(text: str, name: str, context: Context) -> list[Draft]:
    column = _column([line for _, line in lines_of(text[:65536], name) if line.startswith("#T_SP=")], name, context)
    sentences = (_sentence(lines, column, name, context) for lines in sentence_lines(text, name, _OPENS))
    return [draft for draft in sentences if draft.words]


def _column(layers: Sequence[str], name: str, context: Context) -> int:
    """Span layers come first, with a column for each feature, or one if they have none."""
    names: list[str] = []
    for line in layers:
        layer, *features = line.strip().removeprefix("#T_SP=").rstrip("|").split("|")
        names += [f"{layer.rpartition('.')[2]}.{feature}" for feature in features or [""]]
    if (asked := context.tag_column) and asked.isdecimal() and 0 < int(asked) - _FIRST_FEATURE <= len(names):
        return int(asked) - 1
    typed = [one for one in names if not one.endswith((".identifier", "."))]
    if asked is None and "NamedEntity.value" in names:
        asked = "NamedEntity.value"
    return _FIRST_FEATURE + names.index(fields.one_of(typed, asked, "feature of a layer", name))


def _sentence(lines: Sequence[tuple[int, str]], column: int, name: str, context: Context) -> Draft:
    rows: list[tuple[int, re.Match[str], list[str]]] = []
    for n, line in lines:
        if not line.startswith("#"):
            position, cells = _POSITION.match(line), line.split("\t")
            if not position or len(cells) <= column or (position[1] and not rows):
                raise EvertagError(f"{name}, line {n}: {quote(line)} is not a row of WebAnno TSV. Export it again.")
            rows.append((n, position, cells))
    stated = "\n".join(line.removeprefix("#Text=") for _, line in lines if line.startswith("#Text="))
    tokens = [_unescape(cells[2]) for _, position, cells in rows if not position[1]]
    located = ((one, words) for one in (_unescape(stated), stated) if (words := fields.locate_words(one, tokens)))
    text, words = (found := next(located, None)) or join_words(tokens)
    place = f"{name}, line {lines[0][0]}" if lines else name
    if stated and not found:
        context.findings.warning("tokens-differ", place, fields.REBUILT)

    marks: dict[object, Mark] = {}
    i, origin = -1, 0
    for n, position, cells in rows:
        if position[1]:  # Part of the word above.
            start, end = _part(text, words[i], int(position[2]) - origin, int(position[3]) - origin)
        else:
            i, origin = i + 1, int(position[2])
            start, end = words[i]
        for k, value in enumerate(_STACKED.findall(cells[column].strip())):
            numbered = _NUMBERED.fullmatch(value)
            label, key = (numbered[1], numbered[2]) if numbered else (value, (n, k))
            if label != "_":  # A star is a span whose type nobody chose.
                new = Mark(start, end, "" if label == "*" else _unescape(label), place=f"{name}, line {n}")
                mark = marks.setdefault(key, new)
                mark.start, mark.end = min(mark.start, start), max(mark.end, end)
    for mark in marks.values():
        mark.text = None if mark.type else text[mark.start : mark.end]
    return Draft(text, place, list(marks.values()), words=words, units=(), confirmed=True, pooled=True)


def _part(text: str, word: Span, *offsets: int) -> list[int]:
    """Offsets from the start of a word, in UTF-16 units, as offsets into the text."""
    units = text[slice(*word)].encode("utf-16-le")
    return sorted(word[0] + len(units[: 2 * max(0, n)].decode("utf-16-le", "ignore")) for n in offsets)


def _unescape(value: str) -> str:
    return _ESCAPED.sub(lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), value)
