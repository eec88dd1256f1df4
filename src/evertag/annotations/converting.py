"""Annotations as a whole file, in each format that they can be written in."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from evertag.annotations.writers import conll_pieces, to_json, to_records, to_tasks
from evertag.errors import warn
from evertag.text.documents import Document, distinct_scopes


class Target(StrEnum):
    """A format that annotations can be written in."""

    JSONL = "jsonl"
    CONLL = "conll"
    LABEL_STUDIO = "label-studio"


def pieces(documents: Sequence[Document], target: Target) -> Iterator[str]:
    if target is Target.JSONL:
        yield from (to_json(record) + "\n" for record in to_records(documents))
    elif target is Target.CONLL:
        found = {entity.type for document in documents for entity in document.entities}
        if any(found - scope for scope in distinct_scopes(documents).values()):
            warn(
                "These documents are annotated for different types, which CoNLL cannot record: read again, each "
                "would count as annotated for all. Convert the files one by one, or use --to jsonl."
            )
        yield from conll_pieces(documents)
    else:
        yield "["
        for i, task in enumerate(to_tasks(documents)):
            yield (",\n" if i else "\n") + to_json(task)
        yield "\n]\n"
