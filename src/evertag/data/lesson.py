"""What one step learns from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from evertag.data.documents import Document, annotated_types
from evertag.data.sentences import into_sentences


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """Each document here is one sentence, and says what it is annotated for.

    Attributes:
        new_types: In the order in which the model is to have them.
        dev: To choose the best epoch by.
    """

    sentences: Sequence[Document]
    new_types: Sequence[str]
    unlabelled: Sequence[Document] = ()
    dev: Sequence[Document] = ()

    @property
    def types(self) -> tuple[str, ...]:
        return annotated_types(self.sentences)

    @property
    def texts(self) -> list[Document]:
        return [*self.sentences, *self.unlabelled]


def annotated_sentences(documents: Sequence[Document]) -> list[Document]:
    """A document's own entities' types always count among those that it is annotated for."""
    found = annotated_types([document for document in documents if document.types is None])
    typed = []
    for document in documents:
        types = found if document.types is None else tuple(document.types)
        types += tuple(sorted({entity.type for entity in document.entities}.difference(types)))
        typed.append(document if types == document.types else replace(document, types=types))
    return list(into_sentences(typed))


def unlabelled_sentences(documents: Iterable[Document]) -> list[Document]:
    return list(into_sentences(replace(document, entities=(), types=(), unknown=()) for document in documents))
