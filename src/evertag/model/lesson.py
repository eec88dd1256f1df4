"""What one step learns from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evertag.rules.rule_set import Rules
from evertag.text.documents import Document, annotated_types
from evertag.text.sentences import into_sentences


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """Each document here is one sentence, and says what it is annotated for.

    Attributes:
        new_types: In the order in which the model is to have them.
        dev: To choose the best epoch by.
        sources: By a sentence's text, the number of the document that it came from.
        rules: By type, to add to those that it has.
    """

    sentences: Sequence[Document]
    new_types: Sequence[str]
    unlabelled: Sequence[Document] = ()
    dev: Sequence[Document] = ()
    sources: Mapping[str, int] = field(default_factory=dict)
    rules: Mapping[str, Rules] = field(default_factory=dict)

    @property
    def types(self) -> tuple[str, ...]:
        return annotated_types(self.sentences)

    @property
    def texts(self) -> list[Document]:
        return [*self.sentences, *self.unlabelled]


def annotated_sentences(documents: Sequence[Document]) -> tuple[list[Document], dict[str, int]]:
    """The sentences and their `sources`. A document is always annotated for the types of its own entities."""
    found = annotated_types([document for document in documents if document.types is None])
    sentences: list[Document] = []
    sources: dict[str, int] = {}
    for number, document in enumerate(documents):
        types = found if document.types is None else tuple(document.types)
        types += tuple(sorted({entity.type for entity in document.entities}.difference(types)))
        for sentence in into_sentences([replace(document, types=types)]):
            sentences.append(sentence)
            sources.setdefault(sentence.text, number)
    return sentences, sources


def unlabelled_sentences(documents: Iterable[Document]) -> list[Document]:
    return list(into_sentences(replace(document, entities=(), types=(), unknown=()) for document in documents))
