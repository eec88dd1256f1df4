"""Bounds on input, far above real use, so that a wrong or damaged file is refused before it fills the memory."""

from evertag.errors import EvertagError

MAX_RECORD_CHARACTERS = 100_000_000
"""One line, one JSON record, or one document read whole."""
MAX_NESTING = 100
"""Levels of arrays and objects in one JSON record."""
MAX_UNPACKED_BYTES = 1_000_000_000
"""One annotation file or archive, once unpacked. Text that is streamed for tagging has no such bound."""
MAX_ARCHIVE_MEMBERS = 100_000


def check_record_size(n_characters: int, place: str) -> None:
    if n_characters > MAX_RECORD_CHARACTERS:
        raise EvertagError(
            f"{place}: one record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters. "
            "Split it into several documents."
        )


def check_unpacked_size(n_bytes: int, place: str) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise EvertagError(
            f"{place}: holds more than the limit of {MAX_UNPACKED_BYTES:,} bytes, unpacked. "
            "Split it into several files."
        )
