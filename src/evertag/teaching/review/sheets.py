"""Tell the cells that someone corrected, in a table of the project's mentions, from those that they left alone.

The table is mostly guesses, which must not come back as answers, and the model moves on while it is away. So each row
carries a stamp: a short digest of its sentence, and one of each type's mentions as they were when it was written.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evertag.files.project.schema import digest, source_of
from evertag.teaching.project_file.marks import marks_of, move_marks
from evertag.teaching.project_file.records import Records
from evertag.text.documents import Document, Entity

STAMP_COLUMN = "evertag_stamp"
_LEAD = "s"  # so that no spreadsheet takes a stamp for a number
_SENTENCE_BYTES = 6  # enough to tell ten million sentences apart
_PART_BYTES = 3  # a correction goes unnoticed once in sixteen million


class Import(NamedTuple):
    """Imported documents: those without a stamp, and the corrected ones, annotated for just the corrected types."""

    annotated: list[Document]
    corrections: list[Document]


def stamp_text(records: Records, mentions: Mapping[int, Sequence[Entity]]) -> Iterator[Document]:
    """Yield each sentence with its mentions and its stamp, once for each place where it stands."""
    for number, plain in records.sentences.occurrences():
        sentence = replace(plain, entities=tuple(mentions.get(number, ())))
        names = dict.fromkeys(entity.type for entity in sentence.entities)
        parts = [_LEAD + digest(sentence.text)[:_SENTENCE_BYTES].hex(), *(_stamp_type(sentence, one) for one in names)]
        extra = {"file": source_of(sentence.place), "page": None, **sentence.extra, STAMP_COLUMN: " ".join(parts)}
        yield replace(sentence, extra=extra)


def sort_import(records: Records, documents: Iterable[Document]) -> Import:
    sorted_import = Import(annotated=[], corrections=[])
    all_names = [taught.name for taught in records.types.all()]
    for document in documents:
        extra = dict(document.extra)
        stamp = str(extra.pop(STAMP_COLUMN, None) or "").split()
        if not stamp:
            sorted_import.annotated.append(replace(document, extra=extra))
            continue
        sentence = _restore_text(records, replace(document, extra=extra), stamp[0])
        # A table with a row for each mention does not name a type whose last mention was taken out.
        names = [*(all_names if document.types_inferred else ()), *(document.types or ())]
        names += [entity.type for entity in sentence.entities]
        corrected = tuple(name for name in dict.fromkeys(names) if _is_corrected(sentence, name, stamp[1:]))
        if corrected:
            entities = tuple(entity for entity in sentence.entities if entity.type in corrected)
            sorted_import.corrections.append(replace(sentence, entities=entities, types=corrected))
    return sorted_import


def _restore_text(records: Records, row: Document, sentence_stamp: str) -> Document:
    """Return the row as the project's sentence, whose wrapped lines and broken words the table may have joined."""
    text = records.sentences.find_by_digest(sentence_stamp.removeprefix(_LEAD))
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
