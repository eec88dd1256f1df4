"""Tell the cells that someone corrected, in a table of the project's mentions, from those that they left alone.

The table is mostly guesses, which must not come back as answers, and the model moves on while it is away. So each row
carries a stamp: a short digest of its sentence, the number of sentences with a mention in the whole table, and a digest
of each type's mentions as they were when it was written.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evertag.errors import EvertagError, warn
from evertag.files.project.schema import digest, source_of
from evertag.teaching.project_file.marks import marks_of, move_marks
from evertag.teaching.project_file.records import Records
from evertag.text.documents import Document, Entity
from evertag.text.findings import count

STAMP_COLUMN = "evertag_stamp"
_SENTENCE_BYTES = 6  # enough to tell ten million sentences apart
_PART_BYTES = 3  # a correction goes unnoticed once in sixteen million


class Stamp(NamedTuple):
    """What a row said when it was written. It is spelt with a letter first, so that no sheet takes it for a number."""

    sentence: str
    n_sentences: int
    types: Sequence[str]

    def __str__(self) -> str:
        return " ".join([f"s{self.sentence}", str(self.n_sentences), *self.types])

    @classmethod
    def parse(cls, cell: str, place: str) -> "Stamp":
        parts = re.fullmatch(r"s([0-9a-f]+) (\d{1,12})((?: [0-9a-f]+)*)", cell)
        if parts is None:
            raise EvertagError(f"{place}: its {STAMP_COLUMN} was changed. Put back what the table had there.")
        return cls(parts[1], int(parts[2]), parts[3].split())


class Import(NamedTuple):
    """Imported documents: those without a stamp, and the corrected ones, annotated for just the corrected types."""

    annotated: list[Document]
    corrections: list[Document]


def stamp_text(records: Records, mentions: Mapping[int, Sequence[Entity]]) -> Iterator[Document]:
    """Yield each sentence with its mentions and its stamp, once for each place where it stands."""
    for number, plain in records.sentences.occurrences():
        sentence = replace(plain, entities=tuple(mentions.get(number, ())))
        names = dict.fromkeys(entity.type for entity in sentence.entities)
        type_stamps = [_stamp_type(sentence, name) for name in names]
        stamp = Stamp(digest(sentence.text)[:_SENTENCE_BYTES].hex(), len(mentions), type_stamps)
        extra = {"file": source_of(sentence.place), "page": None, **sentence.extra, STAMP_COLUMN: str(stamp)}
        yield replace(sentence, extra=extra)


def sort_import(records: Records, documents: Iterable[Document]) -> Import:
    sorted_import = Import(annotated=[], corrections=[])
    all_names = [taught.name for taught in records.types.all()]
    stamps = []
    for document in documents:
        extra = dict(document.extra)
        cell = str(extra.pop(STAMP_COLUMN, None) or "").strip()
        if not cell:
            sorted_import.annotated.append(replace(document, extra=extra))
            continue
        stamp = Stamp.parse(cell, document.place)
        stamps.append(stamp)
        sentence = _restore_text(records, replace(document, extra=extra), stamp.sentence)
        # A table with a row for each mention does not name a type whose last mention was taken out.
        names = [*(all_names if document.types_inferred else ()), *(document.types or ())]
        names += [entity.type for entity in sentence.entities]
        corrected = tuple(name for name in dict.fromkeys(names) if _is_corrected(sentence, name, stamp.types))
        if corrected:
            entities = tuple(entity for entity in sentence.entities if entity.type in corrected)
            sorted_import.corrections.append(replace(sentence, entities=entities, types=corrected))
    _tell_of_missing_rows(stamps)
    return sorted_import


def _tell_of_missing_rows(stamps: Sequence[Stamp]) -> None:
    """A sentence whose rows are gone may have been wrong, or may be another colleague's share of the table."""
    n_written = max((stamp.n_sentences for stamp in stamps), default=0)
    n_missing = n_written - len({stamp.sentence for stamp in stamps if stamp.types})
    if n_missing > 0:
        warn(
            f"The table no longer has a row for {count(n_missing, 'sentence')}, whose mentions stay as they were. "
            "To say that a mention is wrong, keep its row and empty its cell."
        )


def _restore_text(records: Records, row: Document, sentence_stamp: str) -> Document:
    """Return the row as the project's sentence, whose wrapped lines and broken words the table may have joined."""
    text = records.sentences.find_by_digest(sentence_stamp)
    if text is None or text == row.text:
        return row
    entities = [
        Entity(start, end, name, text[start:end])
        for name in dict.fromkeys(entity.type for entity in row.entities)
        for start, end in move_marks(marks_of(row.entities, name), row.text, text)
    ]
    return replace(row, text=text, entities=tuple(entities), words=None)


def _is_corrected(sentence: Document, type_name: str, type_stamps: Sequence[str]) -> bool:
    if marks_of(sentence.entities, type_name):
        return _stamp_type(sentence, type_name) not in type_stamps
    return any(stamp.startswith(_shorten(type_name)) for stamp in type_stamps)


def _stamp_type(sentence: Document, type_name: str) -> str:
    """It goes by the mentions' distinct strings, as a cell does."""
    strings = {"".join(sentence.text[start:end].split()) for start, end in marks_of(sentence.entities, type_name)}
    return _shorten(type_name) + _shorten("\n".join(sorted(strings)))


def _shorten(text: str) -> str:
    return digest(text)[:_PART_BYTES].hex()
