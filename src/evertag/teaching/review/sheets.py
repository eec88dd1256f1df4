"""Tell the cells that someone corrected, in a table of the project's mentions, from those that they left alone.

The table is mostly guesses, which must not come back as answers, and the model moves on while it is away. So each
row carries a short digest of each type's mentions as they were when it was written.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from evertag.files.project.schema import digest
from evertag.text.documents import Document

STAMP_COLUMN = "evertag_stamp"
_STAMP_BYTES = 3  # a correction goes unnoticed once in sixteen million


class Rows(NamedTuple):
    """Imported documents: those without a stamp, and the stamped ones that were corrected, for the corrected types."""

    annotated: list[Document]
    corrections: list[Document]


def stamp(sentence: Document) -> Document:
    stamps = " ".join(_stamp_of(sentence, name) for name in sentence.types or ())
    return replace(sentence, extra={**sentence.extra, STAMP_COLUMN: stamps})


def sort_rows(documents: Iterable[Document]) -> Rows:
    rows = Rows(annotated=[], corrections=[])
    for document in documents:
        extra = dict(document.extra)
        stamps = str(extra.pop(STAMP_COLUMN, None) or "").split()
        if not stamps:
            rows.annotated.append(document)
            continue
        names = dict.fromkeys([*(document.types or ()), *(entity.type for entity in document.entities)])
        corrected = tuple(name for name in names if _stamp_of(document, name) not in stamps)
        if corrected:
            entities = tuple(entity for entity in document.entities if entity.type in corrected)
            rows.corrections.append(replace(document, entities=entities, types=corrected, extra=extra))
    return rows


def _stamp_of(sentence: Document, type_name: str) -> str:
    """It goes by the mentions' strings, as a cell does. It starts with a letter, so that no sheet makes it a number."""
    strings = {
        "".join(sentence.text[one.start : one.end].split()) for one in sentence.entities if one.type == type_name
    }
    return "s" + digest("\n".join([type_name, *sorted(strings)]))[:_STAMP_BYTES].hex()
