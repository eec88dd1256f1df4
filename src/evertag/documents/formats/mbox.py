"""A mailbox, streamed: one message is in memory at a time. A message that cannot be read does not stop the others.

The `mailbox` module needs a path, and would cut a message at any line that starts with "From ".
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import BinaryIO

from evertag.documents.formats import nested
from evertag.documents.passages import Edits, File, Passage, Record, Unreadable
from evertag.files import limits

# A sender and a date, or less where a program has neither. A header must follow.
_ENVELOPE = re.compile(rb"From (?:\S*+\s*+\Z|.{0,500}\d:\d\d.{0,20} \d{4})")
_HEADER = re.compile(rb"[!-9;-~]++:")
_QUOTED_FROM = re.compile(rb"(?<=\n)>(>*+From )")
_BARE_FROM = re.compile(rb"(?<=\n)(>*+From )")
_MAX_PIECE = 1 << 16


def read(file: File) -> Iterator[Record]:
    for message, _ in _open_messages(file):
        yield from nested.read(message, main=True)


def write(file: File, edits: Edits, out: BinaryIO) -> None:
    for message, stored in _open_messages(file):
        content = nested.rewrite(message, edits)
        if content == message.load():
            out.write(stored)
        elif content is not None:
            # The empty line before the next message was lost if the last part was encoded again.
            ending = stored[len(stored.rstrip(b"\r\n")) :]
            out.write(_BARE_FROM.sub(rb">\1", content).rstrip(b"\r\n") + ending)


def read_back(file: File) -> Iterator[Passage | Unreadable]:
    for message, _ in _open_messages(file):
        yield from nested.read_back(message)


def _open_messages(file: File) -> Iterator[tuple[File, bytes]]:
    """Each message as a file, and as it is stored."""
    for number, stored in enumerate(filter(bytes.strip, _split(file)), 1):
        place = file.place.within(f"message {number}")
        yield file.nest(place, file.name, _QUOTED_FROM.sub(rb"\1", stored), format="eml"), stored


def _split(file: File) -> Iterator[bytes]:
    message = bytearray()
    with file.open() as stream:
        for line, following in pairwise(chain(iter(partial(stream.readline, _MAX_PIECE), b""), [b""])):
            if _ENVELOPE.match(line) and _HEADER.match(following) and message.endswith(b"\n"):
                yield bytes(message)
                message.clear()
            message += line
            if len(message) > limits.MAX_UNPACKED_BYTES:
                limits.check(len(message), limits.MAX_UNPACKED_BYTES, "bytes in one message", str(file.place))
    yield bytes(message)
