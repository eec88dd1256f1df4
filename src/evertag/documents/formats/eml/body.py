"""Plain text inside another file: the body of a message, an attached note, a calendar entry or a contact card.

`File.options` may hold "unfold", which names the way in which its long lines were broken.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from evertag.documents.formats.markup.source import Encoded, Item, Located, Segment, load_source, read_items
from evertag.documents.passages import Edits, File, Passage, Record, Unreadable

_LINE_END = r"(?P<line_end>\r{0,2}\n)"
_FLOWED_LINE = re.compile(r"(?P<quotes>>*+) ?(?P<text>[^\r\n]*+)(?P<end>\r{0,2}\n|\r|\Z)")
_SYNTAXES = {
    None: re.compile(_LINE_END),
    "card": re.compile(rf"(?P<fold>\r?\n[ \t]|\\(?=[,;]))|(?P<escaped_line_end>\\[nN])|{_LINE_END}"),
}
_TEXTS = {"line_end": "\n", "escaped_line_end": "\n", "fold": ""}
# Three or more lines of base64, as in an encrypted message, a card's portrait, or a pasted attachment.
# A list of checksums has no letters beyond f.
_FULL_LINE = r"[> \t]*+(?=.*[g-zG-Z])[A-Za-z0-9+/]{60,}+\r?\n"
_LAST_LINE = r"[> \t]*+(?:[A-Za-z0-9+/]++=++|[A-Za-z0-9+/]{12,}+)(?=\r?$)"
# Old contact cards spell accents in quoted-printable.
_QUOTED_FIELD = r"[A-Z][^\n:]{0,200};ENCODING=QUOTED-PRINTABLE.*+(?:(?:(?<==)|(?<==\r))\n.*+)*+"
_ENCODED_LINES = re.compile(rf"^(?:(?:{_FULL_LINE}){{3,}}+(?:{_LAST_LINE})?|{_QUOTED_FIELD})", re.MULTILINE)
_ENCODED_REASON = "holds lines of encoded or encrypted data, which cannot be read."


def read(file: File) -> Iterator[Record]:
    return read_items(file, _scan(file, load_source(file).text))


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    source = load_source(file)
    source.write(_scan(file, source.text), edits, out)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    text = load_source(file).text
    if _ENCODED_LINES.search(text):
        yield Unreadable(file.place, _ENCODED_REASON)
    match file.options.get("unfold"):
        case "card":
            text = re.sub(r"\r?\n[ \t]", "", text).replace("\\n", "\n")
        case "flowed-delsp":
            text = re.sub(r" \r?\n>* ?", "", text)
    yield Passage(text, file.place)


def _scan(file: File, source: str) -> Iterator[Item]:
    segments: list[Segment] = []
    position = 0
    for lines in _ENCODED_LINES.finditer(source):
        yield Encoded(Unreadable(file.place, _ENCODED_REASON), *lines.span())
        segments += _decode(file, source, position, lines.start())
        position = lines.end()
    segments += _decode(file, source, position, len(source))
    if (text := "".join(segment.text for segment in segments)).strip():
        yield Located(Passage(text, file.place, main=True), segments)


def _decode(file: File, source: str, start: int, end: int) -> Iterator[Segment]:
    unfold = file.options.get("unfold")
    if unfold in ("flowed", "flowed-delsp"):
        yield from _unflow(source, start, end, joint=" " if unfold == "flowed" else "")
        return
    for match in _SYNTAXES[unfold].finditer(source, start, end):
        yield Segment(start, match.start(), source[start : match.start()])
        yield Segment(match.start(), match.start(), _TEXTS[match.lastgroup or ""])
        start = match.end()
    yield Segment(start, end, source[start:end])


def _unflow(source: str, start: int, end: int, joint: str) -> Iterator[Segment]:
    """`joint` is what the space at the end of a flowed line stands for."""
    above: re.Match[str] | None = None
    for line in _FLOWED_LINE.finditer(source, start, end):
        if above and _flows_into(above, line):
            yield Segment(start, above.end("text") - 1, source[start : above.end("text") - 1])
            yield Segment(above.end("text") - 1, line.start("text"), joint)
            start = line.start("text")
        elif above and above["end"]:
            yield Segment(start, above.end("text"), source[start : above.end("text")])
            yield Segment(above.end("text"), above.end("text"), "\n")
            start = line.start()
        above = line
    yield Segment(start, end, source[start:end])


def _flows_into(above: re.Match[str], line: re.Match[str]) -> bool:
    """A line that ends with a space goes on, unless it starts a signature or the depth of quotation changes."""
    is_flowed = above["text"].endswith(" ") and above["text"] != "-- "
    return is_flowed and above["quotes"] == line["quotes"] and bool(line["text"])
