"""The parts of a workbook, sorted by how each is gone through: streamed, or parsed whole."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from evertag.documents.formats.office.package import Package
from evertag.documents.formats.office.slots import Slot, complete_slots, edit_slots
from evertag.documents.formats.xlsx.cells import CellEditor, StringUses
from evertag.documents.formats.xlsx.columns import read_columns
from evertag.documents.formats.xlsx.editor import Editor, find_fields, find_nodes
from evertag.documents.formats.xlsx.queries import find_queries
from evertag.documents.formats.xlsx.schema import is_known_part
from evertag.documents.passages import Edits, Passage, Place
from evertag.files.spreadsheetml.book import Workbook
from evertag.files.spreadsheetml.streaming import StreamedPart
from evertag.files.xml import Element

_CALCULATION_ORDER = "xl/calcChain.xml"
"""It has an element for each formula, with nothing in it but the cell's address."""
_PIVOT_RECORDS = "pivotCacheRecords"


class LongList(NamedTuple):
    """A streamed part other than a sheet. `edit_batch` edits some parsed records, and says whether any changed."""

    part: StreamedPart
    edit_batch: Callable[[Element], bool]


class Walk:
    """One pass through a workbook, to read it or to write it.

    Attributes:
        queries: Power Query's parts, by name.
        whole_parts: The others that are not streamed. The code that all Office files share goes through them.
        known_parts: Those among them that `editor` goes through too, for the values that the schema knows.
    """

    def __init__(self, package: Package, edits: Edits) -> None:
        self._package = package
        self._edits = edits
        self._book = Workbook(package.archive, str(package.file.place))
        self._sheets = list({sheet.part: sheet for sheet in self._book.sheets if sheet.kind != "chartsheet"}.values())
        self._records = [name for name in package.archive.names if _PIVOT_RECORDS in name and name.endswith(".xml")]
        self._uses = StringUses(len(self._book.strings))
        self.queries = find_queries(package)
        left_out = {
            *(sheet.part for sheet in self._sheets),
            *self._records,
            self._book.strings_part,
            _CALCULATION_ORDER,
        }
        left_out.update(self.queries)
        self.whole_parts = [name for name in package.archive.names if name not in left_out]
        self.known_parts = list(filter(is_known_part, self.whole_parts))
        existing = (field for name in self.known_parts for field in find_fields(package.parse(name)))
        self.editor = Editor(edits.replacements, package.file.place, existing)

    def sheets(self) -> Iterator[CellEditor]:
        file = self._package.file
        columns = read_columns(self._book, self._sheets, file.options.get("text_columns") or ())
        for sheet in self._sheets:
            yield CellEditor(self._book, sheet, columns[sheet], self._uses, self.editor, file.place)

    def long_lists(self) -> Iterator[LongList]:
        """The shared strings and the pivot tables' records, once the sheets are done."""
        if name := self._book.strings_part:
            edit_strings = partial(self._uses.edit_batch, editor=self.editor, place=self._package.place_of(name))
            yield LongList(self._book.stream_strings(name), edit_strings)
        for name in self._records:
            part = StreamedPart(self._package.archive, name, self._book.place, container=_PIVOT_RECORDS, record="r")
            yield LongList(part, partial(self.editor.edit_tree, place=self._package.place_of(name)))

    def edit_frame(self, part: StreamedPart) -> bool:
        """Edit what stands around a streamed part's records, such as a sheet's filter, and say whether it changed."""
        root = part.parse_frame()
        place = self._package.place_of(part.name)
        changed = edit_slots(complete_slots(root, place, _claim(root, place)), self._edits)
        changed |= self.editor.edit_tree(root, place)
        if changed:
            part.set_frame(root)
        return changed


def claim_nodes(root: Element, name: str, place: Place) -> Iterable[Slot]:
    """What the editor looks at, which the code that all Office files share must therefore leave alone."""
    return _claim(root, place) if is_known_part(name) else ()


def _claim(root: Element, place: Place) -> list[Slot]:
    return [Slot(Passage("", place), find_nodes(root))]
