"""The account of a run: each removal with its place, and what to check by eye."""

import json
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, BinaryIO

from evertag.documents.passages import Passage, Place, Unreadable
from evertag.documents.table_files import Style, write_rows
from evertag.errors import EvertagWarning
from evertag.files.outputs import open_output
from evertag.redaction.pieces import key_of
from evertag.redaction.redactor import Removal
from evertag.redaction.stores import DiskMap
from evertag.text.documents import Entity

COLUMNS = ("action", "file", "place", "type", "text", "marker", "reason", "score", "context")
_CONTEXT_CHARACTERS = 40  # on each side
_REASONS = {
    "terms": "a term",
    "pattern": "a pattern",
    "cue": "it stands where a name does",
    "repeat": "it was found elsewhere",
}


class Report:
    """Rows that wait in a temporary file, so that there may be millions."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._near_misses = DiskMap(bool)

    def enter_removal(self, passage: Passage, removal: Removal) -> None:
        reason = _REASONS.get(removal.claim.source or "", "the model")
        self._enter("removed", passage.place, marker=removal.marker, reason=reason, **_quote(passage, removal.claim))

    def enter_near_miss(self, passage: Passage, entity: Entity, reason: str) -> None:
        """A string is listed where it first stands in each file."""
        key = f"{passage.place.file!a} {key_of(passage.text[entity.start : entity.end])}"
        if not self._near_misses.get(key):
            self._near_misses.put(key, True)
            self._enter("near miss", passage.place, reason=reason, **_quote(passage, entity))

    def enter_leak(self, passage: Passage, entity: Entity) -> None:
        self._enter("refused", passage.place, reason="it was still in the copy", **_quote(passage, entity))

    def enter_unreadable(self, action: str, part: Unreadable) -> None:
        self._enter(action, part.place, reason=f"it {part.reason}")

    def enter_refusal(self, file: str, reason: str) -> None:
        self._enter("refused", Place(file), reason=reason)

    def _enter(self, action: str, place: Place, **fields: Any) -> None:
        row = dict.fromkeys(COLUMNS) | {"action": action, "file": place.file, "place": str(place._replace(file=""))}
        self._spool.write(json.dumps(row | fields, ensure_ascii=False) + "\n")

    def save(self, stream: BinaryIO, form: str) -> None:
        self._spool.seek(0)
        if form in ("csv", "tsv", "xlsx"):
            rows = (["" if cell is None else cell for cell in json.loads(line).values()] for line in self._spool)
            with warnings.catch_warnings(
                action="ignore", category=EvertagWarning
            ):  # They would quote what was removed.
                write_rows(chain([COLUMNS], rows), stream, Style(form, marked=True))
        elif form == "json":
            stream.write(b"[\n")
            for i, line in enumerate(self._spool):
                stream.write(f"{',' if i else ' '}{line}".encode())
            stream.write(b"]\n")
        else:
            stream.writelines(line.encode() for line in self._spool)


@contextmanager
def open_report(path: Path | None, *, overwrite: bool) -> Iterator[Report | None]:
    """It holds the names, so only its owner may read it. Its suffix chooses its form, by default JSON Lines."""
    if path is None:
        yield None
        return
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace", newline="\n") as spool:
        report = Report(spool)
        yield report
        with open_output(path, command="redact --report", overwrite=overwrite, private=True) as stream:
            report.save(stream, path.suffix.lower().removeprefix("."))


def _quote(passage: Passage, entity: Entity) -> dict[str, Any]:
    around = passage.text[max(entity.start - _CONTEXT_CHARACTERS, 0) : entity.end + _CONTEXT_CHARACTERS]
    text = passage.text[entity.start : entity.end]
    return {"type": entity.type or None, "text": text, "score": entity.score, "context": " ".join(around.split())}
