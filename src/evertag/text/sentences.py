"""Cut documents into one document a sentence, keeping their annotations."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from evertag.errors import warn
from evertag.text import spacing
from evertag.text.cleaning import clean
from evertag.text.documents import Document, Entity, Span
from evertag.text.findings import count, quote
from evertag.text.words import covering_words, split_sentences, words_of


def into_sentences(documents: Iterable[Document]) -> Iterator[Document]:
    """The cuts are those that tagging makes, except that none falls inside an entity."""
    for document in documents:
        words = words_of(document)
        entities = sorted(document.entities, key=lambda entity: entity.start)
        ranges = [covering_words(words, entity.start, entity.end) for entity in entities]
        firsts = [first for first, _ in ranges]
        joined = {i for a, b in _merged(ranges) for i in range(a + 1, b)}
        sentences = list(split_sentences(document, words, joined=joined))
        if len(sentences) == 1:
            yield document
            continue
        unknown = _merged(document.unknown)
        for first, stop in sentences:
            start, end = words[first][0], words[stop - 1][1]
            inside = entities[bisect_left(firsts, first) : bisect_left(firsts, stop)]
            unjudged = unknown[slice(*covering_words(unknown, start, end))]
            yield replace(
                document,
                text=document.text[start:end],
                entities=tuple(replace(e, start=max(e.start - start, 0), end=min(e.end, end) - start) for e in inside),
                words=tuple((a - start, b - start) for a, b in words[first:stop]),
                unknown=tuple((max(a - start, 0), min(b, end) - start) for a, b in unjudged),
            )


def _merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def parted_entities(
    documents: Iterable[Document], *, by_paragraphs_only: bool = False
) -> Iterator[tuple[Document, Entity]]:
    """Those that run over several items, cells or paragraphs."""
    for document in documents:
        if not document.entities:
            continue
        view = clean(document.text)
        gaps = [
            view.original_span(start, end)
            for start, end in spacing.partings(view.text)
            if not by_paragraphs_only or spacing.ends_paragraph(view.text[start:end])
        ]
        for entity in document.entities:
            after = bisect_right(gaps, entity.start, key=lambda gap: gap[0])
            if after < len(gaps) and gaps[after][1] < entity.end:
                yield document, entity


def warn_of_parted_entities(documents: Iterable[Document], *, by_paragraphs_only: bool = False) -> None:
    """Say which types have examples that tagging could never give whole."""
    counts = Counter[str]()
    examples: dict[str, str] = {}
    for document, entity in parted_entities(documents, by_paragraphs_only=by_paragraphs_only):
        counts[entity.type] += 1
        examples.setdefault(entity.type, document.text[entity.start : entity.end])
    gaps = "an empty line" if by_paragraphs_only else "the lines of a list, cells or paragraphs"
    for name, n in counts.items():
        warn(
            f"{name} has {count(n, 'entity', 'entities')} across {gaps}, such as {quote(examples[name])}. "
            "Tagging ends its entities there. Mark each part, or join the lines with commas."
        )
