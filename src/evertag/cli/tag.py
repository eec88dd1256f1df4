"""`evertag tag`."""

import os
import sys
from collections.abc import Iterable
from itertools import chain, islice
from typing import Annotated

import typer

from evertag.cli import options, reading
from evertag.cli.console import note
from evertag.cli.options import option
from evertag.data.documents import Document
from evertag.data.texts import read_texts
from evertag.data.writers import conll_pieces, to_json, to_record
from evertag.errors import EvertagError


def tag(
    model: options.Model,
    file: Annotated[str | None, typer.Argument(help="Plain text or JSONL. Default: standard input.")] = None,
    text: Annotated[str | None, option("--text", "TEXT", "Tag this instead of a file.")] = None,
    whole: Annotated[bool, option("--whole", None, "The file is one document, not one a line.")] = False,
    output_format: Annotated[str, option("--format", "NAME", "jsonl (the default), conll or html.")] = "jsonl",
    types: options.Only = None,
    overlaps: options.Overlaps = False,
    threshold: options.Threshold = 0.0,
    decoding: options.Decoding = None,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    encoding: reading.Encoding = None,
) -> None:
    """Find entities. Writes one record for each record read, in order.

    Example: evertag tag models/with-drugs --text "Mira took folic acid in Oslo."
    """
    options.choose(output_format, "--format", "jsonl", "conll", "html")
    if text is not None and file is not None:
        raise EvertagError(f"Both a file ({file}) and --text were given. Give one of them.")
    if file is not None and " " in file and not os.path.lexists(file):
        raise EvertagError(f"{file}: there is no such file. Check the path, or put text to tag after --text.")
    if text is None and file in (None, "-") and sys.stdin.isatty():
        note("Reading standard input: type some lines, then Ctrl-D.")
    documents = iter([Document(text)]) if text is not None else read_texts(file or "-", whole=whole, encoding=encoding)
    first = list(islice(documents, 1))  # a missing or unreadable file fails before the model loads
    tagger = options.open_tagger(model, labels, trust, backend=backend, device=device)
    only = None if types is None else options.type_names(tagger, [types])
    texts = chain(first, documents)
    tagged = tagger.tag_documents(texts, threshold=threshold, decoding=decoding, types=only, overlaps=overlaps)
    if output_format == "html":
        from evertag.render import page

        write(page(tagged))
    elif output_format == "conll":
        write(conll_pieces(tagged))
    else:
        write(to_json(to_record(one)) + "\n" for one in tagged)


def write(parts: Iterable[str]) -> None:
    """As UTF-8, whatever the terminal's encoding."""
    for part in parts:
        sys.stdout.buffer.write(part.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
