"""Markdown. Its marks are left out of the text, and the targets of links are passages of their own.

No Markdown parser gives positions inside a paragraph, so the marks are found by a pattern. One that is missed stays
in the text, where it is still searched. Reading back renders the file with a full parser.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from evertag.documents.formats.links import spell_for_link
from evertag.documents.formats.markup import escapes, vocabulary
from evertag.documents.formats.markup.scanner import COMMENT, TAG, Scanner
from evertag.documents.formats.markup.source import Item, load_source, read_items
from evertag.documents.passages import Edits, File, Hint, Passage, Record, Unreadable

# The middle of CRLF is none.
_LINE_START = r"(?:(?<![^\r\n])(?!(?<=\r)\n))"
_LINE_END = r"(?:\r\n?|\n|\Z)"
_QUOTES = r"(?:[ \t]*+>)*+[ \t]*+"
_ELEMENTS = "|".join(sorted(vocabulary.BLOCK_ELEMENTS | vocabulary.INLINE_ELEMENTS | vocabulary.CODE_ELEMENTS))
# What is no well-formed tag is text, as in "if a <b then".
_ATTRIBUTE = r"""[\w:-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++))?"""
_TARGET = r"(?P<target><[^<>\r\n]*+>|(?:[^\s()]|\([^\s()]*+\))*+)"
_TITLE = r"""(?:\s++["'](?P<title>[^\r\n]{0,1000}?)["'])?"""
# These follow the start of a line and its signs of quotation. The first that fits counts.
_LINE_MARKS = (
    r"(?P<fence>`{3,}+(?![^\r\n]*`)|~{3,}+)(?P<language>[^\r\n]*+)",
    rf"(?P<empty>[-=*_:| \t]*+{_LINE_END})",
    r"(?P<heading>#{1,6}[ \t]++)",
    r"(?P<item>(?:[-*+]|\d{1,2}[.)])[ \t]++(?:\[[ xX]\][ \t]++)?)",
    r"\[\^(?P<note>[^\[\]\s]++)\]:[ \t]*+",
    rf"\[(?P<defined>[^\[\]\r\n]++)\]:[ \t]*+(?P<definition>\S++(?:[ \t]++[\"'(][^\r\n]*+)?)[ \t]*+{_LINE_END}",
    # Nothing more, if there was an indent or a sign of quotation to leave out.
    r"(?P<indent>(?<=[ \t>]))",
)
_INLINE_MARKS = (
    COMMENT,
    rf"(?=</?(?:{_ELEMENTS})(?:\s++{_ATTRIBUTE})*+\s*+/?>){TAG}",
    r"(?P<escape>\\)[!-/:-@\[-`{-~\r\n]",
    r"(?P<ticks>`++)",
    r"\[\^(?P<mark>[^\[\]\s]++)\]",
    rf"\]\(\s*+{_TARGET}{_TITLE}\s*+\)",
    r"\]\[(?P<reference>[^\[\]\r\n]*+)\]",
    # A bracket is a mark only if a target or a reference follows the text that it opens.
    r"(?P<opening>!?\[)(?=(?:[^\[\]]|\[[^\[\]]*+\])*+(?:\]\([^\s()]*+[\s()]|\]\[))",
    r"(?P<cell>[ \t]?\|[ \t]?)",
    # A star between spaces or digits is a sign, and an underscore inside a word belongs to the word.
    r"(?P<emphasis>(?<![\w*])\*++(?=\S)|(?<=[^\s*])\*++(?!\d)|~~|(?<!\w)_++(?=\S)|(?<=[^\s_])_++(?!\w))",
    r"(?P<data>data:[\w/+.;=-]{0,200};base64,[A-Za-z0-9+/=]*+)",
)
_MARK = re.compile(rf"{_LINE_START}{_QUOTES}(?:{'|'.join(_LINE_MARKS)})|{'|'.join(_INLINE_MARKS)}")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_FRONT_MATTER = re.compile(
    rf"(---|\+\+\+)[ \t]*{_LINE_END}(?=[\w-]+ *[:=])(?P<fields>(?:[^\r\n]*+[\r\n])*?)\1[ \t]*{_LINE_END}"
)
_FIELD = re.compile(r"(?:(?P<key>[\w-]++) *[:=] *)?(?P<value>[^\r\n]*+)")
# Longer spans of code are read as ordinary text.
_MAX_CODE_SPAN = 1000


def read(file: File) -> Iterator[Record]:
    return read_items(file, _scan(file, load_source(file).text))


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    source = load_source(file)
    source.write(_scan(file, source.text), edits, out)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    from markdown_it import MarkdownIt

    from evertag.documents.formats.markup.reading_back import read_back_html, read_back_value

    source = load_source(file).text
    yield from read_back_html(file, MarkdownIt().enable(["table", "strikethrough"]).render(source))
    # Rendering leaves out the labels of links, definitions that nothing refers to, and files in links.
    for mark in _MARK.finditer(source):
        for value in filter(None, mark.group("defined", "definition", "reference", "target", "data")):
            yield from read_back_value(file, value)


def _scan(file: File, source: str) -> Iterator[Item]:
    scanner = Scanner(file, source)
    position = _add_front_matter(scanner)
    heading_end = None
    while position < len(source):
        mark = _MARK.search(source, position)
        text_end = mark.start() if mark else len(source)
        if heading_end is not None and heading_end <= text_end:
            scanner.add_text(position, heading_end, escapes.PREFORMATTED)
            scanner.end_block()
            position = max(position, heading_end)
            heading_end = None
        scanner.add_text(position, text_end, escapes.PREFORMATTED)
        position = _add_mark(scanner, mark) if mark else text_end
        if mark and mark["heading"]:
            heading_end = _find_line_end(source, position)
        yield from scanner.take_items()
    scanner.end_block()
    yield from scanner.take_items()


def _add_front_matter(scanner: Scanner) -> int:
    matter = _FRONT_MATTER.match(scanner.source)
    if matter is None:
        return 0
    for field in _FIELD.finditer(scanner.source, *matter.span("fields")):
        # In YAML a marker's brackets would start a list.
        scanner.add_aside(*field.span("value"), Hint.PROSE, field["key"] or "", escape=spell_for_link)
    return matter.end()


def _add_mark(scanner: Scanner, mark: re.Match[str]) -> int:
    """Take in a mark, and give the position from which to go on."""
    if mark[0].startswith("<"):
        return scanner.add_markup(mark)
    if mark["escape"]:
        scanner.add_text(mark.end("escape"), mark.end(), escapes.VERBATIM)
    if any(mark[name] is not None for name in ("fence", "empty", "heading", "item", "note", "defined", "cell")):
        scanner.end_block()
    for name in ("language", "note", "defined", "definition", "mark", "target", "reference", "data"):
        if mark[name]:
            scanner.add_link(*mark.span(name), label="")
    if mark["title"]:
        scanner.add_aside(*mark.span("title"), Hint.PROSE, "title")
    if mark["fence"]:
        return _add_fenced_code(scanner, mark)
    return _add_code_span(scanner, mark) if mark["ticks"] else mark.end()


def _add_fenced_code(scanner: Scanner, opening: re.Match[str]) -> int:
    """It is read as text, since it is as often a pasted message or log as it is a program."""
    source = scanner.source
    closing = re.compile(rf"[\r\n]{_QUOTES}{opening['fence']}[`~]*+").search(source, opening.end())
    scanner.add_text(opening.end(), closing.start() if closing else len(source), escapes.VERBATIM)
    scanner.end_block()
    return closing.end() if closing else len(source)


def _add_code_span(scanner: Scanner, opening: re.Match[str]) -> int:
    start = opening.end()
    end = scanner.source.find(opening["ticks"], start, start + _MAX_CODE_SPAN)
    if end < 0 or "\n" in scanner.source[start:end]:
        return start
    scanner.add_text(start, end, escapes.VERBATIM)
    return end + len(opening["ticks"])


def _find_line_end(source: str, position: int) -> int:
    rest = _REST_OF_LINE.match(source, position)
    return rest.end() if rest else position
