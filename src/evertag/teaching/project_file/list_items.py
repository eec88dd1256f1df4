"""Cut a long list into its items, so that a person is asked about one at a time."""

from dataclasses import replace

from evertag.text.documents import Document
from evertag.text.spacing import partings
from evertag.text.words import words_of

_MOST_WORDS = 30  # in a list that stays whole, since short items are each other's context


def split_list(sentence: Document) -> list[Document]:
    """No cut falls inside an entity, or between the cells of one line."""
    words = words_of(sentence)
    if len(words) <= _MOST_WORDS or sentence.unknown:
        return [sentence]
    text = sentence.text
    items = []
    start = words[0][0]
    for gap_start, gap_end in partings(text):
        is_inside_entity = any(entity.start < gap_start < entity.end for entity in sentence.entities)
        if "\n" in text[gap_start:gap_end] and start < gap_start < words[-1][0] and not is_inside_entity:
            items.append((start, gap_start))
            start = gap_end
    if not items:
        return [sentence]
    items.append((start, words[-1][1]))

    pieces = []
    for start, end in items:
        entities = [
            replace(entity, start=max(entity.start - start, 0), end=min(entity.end, end) - start)
            for entity in sentence.entities
            if start < entity.end and entity.start < end
        ]
        item_words = [(first - start, last - start) for first, last in words if start <= first and last <= end]
        pieces.append(replace(sentence, text=text[start:end], entities=tuple(entities), words=tuple(item_words)))
    return pieces
