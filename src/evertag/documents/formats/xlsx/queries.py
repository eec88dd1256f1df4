"""Power Query's queries, which a workbook packs and keeps in base64 in a custom XML part. [MS-QDEFF] has the layout.

A part that is laid out otherwise, or whose queries hold packed data of their own, counts as one that cannot be read.
"""

import base64
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote, unquote

from lxml import etree

from evertag.documents.formats.office.package import Package
from evertag.documents.formats.xlsx.names import spell_as_word
from evertag.documents.passages import Edits, Hint, Passage, Place, Replacement
from evertag.errors import EvertagError
from evertag.files import xml
from evertag.files.archives import Archive
from evertag.files.xml import Element

_ITEM = re.compile(r"customXml/item\d*\.xml")
_CODE_PART = "Formulas/Section1.m"
_USUAL_PARTS = {_CODE_PART, "Config/Package.xml", "[Content_Types].xml"}
_PACKED_DATA = "Binary.FromText"
"""The rows that were typed into a query are stored in it with this function."""
_NUMBER_BYTES = 4
_VERSION = bytes(_NUMBER_BYTES)
# Strings, comments, a [field's name], and words. One with a full stop is a function of the language's library.
_TOKEN = re.compile(r'(?s)"(?:[^"]|"")*+"?|//[^\n]*|/\*.*?(?:\*/|$)|\[[\w ]+\]|(?P<library>\w++\.[\w.]+)|\w+')
_KEYWORDS = re.compile(r"and|as|each|else|error|false|if|in|is|let|meta|not|null|or|section|shared|then|true|try|type")


class Queries:
    """The queries of one part, unpacked. It raises a ValueError or an EvertagError if they cannot be read."""

    def __init__(self, root: Element, place: Place) -> None:
        self._root = root
        self._place = place
        packed, self._permissions, metadata, self._bindings = _split_blocks(base64.b64decode(root.text or ""), 4)
        listing, self._content = _split_blocks(metadata, 2)
        self._archive = Archive(io.BytesIO(packed), str(place))
        self._code = self._archive.read(_CODE_PART).decode()
        self._listing = xml.parse_bytes(listing, "of queries", str(place))
        has_content = self._content and Archive(io.BytesIO(self._content), str(place)).names
        if has_content or _PACKED_DATA in self._code or not _USUAL_PARTS.issuperset(self._archive.names):
            raise ValueError("they hold packed data")

    def passages(self) -> list[Passage]:
        found: list[Passage] = []

        def note(text: str) -> str:
            found.append(self._make_passage(text))
            return text

        self._edit(note)
        return found

    def rewrite(self, edits: Edits) -> bytes | None:
        """The part with the edits made, or None if there are none."""
        asked: list[Sequence[Replacement]] = []

        def replace(text: str) -> str:
            asked.append(edits.replacements(self._make_passage(text)))
            return spell_as_word(text, asked[-1])

        self._edit(replace)
        if not any(asked):
            return None
        packed = io.BytesIO()
        self._archive.copy(packed, {_CODE_PART: self._code.encode()})
        metadata = _join_blocks([xml.serialize(self._listing), self._content])
        whole = _join_blocks([packed.getvalue(), self._permissions, metadata, self._bindings])
        self._root.text = base64.b64encode(whole).decode()
        return etree.tostring(self._root, encoding="utf-16", xml_declaration=True)  # As Excel has it.

    def _make_passage(self, text: str) -> Passage:
        return Passage(text, self._place.within("queries"), Hint.STRING)

    def _edit(self, change: Callable[[str], str]) -> None:
        def change_token(token: re.Match[str]) -> str:
            return token[0] if token["library"] or _KEYWORDS.fullmatch(token[0]) else change(token[0])

        self._code = _TOKEN.sub(change_token, self._code)
        for path in self._listing.iter("{*}ItemPath"):
            if path.text:
                path.text = "/".join(quote(change(unquote(step)), safe="") for step in path.text.split("/"))
        for entry in self._listing.iter("{*}Entry"):
            if (value := entry.get("Value", "")).startswith("s"):  # The first letter gives the type.
                entry.set("Value", "s" + change(value[1:]))


def find_queries(package: Package) -> dict[str, Queries]:
    """Those that can be read, by the name of their part."""
    found = {}
    for name in filter(_ITEM.fullmatch, package.archive.names):
        root = package.parse(name)
        if xml.local_name(root.tag) == "DataMashup":
            with suppress(ValueError, EvertagError):  # The part is then reported, as encoded data.
                found[name] = Queries(root, package.place_of(name))
    return found


def _split_blocks(data: bytes, n_blocks: int) -> list[bytes]:
    """A version comes first, and then each block after its length."""
    blocks = []
    end = _NUMBER_BYTES
    for _ in range(n_blocks):
        start = end + _NUMBER_BYTES
        end = start + int.from_bytes(data[end:start], "little")
        blocks.append(data[start:end])
    if not data.startswith(_VERSION) or end != len(data):
        raise ValueError("their layout is unknown")
    return blocks


def _join_blocks(blocks: Sequence[bytes]) -> bytes:
    return _VERSION + b"".join(len(block).to_bytes(_NUMBER_BYTES, "little") + block for block in blocks)
