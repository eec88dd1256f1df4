"""One walk over a workbook's values, which asks what to replace in each and makes the change.

Reading is the same walk with nothing replaced, so the writer meets exactly the passages that the reader gave.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import TypeAlias

from evertag.documents.formats import plain
from evertag.documents.formats.office.slots import Node
from evertag.documents.formats.xlsx.fields import Field, Kind, Syntax
from evertag.documents.formats.xlsx.names import Renames
from evertag.documents.formats.xlsx.schema import RICH_STRINGS, find_syntax
from evertag.documents.passages import Hint, Passage, Place, Replacement, distribute, replace_spans
from evertag.files.spreadsheetml import dates
from evertag.files.spreadsheetml.notation import MAX_CELL_CHARACTERS, escape, unescape
from evertag.files.spreadsheetml.sheet import parse_number
from evertag.files.spreadsheetml.strings import find_runs, read_string, write_run
from evertag.files.xml import Element, local_name

FindReplacements: TypeAlias = Callable[[Passage], Sequence[Replacement]]

_SHORT_MARKER = "*"
_NOUNS = {Kind.SHEET: "name of a sheet", Kind.NAME: "defined name", Kind.LABEL: "name of a column or table"}
_BOUNDS = ("minValue", "maxValue", "minDate", "maxDate")
_FIRST_STAND_IN_DATE = datetime(1900, 3, 1)


class Editor:
    """The edits to one workbook. `existing` are the fields of all its parts but the sheets.

    Attributes:
        find_replacements: What is asked about each passage.
        removed_numbers: Those that were removed from cells. Charts and pivot tables keep copies, which lack the format
            that made a phone number or a date of them.
    """

    def __init__(self, find_replacements: FindReplacements, place: Place, existing: Iterable[Field]) -> None:
        self.find_replacements = find_replacements
        self.removed_numbers: set[float] = set()
        self._place = place
        taken: dict[Kind, set[str]] = {kind: set() for kind in Kind}
        for field in existing:
            taken[field.kind].add(field.text)
        self._renames = Renames(taken)
        self._defined_names = taken[Kind.NAME]
        self._stand_ins: dict[str, str] = {}
        self._free_numbers = (text for n in count(1) if (text := str(-n)) not in taken[Kind.ITEM_NUMBER])
        days = (_FIRST_STAND_IN_DATE + timedelta(days=n) for n in count())
        self._free_dates = (text for day in days if (text := day.isoformat()) not in taken[Kind.DATE])

    def edit_tree(self, root: Element, place: Place) -> bool:
        """Edit the strings and the values that the schema knows, and say whether any changed."""
        changed = False
        for string in list(_find_strings(root)):
            cell = next((comment.get("ref") for comment in string.iterancestors("{*}comment")), None)
            changed |= self.edit_string(string, Passage(read_string(string), place._replace(cell=cell)))
        # A label is taken before the name that it comes from is changed.
        for node, syntax, label in [(node, syntax, _find_label(node.element)) for node, syntax in find_values(root)]:
            old = node.get()
            new = self.edit_value(old, syntax, place, label)
            if new != old:
                node.set(new)
                _mend_neighbours(node)
                changed = True
        return changed

    def edit_string(self, string: Element, passage: Passage) -> bool:
        """A string in runs, which keep their styles. Its phonetic runs would still say what was removed."""
        replacements = self.find_replacements(passage) if passage.text.strip() else ()
        guides = string.findall("{*}rPh")
        pronunciation = " ".join(unescape(guide.findtext("{*}t", "")) for guide in guides)
        guide_place = passage.place.within("phonetic guide")
        gives_away = bool(guides and self.find_replacements(Passage(pronunciation, guide_place, Hint.STRING)))
        if not replacements and not gives_away:
            return False
        for guide in guides:
            string.remove(guide)
        runs = find_runs(string)
        texts = [unescape(run.text or "") for run in runs]
        for i, shares in distribute(fit(passage.text, replacements), list(map(len, texts))).items():
            write_run(runs[i], replace_spans(texts[i], shares))
        return True

    def edit_value(self, stored: str, syntax: Syntax, place: Place, label: str = "") -> str:
        value = unescape(stored)
        changes = [change for field in syntax(value) for change in self._edit_field(field, place, label)]
        return escape(replace_spans(value, changes)) if changes else stored

    def rename(self, kind: Kind, old: str) -> str | None:
        """A name's passage has one place wherever it stands, so all references to it get one answer."""
        hint = Hint.STRING if kind is Kind.NAME else plain.hint_for_label(old)
        return self._rename(kind, Passage(old, self._place.within(_NOUNS[kind]), hint))

    def _rename(self, kind: Kind, passage: Passage) -> str | None:
        new = self._renames.find(kind, passage.text)
        if new is None and (replacements := self.find_replacements(passage)):
            return self._renames.add(kind, passage.text, replacements)
        return new

    def _edit_field(self, field: Field, place: Place, label: str) -> Iterator[Replacement]:
        """The changes to the stored value."""
        text = field.text
        if not text.strip():
            return
        if field.kind is Kind.TEXT:
            replacements = fit(text, self.find_replacements(_make_passage(field, place, label)), field.room)
            for i, shares in distribute(replacements, [len(piece.text) for piece in field.pieces]).items():
                piece = field.pieces[i]
                yield Replacement(piece.start, piece.end, field.spell(replace_spans(piece.text, shares)))
        elif (new := self._replace_whole(field, place, label)) is not None:
            [piece] = field.pieces
            yield Replacement(piece.start, piece.end, field.spell(new))

    def _replace_whole(self, field: Field, place: Place, label: str) -> str | None:
        text = field.text
        match field.kind:
            case Kind.SHEET | Kind.NAME | Kind.LABEL:
                return self.rename(field.kind, text)
            case Kind.FUNCTION if text in self._defined_names and not text.isupper():
                return self.rename(Kind.NAME, text)
            case Kind.ITEM:
                return self._rename(Kind.ITEM, _make_passage(field, place, label))
            case Kind.NUMBER if self._removes_number(text, place, label):
                return "0"
            case Kind.ITEM_NUMBER if self._removes_number(text, place, label):
                return next(self._free_numbers)
            case Kind.DATE if self._removes_date(text, place, label):
                if text not in self._stand_ins:
                    self._stand_ins[text] = next(self._free_dates)
                return self._stand_ins[text]
        return None

    def _removes_number(self, stored: str, place: Place, label: str) -> bool:
        number = parse_number(stored)
        passage = Passage(stored if number is None else str(number), place, Hint.STRING, label=label)
        return bool(self.find_replacements(passage)) or number in self.removed_numbers

    def _removes_date(self, stored: str, place: Place, label: str) -> bool:
        if self.find_replacements(Passage(stored.replace("T", " "), place, Hint.STRING, label=label)):
            return True
        try:
            return parse_number(str(dates.to_days(datetime.fromisoformat(stored)))) in self.removed_numbers
        except ValueError:
            return False


def fit(text: str, replacements: Sequence[Replacement], room: int = MAX_CELL_CHARACTERS) -> Sequence[Replacement]:
    """Where the markers would make a text longer than Excel allows, each gives way to one character."""
    if replacements and len(replace_spans(text, replacements)) > max(room, len(text)):
        return [one._replace(text=_SHORT_MARKER) for one in replacements]
    return replacements


def find_values(root: Element) -> Iterator[tuple[Node, Syntax]]:
    """Each text and attribute in the tree that the schema knows."""
    for element in root.iter("{*}*"):
        name = local_name(element.tag)
        parent = "" if element is root else local_name(element.getparent().tag)
        for attribute in element.attrib:
            if syntax := find_syntax(parent, name, local_name(attribute), element.attrib):
                yield Node(element, attribute), syntax
        if element.text and (syntax := find_syntax(parent, name, "", element.attrib)):
            yield Node(element), syntax


def find_fields(root: Element) -> Iterator[Field]:
    for node, syntax in find_values(root):
        yield from syntax(unescape(node.get()))


def find_nodes(root: Element) -> list[Node]:
    """All that `Editor.edit_tree` looks at."""
    runs = [Node(run) for string in _find_strings(root) for run in string.iter("{*}t")]
    return [*runs, *(node for node, _ in find_values(root))]


def _make_passage(field: Field, place: Place, label: str) -> Passage:
    return Passage(field.text, place, field.hint or plain.hint_for_value(field.text), label=label)


def _find_strings(root: Element) -> Iterator[Element]:
    for string in root.iter(*(f"{{*}}{name}" for name in RICH_STRINGS)):
        if "spreadsheetml" in string.tag and len(string):
            yield string


def _find_label(element: Element) -> str:
    """A pivot table's item has the name of its field."""
    if local_name(element.tag) not in ("s", "n", "d"):
        return ""
    return next((unescape(field.get("name", "")) for field in element.iterancestors("{*}cacheField")), "")


def _mend_neighbours(node: Node) -> None:
    """Take away what a changed value has made untrue: a field's bounds, or the offsets of a comment's mentions."""
    element = node.element
    if node.attribute in _BOUNDS:
        for bound in _BOUNDS:
            element.attrib.pop(bound, None)
    if local_name(element.tag) == "text":
        for mentions in element.getparent().findall("{*}mentions"):
            element.getparent().remove(mentions)
