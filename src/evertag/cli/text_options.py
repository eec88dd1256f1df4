"""The text that a command reads, and the file that it writes."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from evertag.cli.console import note
from evertag.cli.options import option
from evertag.documents.opening import Reading
from evertag.documents.texts import Texts
from evertag.errors import EvertagError
from evertag.files import outputs, sources
from evertag.text.findings import count

_READING = "Reading the text"
KINDS = "Files, folders or ZIPs of PDF, Word, HTML, mail, spreadsheets, JSON or plain text."
Paths = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help=f"{KINDS} Default: standard input.", show_default=False)
]
Text = Annotated[str | None, option("--text", "TEXT", "Use this instead of a file.", _READING)]
Whole = Annotated[bool, option("--whole", None, "Each file is one document, not one a line or a page.", _READING)]
Column = Annotated[
    str | None,
    option(
        "--text-column", "NAME|N", "The column or JSON key of the text. Default: the one plain candidate.", _READING
    ),
]
InputFormat = Annotated[
    str | None,
    option("--input-format", "NAME", "Where the name does not say: text, jsonl, csv, html, eml and so on.", _READING),
]
Encoding = Annotated[
    str | None, option("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252, such as cp1251.", _READING)
]
Overwrite = Annotated[
    bool, option("--overwrite", None, "Replace --out even if it is not just as this command last wrote it.")
]


@contextmanager
def reading(
    paths: Sequence[str] | None, *, text: str | None = None, out: Path | None = None, **how: Any
) -> Iterator[Texts]:
    """The text of a command. If some of it could not be read, leaving the block exits 2, so do all the work inside.

    Args:
        paths: None or empty for standard input.
        text: The value of --text, which takes the place of the paths.
        out: The file that the command writes, or None for standard output. It is never read.
        how: The fields of `Reading`.
    """
    if text is None:
        texts = _list_texts(paths or ["-"], out, Reading(**how))
    elif paths:
        raise EvertagError(f"Both a file ({paths[0]}) and --text were given. Give one of them.")
    else:
        given = sources.in_memory(sources.TYPED_TEXT, text.encode(errors="surrogatepass"))
        texts = Texts(given, Reading())
    yield texts
    if texts.unread:
        faults = count(len(texts.unread), "file or part", "files or parts")
        raise EvertagError(f"{faults} could not be read, as the warnings above say. Everything else was done.")


def _list_texts(paths: Sequence[str], out: Path | None, how: Reading) -> Texts:
    for path in paths:
        if " " in path and not os.path.lexists(os.path.expanduser(path)):  # noqa: PTH111
            raise EvertagError(f"{path}: there is no such file. Check the path, or put the text itself after --text.")
    if "-" in paths:
        if outputs.is_same_file(sys.stdin, out):
            raise outputs.own_input("Standard input")
        if sys.stdin.isatty():
            note("Reading standard input: type some lines, then Ctrl-D.")
    return Texts(paths, how, is_output=lambda path: outputs.is_same_file(path, out))
