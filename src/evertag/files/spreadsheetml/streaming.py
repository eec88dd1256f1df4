"""A long XML part, such as a sheet, taken a batch of records at a time, with the bytes that each came from."""

import re
from collections.abc import Iterator
from itertools import chain

from lxml import etree

from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.archives import Archive
from evertag.files.xml import Element, parse_bytes

ATTRIBUTES = rb"""(?:\s(?:[^<>"'/]|"[^"]*"|'[^']*')*+)?"""
"""A pattern for the rest of a start tag, up to its `>` or `/>`."""

_START_TAG = re.compile(rb"<([^\s<>/?!]+)%b/?>" % ATTRIBUTES)
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")
_OVERLAP = 1 << 14
"""How far back a search goes into what was searched already, since a tag can lie across two chunks."""


class StreamedPart:
    """An XML part whose bulk is one run of like elements: the `record`s of a `container`. It is gone through once.

    Attributes:
        head: The bytes up to the first record.
        tail: The bytes after the last record, once `batches` has been exhausted.
        prefix: That of the elements' names, with its colon. Most programs use none.
        namespace: That of the elements, in braces, as lxml puts it before a name.
    """

    def __init__(self, archive: Archive, name: str, place: str, *, container: str, record: str) -> None:
        self.name = name
        self._place = place
        self._container = container
        self._record = record
        self._chunks = archive.chunks(name)
        self.head, start_tag = self._read_head()
        self.tail = b""
        declared = _ENCODING.match(self.head)
        self.encoding = declared[1].decode() if declared else "UTF-8"
        self.prefix = start_tag[1] if start_tag else b""
        self._has_records = start_tag is not None and not self.head.endswith(b"/>")
        self._opening = b""
        self._closing = b""
        self.namespace = ""
        if start_tag and self._has_records:
            self._prepare_wrapping(start_tag[0])

    def batches(self) -> Iterator[bytes]:
        """Whole records, about as many as one chunk holds."""
        if not self._has_records:
            self._read_tail(b"")
            self.parse_frame()
            return
        record_start = b"<%b%b" % (self.prefix, self._record.encode())
        container_end = b"</%b%b" % (self.prefix, self._container.encode())
        waiting = bytearray()
        for chunk in self._chunks:
            searched = max(len(waiting) - _OVERLAP, 0)
            waiting += chunk
            if (end := waiting.find(container_end, searched)) >= 0:
                self._read_tail(bytes(waiting[end:]))
                yield bytes(waiting[:end])
                return
            if (cut := waiting.rfind(record_start, searched)) > 0:
                yield bytes(waiting[:cut])
                del waiting[:cut]
            self._check_size(waiting)
        raise EvertagError(f"{self._place}: is damaged, since its part {self.name} ends too early. Save it again.")

    def parse(self, batch: bytes) -> Element:
        """The container, with these records in it."""
        return self._find_container(parse_bytes(self._opening + batch + self._closing, self.name, self._place))

    def serialize(self, container: Element) -> bytes:
        """The records of a batch that was parsed, and may have been changed."""
        written = etree.tostring(container, encoding=self.encoding, xml_declaration=False, with_tail=False)
        return written[written.index(b">") + 1 : written.rindex(b"<")]

    def parse_frame(self) -> Element:
        """The root, with all that stands around the records, once `batches` has been exhausted."""
        root = parse_bytes(self.head + self.tail, self.name, self._place)
        if any(len(container) for container in root.iter(f"{{*}}{self._container}")):
            raise EvertagError(f"{self._place}: is not stored as Excel stores it. Save the workbook again.")
        return root

    def set_frame(self, root: Element) -> None:
        """Take `head` and `tail` from a frame that was changed."""
        mark = etree.ProcessingInstruction("evertag-records")
        if self._has_records:
            self._find_container(root).append(mark)
        written = etree.tostring(root.getroottree(), encoding=self.encoding, xml_declaration=True, standalone=True)
        self.head, _, self.tail = written.partition(etree.tostring(mark))

    def _prepare_wrapping(self, start_tag: bytes) -> None:
        """A batch is parsed inside the part's own declaration and start tags, which give its encoding and prefixes."""
        root_tag = next(_START_TAG.finditer(self.head))
        self._opening = self.head[: root_tag.end()]
        self._closing = b"</%b>" % root_tag[1]
        if root_tag.end() < len(self.head):
            self._opening += start_tag
            self._closing = b"</%b%b>%b" % (self.prefix, self._container.encode(), self._closing)
        self.namespace = self.parse(b"").tag.removesuffix(self._container)

    def _find_container(self, root: Element) -> Element:
        return next(root.iter(f"{{*}}{self._container}"))

    def _read_head(self) -> tuple[bytes, re.Match[bytes] | None]:
        start_tag = re.compile(rb"<([\w.-]{1,50}:|)%b%b/?>" % (self._container.encode(), ATTRIBUTES))
        head = bytearray()
        for chunk in self._chunks:
            searched = max(len(head) - _OVERLAP, 0)
            head += chunk
            if match := start_tag.search(bytes(head[searched:])):
                end = searched + match.end()
                self._chunks = chain([bytes(head[end:])], self._chunks)
                return bytes(head[:end]), match
            self._check_size(head)
        return bytes(head), None

    def _read_tail(self, start: bytes) -> None:
        tail = bytearray(start)
        for chunk in self._chunks:
            tail += chunk
            self._check_size(tail)
        self.tail = bytes(tail)

    def _check_size(self, held: bytearray) -> None:
        limits.check(len(held), limits.MAX_XML_BYTES, "bytes in one row, or around the rows", self._place)
