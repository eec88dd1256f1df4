"""How many of WikiGold's names does `evertag redact` remove, and how much else?

Parts: wikigold. Each sentence is tagged once; repeats are then sought within the sentence, and within its article.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from common import NER, Results, parser

import evertag
from evertag import Document
from evertag.redaction.redactor import Redactor


def article_numbers(path: Path) -> list[int]:
    """For each sentence, how many -DOCSTART- lines stand before it."""
    numbers, article = [], 0
    for filled, lines in groupby(path.read_text(encoding="utf-8").splitlines(), key=lambda line: bool(line.strip())):
        if filled and next(lines).startswith("-DOCSTART-"):
            article += 1
        elif filled:
            numbers.append(article)
    return numbers


def joined(documents: Sequence[Document]) -> Document:
    starts = accumulate((len(document.text) + 1 for document in documents), initial=0)
    entities = [
        replace(entity, start=entity.start + shift, end=entity.end + shift)
        for document, shift in zip(documents, starts, strict=False)
        for entity in document.entities
    ]
    return Document("\n".join(document.text for document in documents), tuple(entities))


def coverage(gold: Sequence[Document], tagged: Sequence[Document], types: Sequence[str]) -> dict[str, Any]:
    """A mention counts as removed only if none of its letters or digits is left, under whatever marker."""
    chosen = (replace(one, entities=tuple(e for e in one.entities if e.type in types)) for one in tagged)
    mentions: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    n_other = n_other_removed = n_clean = n_with_mentions = 0
    for document, marked in zip(gold, Redactor().mark(chosen), strict=True):
        letters = {i for i, character in enumerate(document.text) if character.isalnum()}
        left = letters.difference(*(range(change.start, change.end) for change in marked.entities))
        own = [entity for entity in document.entities if entity.type in types]
        gone = [entity for entity in own if left.isdisjoint(range(entity.start, entity.end))]
        mentions.update(entity.type for entity in own)
        removed.update(entity.type for entity in gone)
        other = letters.difference(*(range(entity.start, entity.end) for entity in own))
        n_other, n_other_removed = n_other + len(other), n_other_removed + len(other - left)
        n_with_mentions, n_clean = n_with_mentions + bool(own), n_clean + bool(own and len(gone) == len(own))
    return {
        "mentions": dict(sorted(mentions.items())),
        "recall": {name: round(100 * removed[name] / n, 1) for name, n in sorted(mentions.items())},
        "overall_recall": round(100 * removed.total() / mentions.total(), 1),
        "other_letters_removed": round(100 * n_other_removed / n_other, 1),
        "documents_with_mentions": n_with_mentions,
        "documents_with_none_left": n_clean,
    }


def measure(data: Path) -> dict[str, Any]:
    path = data / "wikigold" / "all.conll"
    gold, tagger = evertag.read(path), evertag.load(NER)
    tagged = list(tagger.tag_documents(gold, overlaps=True))
    numbers = article_numbers(path)

    def articles(sentences: Sequence[Document]) -> list[Document]:
        pairs = groupby(zip(numbers, sentences, strict=True), key=lambda pair: pair[0])
        return [joined([sentence for _, sentence in group]) for _, group in pairs]

    units = {"sentences": (gold, tagged), "articles": (articles(gold), articles(tagged))}
    return {
        unit: {"all types": coverage(*both, tagger.types), "PER": coverage(*both, ["PER"])}
        for unit, both in units.items()
    }


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    Results("redaction", arguments.only).part("wikigold", lambda: measure(arguments.data))
