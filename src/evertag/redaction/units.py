"""The texts in which a file is searched, each made of one passage or of several."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from evertag.documents.formats import registry
from evertag.documents.passages import File, Hint, JoinedText
from evertag.redaction.search import introduce

_BATCH_CHARACTERS = 200_000  # enough for the model to sort into batches of like length
_BATCH_UNITS = 5_000
_MAX_CUE_CHARACTERS = 80  # A longer line is no label or sign-off for the next.
_FORMATS_WITH_COLUMNS = ("csv", "json", "xlsx")


@dataclass(frozen=True, slots=True)
class Unit:
    """Passages that are read as one text.

    Attributes:
        before: What a reader sees just before them: their label, or the last line.
        has_names: Names are looked for in it. Identifiers are looked for everywhere.
        is_heading: It lies in no column of a sheet, and so may be a column's heading.
    """

    joined: JoinedText
    before: str
    hint: Hint
    has_names: bool = True
    is_heading: bool = False


def read_units(file: File) -> Iterator[Unit]:
    """A record's running text is one unit, and every other passage is one."""
    has_columns = file.format in _FORMATS_WITH_COLUMNS
    is_narrowed = has_columns and bool(file.options.get("text_columns"))
    last_line = ""
    for record in registry.read(file):
        running = []
        for passage in record.passages:
            if passage.main and passage.hint is Hint.PROSE and not passage.label:
                running.append(passage)
            else:
                before = introduce(passage.label) if passage.label else ""
                is_other_column = is_narrowed and bool(passage.label) and not passage.main
                is_over_column = has_columns and not passage.label
                joined = JoinedText([passage])
                yield Unit(joined, before, passage.hint, has_names=not is_other_column, is_heading=is_over_column)
        if running and (joined := JoinedText(running)).text.strip():
            yield Unit(joined, last_line, Hint.PROSE)
            last_line = f"{joined.text}\n" if len(joined.text) <= _MAX_CUE_CHARACTERS else "\n"


def into_batches(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    batch = []
    n_characters = 0
    for unit in units:
        batch.append(unit)
        n_characters += len(unit.joined.text)
        if n_characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_UNITS:
            yield batch
            batch = []
            n_characters = 0
    yield batch
