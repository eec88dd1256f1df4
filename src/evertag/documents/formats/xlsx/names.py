"""New names for what a workbook refers to by name, the same wherever it is referred to, and all different."""

import re
from collections.abc import Mapping, Sequence

from evertag.documents.formats.xlsx.fields import Kind
from evertag.documents.formats.xlsx.formulas import CELL
from evertag.documents.passages import Replacement, replace_spans
from evertag.files.spreadsheetml.notation import MAX_CELL_CHARACTERS, UniqueNames

_MAX_SHEET_CHARACTERS = 31
# A formula would take such a word for something else: a cell in either notation, a number or a truth value.
_RESERVED = re.compile(rf"(?i){CELL}|(?:R\d*)?(?:C\d*)?|[\d.].*|TRUE|FALSE")


class Renames:
    """The names of one workbook that have changed so far. `taken` are those that it had, by their kind."""

    def __init__(self, taken: Mapping[Kind, set[str]]) -> None:
        self._unique = {
            Kind.SHEET: UniqueNames(taken[Kind.SHEET], joint="_", max_length=_MAX_SHEET_CHARACTERS),
            Kind.NAME: UniqueNames(taken[Kind.NAME], joint="_"),
            Kind.LABEL: UniqueNames(taken[Kind.LABEL] | taken[Kind.ITEM], max_length=MAX_CELL_CHARACTERS),
        }
        self._new: dict[tuple[Kind, str], str] = {}

    def find(self, kind: Kind, old: str) -> str | None:
        return self._new.get(_key(kind, old))

    def add(self, kind: Kind, old: str, replacements: Sequence[Replacement]) -> str:
        space = _namespace(kind)
        if space is Kind.LABEL:
            wanted = replace_spans(old, replacements).strip() or "_"
        else:
            wanted = spell_as_word(old, replacements)
        new = self._new[_key(kind, old)] = self._unique[space].claim(wanted)
        return new


def _namespace(kind: Kind) -> Kind:
    """A pivot table's formulas name its fields and its items alike."""
    return Kind.LABEL if kind is Kind.ITEM else kind


def _key(kind: Kind, old: str) -> tuple[Kind, str]:
    """A formula may spell a sheet or a range in another case. Items that differ in case must stay apart."""
    space = _namespace(kind)
    return space, old if space is Kind.LABEL else old.casefold()


def spell_as_word(old: str, replacements: Sequence[Replacement]) -> str:
    """A marker is written without its brackets, so a name that needed no apostrophes in formulas still needs none."""
    bare = [one._replace(text=re.sub(r"\W", "_", one.text.strip("[]")) or "_") for one in replacements]
    new = replace_spans(old, bare)
    return f"_{new}" if _RESERVED.fullmatch(new) and not _RESERVED.fullmatch(old) else new
