"""The text of cells: strings in runs, and the table of strings that the sheets share."""

import tempfile
import weakref
from array import array
from collections.abc import Iterable

from lxml import etree

from evertag.files.spreadsheetml.notation import escape, unescape
from evertag.files.xml import Element

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MEMORY_BYTES = 1 << 23
"""A larger table waits in a temporary file, which has no name and so is never left behind."""
_SEPARATOR = b"\0"
"""XML cannot hold it."""


def find_runs(string: Element) -> list[Element]:
    """The `t` elements that a string shows. A phonetic run only says how to pronounce them."""
    if len(string) == 1 and str(string[0].tag).endswith("}t"):
        return [string[0]]
    return [run for run in string.iter("{*}t") if etree.QName(run.getparent()).localname != "rPh"]


def read_string(string: Element) -> str:
    return "".join([unescape(run.text or "") for run in find_runs(string)])


def write_run(run: Element, text: str) -> None:
    run.text = escape(text)
    run.set(_SPACE, "preserve")  # Excel would otherwise drop the spaces at its ends.


class SharedStrings:
    """The strings that cells name by their index. Only their offsets are held in memory."""

    def __init__(self, items: Iterable[Element]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115  It lives as long as the table.
        weakref.finalize(self, self._file.close)
        self._offsets = array("Q", [0])
        for item in items:
            runs = find_runs(item)
            text = "".join([run.text or "" for run in runs])
            is_plain = len(item) == 1 and item[0] in runs
            markup = b"" if is_plain else etree.tostring(item, with_tail=False)
            self._offsets.append(self._offsets[-1] + self._file.write(text.encode() + _SEPARATOR + markup))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def size(self, index: int) -> int:
        if not 0 <= index < len(self._offsets) - 1:
            raise ValueError("a cell names a shared string that is missing")
        return self._offsets[index + 1] - self._offsets[index]

    def text(self, index: int) -> str:
        return unescape(self._read(index)[0].decode())

    def markup(self, index: int) -> bytes:
        """The string's XML if it has styled or phonetic runs, and otherwise nothing."""
        return self._read(index)[1]

    def _read(self, index: int) -> list[bytes]:
        self._file.seek(self._offsets[index])
        return self._file.read(self.size(index)).split(_SEPARATOR)
