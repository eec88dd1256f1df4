"""`evertag convert`."""

import sys
from typing import Annotated, Any

import typer

from evertag.annotations.converting import Target, pieces
from evertag.annotations.reading import read
from evertag.cli.annotation_options import with_reading_options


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
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces(documents, to))
    sys.stdout.buffer.flush()
