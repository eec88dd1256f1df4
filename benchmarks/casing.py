"""How much does the untaught checkpoint find in text that has lost its case, with restoring and without?

Parts: ordinary, lower and capitals are WikiGold in those cases. wnut17 is its test set as it was written, scored on
people, places and organisations. nameless counts what is found in lines of ingredients, which have next to no names.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

from common import NER, Results, parser, rounded

import evertag
from evertag import Document
from evertag.encoder.windows import Splitter
from evertag.evaluation.scoring import score
from evertag.text.documents import join_words
from evertag.text.words import covering_words, words_of

WNUT_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}

options = parser(__doc__).parse_args()
tagger = evertag.load(NER)


def in_case(document: Document, change: Callable[[str], str]) -> Document:
    """Word by word, since a letter's length may change with its case."""
    words = words_of(document)
    text, spans = join_words([change(document.text[start:end]) for start, end in words])
    ranges = [covering_words(words, entity.start, entity.end) for entity in document.entities]
    entities = [
        replace(entity, start=spans[first][0], end=spans[stop - 1][1])
        for entity, (first, stop) in zip(document.entities, ranges, strict=True)
    ]
    return replace(document, text=text, words=spans, entities=tuple(entities))


def tag_as_written(documents: Sequence[Document], restored: Sequence[Document]) -> list[Document]:
    """Only the sentences whose input restoring changes are tagged again."""
    splitter = tagger._predictor.splitter
    sentences = map(splitter.annotated, documents)
    changed = [i for i, sentence in enumerate(sentences) if splitter.restore_case(sentence) is not sentence]
    as_written = list(restored)
    with mock.patch.object(Splitter, "restore_case", lambda self, sentence: sentence):
        for i, tagged in zip(changed, tagger.tag_documents([documents[i] for i in changed]), strict=True):
            as_written[i] = tagged
    return as_written


def compare(gold: Sequence[Document], *, every: int = 1) -> dict[str, Any]:
    """The two ways are set side by side on one sentence in `every`."""
    restored = list(tagger.tag_documents(gold))
    some = gold[::every]
    return {
        "sentences": len(gold),
        "restored": rounded(score(gold, restored)),
        "side_by_side": {
            "sentences": len(some),
            "restored": rounded(score(some, restored[::every])),
            "as_written": rounded(score(some, tag_as_written(some, restored[::every]))),
        },
    }


def wikigold(change: Callable[[str], str], *, every: int) -> dict[str, Any]:
    documents = evertag.read(options.data / "wikigold" / "all.conll")
    return compare([in_case(document, change) for document in documents], every=every)


def wnut17() -> dict[str, Any]:
    def convert(document: Document) -> Document:
        entities = tuple(replace(e, type=WNUT_TYPES[e.type]) for e in document.entities if e.type in WNUT_TYPES)
        return replace(document, entities=entities, types=("LOC", "ORG", "PER"))

    return compare([convert(document) for document in evertag.read(options.data / "wnut17" / "test.conll")])


def nameless() -> dict[str, Any]:
    lines = [line for line in evertag.read(options.data / "field" / "recipes" / "test.conll") if line.text.islower()]
    restored = list(tagger.tag_documents(lines))
    as_written = tag_as_written(lines, restored)
    return {
        "sentences": len(lines),
        "restored": Counter(entity.type for line in restored for entity in line.entities),
        "as_written": Counter(entity.type for line in as_written for entity in line.entities),
    }


results = Results("casing", options.only)
results.part("ordinary", partial(wikigold, str, every=1))
results.part("lower", partial(wikigold, str.lower, every=8))
results.part("capitals", partial(wikigold, str.upper, every=8))
results.part("wnut17", wnut17)
results.part("nameless", nameless)
