"""`evertag convert`."""

import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from evertag.cli.reading import with_reading_options
from evertag.data.documents import Document, distinct_scopes
from evertag.data.reading import read
from evertag.data.writers import conll_pieces, to_json, to_label_studio, to_records
from evertag.errors import warn


class Target(StrEnum):
    JSONL = "jsonl"
    CONLL = "conll"
    LABEL_STUDIO = "label-studio"


@with_reading_options
def convert(
    data: Annotated[list[str], typer.Argument(help="Annotation files or folders, or - for standard input.")],
    to: Annotated[Target, typer.Option(help="label-studio writes tasks with pre-annotations.")] = Target.JSONL,
    nested: Annotated[
        bool, typer.Option("--nested", help="Keep entities of different types that overlap, not only the longest.")
    ] = False,
    **options: Any,
) -> None:
    """Write annotations to standard output in another format.

    Example: evertag convert export.json --to conll > train.conll
    """
    documents = read(data, nested=nested, **options)
    # As bytes, so that the file is UTF-8 with LF whatever the console's own encoding.
    sys.stdout.flush()
    sys.stdout.buffer.writelines(piece.encode() for piece in _pieces(documents, to))
    sys.stdout.buffer.flush()


def _pieces(documents: Sequence[Document], target: Target) -> Iterator[str]:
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
        for i, document in enumerate(documents):
            yield (",\n" if i else "\n") + to_json(to_label_studio(document))
        yield "\n]\n"
