"""Parse a part of an Office file with no entities, no network and a bounded size and depth, and write it back."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from lxml import etree

from evertag.errors import EvertagError, cause_of
from evertag.files import limits
from evertag.files.archives import Archive

Element: TypeAlias = Any

_CHUNK = 1 << 16
# Without `huge_tree`, libxml2 refuses more than 256 levels of elements, and a text of more than 10 MB.
_SAFE = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": False}
# Excel writes it in the labels of buttons. Left to the parser to mend, it would swallow the shapes after it.
_OPEN_BREAK = re.compile(rb"<br\s*>(?!\s*</br>)")


def parse(archive: Archive, name: str, place: str) -> Element:
    """The root of a whole part."""
    limits.check(archive.size(name), limits.MAX_XML_BYTES, "bytes in one part, unpacked", place)
    _check_nodes(sum(map(_count_nodes, archive.chunks(name))), place)
    return _parse_chunks(archive.chunks(name), name, place)


def parse_bytes(content: bytes, name: str, place: str) -> Element:
    _check_nodes(_count_nodes(content), place)
    return _parse_chunks((content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK)), name, place)


def _parse_chunks(chunks: Iterable[bytes], name: str, place: str) -> Element:
    is_vml = name.endswith(".vml")
    if is_vml:
        chunks = [_OPEN_BREAK.sub(b"<br/>", b"".join(chunks))]
    parser = etree.XMLParser(recover=is_vml, **_SAFE)
    with explaining(name, place):
        for chunk in chunks:
            parser.feed(chunk)
        root = parser.close()
        if root is None:
            raise SyntaxError("it is empty")
        if root.getroottree().docinfo.doctype:
            raise SyntaxError("it declares a document type")
    return root


def _count_nodes(content: bytes) -> int:
    return content.count(b"<") + content.count(b"=")


def _check_nodes(n_nodes: int, place: str) -> None:
    limits.check(n_nodes, limits.MAX_XML_NODES, "tags and attributes in one part", place)


def serialize(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True)


def local_name(tag: Any) -> str:
    """A tag or an attribute without its namespace, which the strict form of each format has its own of.

    That of a comment is empty.
    """
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


@contextmanager
def explaining(name: str, place: str) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise EvertagError(f"{place}: is damaged in its part {name} ({cause_of(error)}). Save it again.") from None
