"""Bounds on input, above real use, so that a wrong or damaged file is refused before it fills the memory.

Text that is streamed for tagging is bounded only in the size of one record.
"""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager

from evertag.errors import EvertagError

MAX_RECORD_CHARACTERS = 50_000_000
"""One line, one JSON record, one row, or one document read whole."""
MAX_NESTING = 100
"""Levels of arrays and objects in one JSON record."""
MAX_UNPACKED_BYTES = 200_000_000
"""One annotation file or folder, archive, or workbook, with everything in it unpacked."""
MAX_LINES = 10_000_000
"""One annotation file. With a word on each line, this is reached before the limit on bytes."""
MAX_RECORDS = 1_000_000
"""One annotation file, or Parquet file."""
MAX_ARCHIVE_MEMBERS = 100_000
MAX_CELLS = 20_000_000
"""One workbook, counting each sheet from A1 to its last filled row and column."""
MAX_LITERAL_CHARACTERS = 5_000_000
"""Data written as Python, whose parser needs about a hundred times the size of its input."""
MAX_ARCHIVE_BYTES = 2_000_000_000
"""One Word file, workbook or ZIP attachment that is read a part at a time, unpacked."""
MAX_INFLATION = 200
"""The factor by which such a file grows when it is unpacked. Real ones stay under 50, and Deflate can reach 1,000."""
SMALL_ARCHIVE_BYTES = 10_000_000
"""A file that unpacks to no more than this may have any inflation."""
MAX_XML_BYTES = 100_000_000
"""One part of an Office file that is parsed whole."""
MAX_XML_NODES = 5_000_000
"""Tags and attributes in such a part. Each takes over a hundred bytes in memory, however short it is in the file."""
MAX_PAGES = 20_000
MAX_PAGE_CHARACTERS = 500_000
MAX_PDF_STREAM_BYTES = 100_000_000
"""The content of one page of a PDF, a font or an attached file, unpacked."""
MAX_MARKUP_BYTES = 50_000_000
"""One web page, Markdown file, or text of a message."""
MAX_HEADER_BYTES = 1_000_000
"""The headers of one message, or of one of its parts."""
MAX_HEADER_PARAMETERS = 200
"""One header of a part. The `email` package takes quadratic time over them."""
MAX_MAIL_PARTS = 10_000
MAX_MAIL_DEPTH = 20
"""Levels of parts in one message. Real ones have up to five."""
MAX_FILE_DEPTH = 20
"""Files around a file, as when a forwarded message has a Word file attached, with a workbook in it."""


def check(n: int, limit: int, noun: str, place: str, remedy: str = "Split it into several files.") -> None:
    if n > limit:
        raise EvertagError(f"{place}: holds more than the limit of {limit:,} {noun}. {remedy}")


def check_record_size(n_characters: int, place: str) -> None:
    check(n_characters, MAX_RECORD_CHARACTERS, "characters in one record", place, "Split it into several documents.")


def check_unpacked_size(n_bytes: int, place: str) -> None:
    check(n_bytes, MAX_UNPACKED_BYTES, "bytes, unpacked", place)


def check_inflation(n_packed: int, n_unpacked: int, place: str, earlier: float = 1.0) -> None:
    """`earlier` is the factor by which the packed bytes had grown already, in the archives around them."""
    check(n_unpacked, MAX_ARCHIVE_BYTES, "bytes, unpacked", place)
    if n_unpacked * earlier > max(SMALL_ARCHIVE_BYTES, MAX_INFLATION * n_packed):
        raise EvertagError(
            f"{place}: unpacks to more than the limit of {MAX_INFLATION} times its size. Check where it came from."
        )


@contextmanager
def memory_for(place: str) -> Iterator[None]:
    """Input within the limits can still be too much for a small machine."""
    spare = mmap.mmap(-1, 1 << 22)  # Given up so that there is room to say so.
    try:
        yield
    except MemoryError:
        spare.close()
        raise EvertagError(f"{place}: does not fit in the memory. Use a part of it, or a larger machine.") from None
