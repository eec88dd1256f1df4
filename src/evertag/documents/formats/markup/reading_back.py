"""All that a page holds, by libxml2's parser, which shares no code with the reader's."""

from collections.abc import Iterator
from html import unescape

from lxml import etree

from evertag.documents.formats import nested
from evertag.documents.formats.markup import escapes, vocabulary
from evertag.documents.formats.markup.data_uris import find_data_uris
from evertag.documents.formats.markup.source import Embedded
from evertag.documents.passages import File, Hint, Passage, Unreadable


def read_back_html(file: File, source: str) -> Iterator[Passage | Unreadable]:
    collector = _Collector()
    # With a target no tree is built, so that neither depth nor size need a limit.
    parser = etree.HTMLParser(target=collector, huge_tree=True, no_network=True, encoding="utf-8")
    parser.feed(f"{source} ".encode(errors="replace"))
    parser.close()
    for text in filter(str.strip, collector.blocks):
        yield Passage(text, file.place)
    for text in filter(None, collector.values):
        yield from read_back_value(file, text)


def read_back_value(file: File, value: str) -> Iterator[Passage | Unreadable]:
    position = 0
    for start, end, item in find_data_uris(file, file.place, value, 0, len(value)):
        yield _decode(file, value[position:start])
        position = end
        if isinstance(item, Embedded):
            yield from nested.read_back(item.file)
        elif item:
            yield item.part
    yield _decode(file, value[position:])


def _decode(file: File, value: str) -> Passage:
    text = "".join(segment.text for segment in escapes.decode(value, 0, len(value), escapes.CODE))
    return Passage(unescape(text), file.place, Hint.STRING)


class _Collector:
    """The parser's target. It keeps the text of each block, and every value of code, a comment or an attribute."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.values: list[str] = []
        self._pieces: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._part(tag, self.blocks)
        if "@" in tag:
            self.values.append(tag)
        self.values.append(" ".join(name for name, value in attributes.items() if not value))
        self.values += [value for name, value in attributes.items() if vocabulary.classify_attribute(name, attributes)]

    def end(self, tag: str) -> None:
        self._part(tag, self.values if tag in vocabulary.CODE_ELEMENTS else self.blocks)

    def _part(self, tag: str, kept: list[str]) -> None:
        if tag == "br":
            self._pieces.append("\n")
        elif self._pieces and (tag in vocabulary.BLOCK_ELEMENTS or tag in vocabulary.CODE_ELEMENTS):
            kept.append("".join(self._pieces))
            self._pieces.clear()

    def data(self, text: str) -> None:
        self._pieces.append(text)

    def comment(self, text: str) -> None:
        self.values.append(text)

    def close(self) -> None:
        self._part("html", self.blocks)
