"""The text that `tag` and `redact` read, and the file that they write."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from evertag.cli.console import note
from evertag.cli.options import option
from evertag.documents.texts import Input, Passage, open_texts
from evertag.errors import EvertagError
from evertag.files.outputs import refuse_own_input
from evertag.text.documents import Document

_READING = "Reading the text"
File = Annotated[str | None, typer.Argument(help="Plain text, JSONL, CSV or .xlsx. Default: standard input.")]
Text = Annotated[str | None, option("--text", "TEXT", "Use this instead of a file.", _READING)]
Whole = Annotated[bool, option("--whole", None, "The file is one document, not one a line.", _READING)]
Column = Annotated[
    str | None,
    option(
        "--text-column", "NAME|N", "The column or JSON key of the text. Default: the one plain candidate.", _READING
    ),
]
InputFormat = Annotated[
    str | None,
    option("--input-format", "NAME", "Where the name does not say: text, jsonl, csv, conll and so on.", _READING),
]
Encoding = Annotated[
    str | None, option("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252, such as cp1251.", _READING)
]

FORMAT_OF_SUFFIX = {
    **{f".{name}": name for name in ("jsonl", "csv", "tsv", "xlsx", "conll", "html")},
    **{".ndjson": "jsonl", ".json": "jsonl", ".htm": "html"},
}


def open_input(file: str | None, text: str | None, out: Path | None, **how: Any) -> Input:
    """Called before the model loads, so that a missing or unreadable file fails at once."""
    if text is not None:
        if file is not None:
            raise EvertagError(f"Both a file ({file}) and --text were given. Give one of them.")
        return Input("--text", "lines", iter([Passage(Document(text), text + "\n")]))
    if file is not None and " " in file and not os.path.lexists(os.path.expanduser(file)):  # noqa: PTH111
        raise EvertagError(f"{file}: there is no such file. Check the path, or put the text itself after --text.")
    if file in (None, "-") and sys.stdin.isatty():
        note("Reading standard input: type some lines, then Ctrl-D.")
    refuse_own_input(file or "-", out)
    return open_texts(file or "-", **how)
