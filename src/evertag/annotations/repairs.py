"""Drafts to documents: renamed, narrowed to the wanted types, trimmed, and with overlaps settled."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from evertag.annotations.drafts import Draft, Mark
from evertag.annotations.fields import stripped, visible_words
from evertag.errors import EvertagError
from evertag.text.documents import Document, Entity, Span
from evertag.text.findings import Findings, count, quote
from evertag.text.overlaps import longest, longest_of_each_type, note_loss, show
from evertag.text.words import covering_words, split_words

MIN_UNVISITED_RUN = 10


def clean_type(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def finish(
    drafts: list[Draft],
    name: str,
    *,
    types: Sequence[str] | None,
    rename: Mapping[str, str],
    nested: bool,
    findings: Findings,
) -> list[Document]:
    """The documents of one corpus, each annotated for the same types unless its record names its own.

    `drafts` is emptied on the way, so that the corpus is not in memory twice.
    """
    _note_unvisited(drafts, findings)
    left_out: Counter[str] = Counter()
    documents = []
    drafts.reverse()
    while drafts:
        draft, marks = drafts.pop(), []
        for mark in _renamed(draft, rename, findings):
            if types is not None and mark.type not in types:
                left_out[mark.type] += 1
            elif _trim(draft, mark, findings):
                marks.append(mark)
        marks, lost = longest_of_each_type(marks) if nested else longest(marks)
        for loser, winner in lost:
            note_loss(draft.text, loser, winner, loser.place or draft.place, findings)
        documents.append(_document(draft, marks, types, rename, findings))
    if left_out:
        listed = ", ".join(f"{type_name} ({n:,})" for type_name, n in left_out.most_common())
        message = f"{count(left_out.total(), 'entity', 'entities')} of types outside --types left out: {listed}."
        findings.warning("other-types", name, message)
    shared = tuple(sorted(types if types is not None else {e.type for d in documents for e in d.entities}))
    return [
        replace(document, types=shared, types_inferred=types is None) if document.types is None else document
        for document in documents
    ]


def _renamed(draft: Draft, rename: Mapping[str, str], findings: Findings) -> Iterator[Mark]:
    for mark in draft.marks:
        place, old = mark.place or draft.place, clean_type(mark.type)
        if mark.numbered and old not in rename:
            raise EvertagError(
                f"{place}: the type {old} is a number, and the file does not say what it means. "
                f"Name each such number, as in --rename {old}=DRUG."
            )
        mark.type = rename.get(old, old)
        if any(unicodedata.category(c) == "Cc" for c in mark.type):
            raise EvertagError(f"{place}: the type {quote(mark.type)} holds a control character. Correct its name.")
        if not mark.type:
            draft.unknown.append((mark.start, mark.end))
            if mark.text is not None:
                findings.warning("untyped", place, f"{quote(mark.text)} is marked without a type, and stays unknown.")
        elif mark.type == "O":
            findings.warning("untyped", place, f"the span {mark.start}-{mark.end} has the type O, so it is no entity.")
        else:
            yield mark


def _trim(draft: Draft, mark: Mark, findings: Findings) -> bool:
    """Take white space off the mark's edges, and say whether anything is left."""
    start, end = stripped(draft.text, mark.start, mark.end)
    place, what = mark.place or draft.place, f"the {mark.type} span {mark.start}-{mark.end}"
    if start == end:
        findings.warning("empty-span", place, f"{what} covers no text, and was left out.")
    elif (start, end) != (mark.start, mark.end):
        findings.warning("trimmed", place, f"{what} has white space at an edge, and was trimmed to {start}-{end}.")
        mark.start, mark.end = start, end
    return start < end


def _document(
    draft: Draft, marks: Sequence[Mark], types: Sequence[str] | None, rename: Mapping[str, str], findings: Findings
) -> Document:
    text = draft.text
    entities = tuple(Entity(mark.start, mark.end, mark.type, text[mark.start : mark.end]) for mark in marks)
    words = None if draft.words is None else visible_words(text, draft.words)
    if marks:
        edges = split_words(text) if words is None else words
        for mark, entity in zip(marks, entities, strict=True):
            note_misaligned(text, edges, entity, mark.place or draft.place, findings)
        note_shared_words(text, edges, entities, draft.place, findings)
    record_types = None
    if draft.types is not None:
        named = {rename.get(name, name) for name in map(clean_type, draft.types)} | {e.type for e in entities}
        record_types = tuple(sorted(named if types is None else named.intersection(types)))
    unknown = tuple(_outside(text, draft.unknown, entities)) if draft.unknown else ()
    return Document(
        text, entities, words=words, types=record_types, unknown=unknown, extra=draft.extra, place=draft.place
    )


def note_misaligned(text: str, words: Sequence[Span], entity: Entity, place: str, findings: Findings) -> None:
    first, stop = covering_words(words, entity.start, entity.end)
    if first < stop and (words[first][0], words[stop - 1][1]) == (entity.start, entity.end):
        return
    what = f"{entity.type} {_both_ends(text[entity.start : entity.end])} ({entity.start}-{entity.end})"
    if first == stop:
        findings.warning("misaligned", place, f"{what} covers no word, so it cannot be learned. Correct its offsets.")
    else:
        widened = _both_ends(text[words[first][0] : words[stop - 1][1]])
        message = f"{what} does not lie on word boundaries. Training and scoring take it as {widened}."
        findings.warning("misaligned", place, message)


def note_shared_words(
    text: str, words: Sequence[Span], entities: Sequence[Entity], place: str, findings: Findings
) -> None:
    """Entities that lie side by side within one word, as in `3x400m`."""
    for first, second in pairwise(entities):
        if first.end <= second.start:
            i = covering_words(words, first.end - 1, first.end)[0]
            if i < len(words) and words[i][0] < first.end and second.start < words[i][1]:
                message = (
                    f"{show(text, first)} and {show(text, second)} share the word {quote(text[slice(*words[i])])}. "
                    'A word is tagged as one entity, so the other is lost. To keep both, part the word under "tokens".'
                )
                findings.warning("shared-word", place, message)


def _both_ends(text: str) -> str:
    """A long span is cut in the middle, since what is wrong with it lies at an edge."""
    return quote(text if len(text) <= 60 else f"{text[:28]}…{text[-28:]}")


def _outside(text: str, stretches: Iterable[Span], entities: Sequence[Entity]) -> Iterator[Span]:
    """The stretches merged, in order, and without the entities, which are known."""
    mask = bytearray(len(text) + 1)
    for start, end in stretches:
        mask[start:end] = b"\1" * (end - start)
    for entity in entities:
        mask[entity.start : entity.end] = bytes(entity.end - entity.start)
    end = 0
    while (start := mask.find(1, end)) >= 0:
        end = mask.find(0, start)
        if (span := stripped(text, start, end))[0] < span[1]:
            yield span


def _note_unvisited(drafts: Sequence[Draft], findings: Findings) -> None:
    """Warn of a closing run of empty records that is too long for chance, given how many earlier ones have spans."""
    n_visited = next((i + 1 for i in reversed(range(len(drafts))) if drafts[i].marks or drafts[i].confirmed), 0)
    n_empty = len(drafts) - n_visited
    if n_visited and n_empty >= MIN_UNVISITED_RUN:
        share_empty = (sum(not draft.marks for draft in drafts[:n_visited]) + 1) / (n_visited + 2)
        # Records come in runs from one document, so chance is given far more room than independence would need.
        if n_empty * math.log10(share_empty) < -6 and n_empty >= n_visited / 20:
            message = (
                f"the last {n_empty:,} records, from here on, have no spans and may be unvisited. They would be "
                "learned as holding no entity: remove them unless someone has read them."
            )
            findings.warning("unvisited", drafts[n_visited].place, message)
