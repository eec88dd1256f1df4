"""Gather the stretches of HTML, or of Markdown with HTML in it, into passages.

Python's own parser gives no positions inside a tag, and takes quadratic time on tags that are never closed.
"""

import html
import re
from collections.abc import Callable, Iterator
from itertools import groupby

from evertag.documents.formats.footnote_marks import is_footnote_mark
from evertag.documents.formats.links import make_pseudonym, spell_for_link
from evertag.documents.formats.markup import escapes, vocabulary
from evertag.documents.formats.markup.data_uris import find_data_uris
from evertag.documents.formats.markup.source import Item, Located, Segment
from evertag.documents.passages import File, Hint, Passage, Place

# A value is quoted only if the quote follows "=". A tag that is never closed ends with the file, as in a browser.
TAG = r"""<(?P<closing>/?)(?P<tag>[A-Za-z][^\s/>]*+)(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?"""
COMMENT = r"<!--(?:-?>|(?P<comment>(?s:.*?))(?:--!?>|\Z))"
TITLE_LABEL = "page title"
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_USUAL_TAG = re.compile(r"[a-z][\w:-]*|[A-Z][A-Z\d:]*")
_ENDS_OF_CODE = {name: re.compile(rf"</{name}[\s/>]", re.IGNORECASE) for name in vocabulary.CODE_ELEMENTS}
# Enough of the text on each side of a tag to tell whether a word ends there.
_SIGHT = 8


class Scanner:
    """The items of a source, as its format's reader reports text, tags and the ends of blocks in order."""

    def __init__(self, file: File, source: str) -> None:
        self.source = source
        self._file = file
        self._items: list[Item] = []
        self._block: list[Segment] = []
        self._last_tag = ""
        self._in_preformatted = False
        self._line = 1
        self._line_offset = 0

    def take_items(self) -> Iterator[Item]:
        """Those that are complete, and were not taken before."""
        items = self._items
        self._items = []
        return iter(items)

    def add_text(self, start: int, end: int, syntax: re.Pattern[str] | None = None) -> None:
        """Text of the current block. By default it is HTML's, decoded and spaced as a browser shows it."""
        syntax = syntax or (escapes.PREFORMATTED if self._in_preformatted else escapes.FLOWING)
        segments = list(escapes.decode(self.source, start, end, syntax))
        if self._block and segments and self._block[-1].text.endswith((" ", "\n")) and segments[0].text == " ":
            del segments[0]
        if self._block and segments and self._starts_word(segments[0].text[:_SIGHT]):
            self.add_fixed_text(start, " ")
        self._block += segments
        if segments:
            self._last_tag = ""

    def _starts_word(self, text: str) -> bool:
        """A style can part two inline elements that have no space between them."""
        before = self._block[-1].text[-_SIGHT:]
        if self._last_tag == "sup":
            return is_footnote_mark(before, text)
        return bool(self._last_tag) and before[-1:].islower() and text[:1].isupper()

    def add_fixed_text(self, position: int, text: str) -> None:
        self._block.append(Segment(position, position, text))

    def end_block(self, label: str = "") -> None:
        """A block with a label, as a page's title has, is no main text."""
        filled = [i for i, segment in enumerate(self._block) if segment.text.strip()]
        if filled:
            segments = self._block[filled[0] : filled[-1] + 1]
            passage = Passage(_spell(segments), self._find_place(segments[0].start), main=not label, label=label)
            self._items.append(Located(passage, segments, html.escape))
        self._block = []

    def add_aside(
        self, start: int, end: int, hint: Hint, label: str = "", escape: Callable[[str], str] = html.escape
    ) -> None:
        """A value that is no part of the text, and the files that are spelled out in it."""
        place = self._find_place(start)
        syntax = escapes.CODE if hint is Hint.STRING else escapes.PREFORMATTED
        segments: list[Segment] = []
        for first, last, item in find_data_uris(self._file, place, self.source, start, end):
            segments += [*escapes.decode(self.source, start, first, syntax), Segment(first, first, " ")]
            self._items += [item] if item else []
            start = last
        segments += escapes.decode(self.source, start, end, syntax)
        if (text := _spell(segments)).strip():
            self._items.append(Located(Passage(text, place, hint, label=label), segments, escape))

    def add_link(self, start: int, end: int, label: str) -> None:
        if self.source[start : start + len("cid:")].lower() != "cid:":
            self.add_aside(start, end, Hint.STRING, label, spell_for_link)
            return
        # It names another part of a mail, and must change as that part's own name does.
        identifier = self.source[start + len("cid:") : end]
        passage = Passage(identifier, self._find_place(start), Hint.STRING, label=label)
        whole = Segment(start, end, identifier)
        self._items.append(Located(passage, [whole], lambda edited: f"cid:{make_pseudonym(identifier)}"))

    def add_markup(self, markup: re.Match[str]) -> int:
        """Take in a match of `TAG` or `COMMENT`, and give the position from which to go on."""
        if markup["tag"] is None:
            if markup["comment"]:
                self.add_aside(*markup.span("comment"), Hint.STRING if "<" in markup["comment"] else Hint.PROSE)
            return markup.end()
        name = markup["tag"].lower()
        if name in vocabulary.BLOCK_ELEMENTS:
            self.end_block(TITLE_LABEL if name == "title" and markup["closing"] else "")
        elif name == "br":
            self.add_fixed_text(markup.start(), "\n")
        if name in ("pre", "textarea"):
            self._in_preformatted = not markup["closing"]
        if self._last_tag != "sup" or markup["closing"]:
            self._last_tag = f"{markup['closing']}{name}"
        self._add_attributes(markup)
        if name not in _ENDS_OF_CODE or markup["closing"] or markup[0].endswith("/>"):
            return markup.end()
        closing = _ENDS_OF_CODE[name].search(self.source, markup.end())
        end = closing.start() if closing else len(self.source)
        self.add_aside(markup.end(), end, Hint.STRING, name)
        return end

    def _add_attributes(self, tag: re.Match[str]) -> None:
        if not _USUAL_TAG.fullmatch(tag["tag"]):
            # Somebody wrote <anna@firm.example> or <Anna Berg>, and did not escape it.
            self.add_aside(tag.start("tag"), tag.end("attributes"), Hint.STRING, escape=spell_for_link)
        spans = []
        for has_value, group in groupby(_ATTRIBUTE.finditer(self.source, *tag.span("attributes")), _has_value):
            run = list(group)
            if has_value:
                spans += [(one[1].lower(), one.span(one.lastindex or 0)) for one in run]
            else:
                # After a stray "<", a browser takes the words of a sentence for attributes.
                self.add_aside(run[0].start(), run[-1].end(), Hint.STRING, escape=spell_for_link)
        values = {name: self.source[start:end] for name, (start, end) in spans}
        for name, (start, end) in spans:
            if name in vocabulary.LINK_ATTRIBUTES:
                self.add_link(start, end, name)
            elif hint := vocabulary.classify_attribute(name, values):
                self.add_aside(start, end, hint, vocabulary.label_attribute(name, values))

    def _find_place(self, position: int) -> Place:
        """Positions come nearly in order, so lines are counted from the last one."""
        if position >= self._line_offset:
            self._line += self.source.count("\n", self._line_offset, position)
        else:
            self._line -= self.source.count("\n", position, self._line_offset)
        self._line_offset = position
        return self._file.place.within(f"line {self._line}")


def _has_value(attribute: re.Match[str]) -> bool:
    return attribute.lastindex != 1


def _spell(segments: list[Segment]) -> str:
    return "".join(segment.text for segment in segments)
