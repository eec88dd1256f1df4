"""`evertag tag`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from evertag.cli import options, texts
from evertag.cli.options import option
from evertag.data.documents import Document
from evertag.data.outputs import open_output
from evertag.data.sheet_writers import write_csv, write_xlsx
from evertag.data.texts import Input
from evertag.data.workbook_writers import openpyxl
from evertag.data.writers import conll_pieces, to_json, to_record
from evertag.errors import EvertagError

_FORMATS = ("jsonl", "conll", "html", "csv", "tsv", "xlsx")


def tag(
    model: options.Model,
    file: texts.File = None,
    output_format: Annotated[
        str | None, option("--format", "NAME", "jsonl, conll, html, csv, tsv or xlsx. Default: by --out, or jsonl.")
    ] = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write here, in the format that the name ends in.")] = None,
    types: options.Only = None,
    overlaps: options.Overlaps = False,
    threshold: options.Threshold = 0.0,
    decoding: options.Decoding = None,
    text: texts.Text = None,
    whole: texts.Whole = False,
    text_column: texts.Column = None,
    input_format: texts.InputFormat = None,
    encoding: texts.Encoding = None,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Find entities. Writes one record for each record read, in order.

    Example: evertag tag models/with-drugs --text "Mira took folic acid in Oslo."
    """
    form = _choose_format(output_format, out)
    source = texts.open_input(
        file, text, out, whole=whole, encoding=encoding, format=input_format, text_column=text_column
    )
    with open_output(out) as stream:
        tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
        only = None if types is None else options.type_names(tagger, [types])
        find = partial(tagger.tag_documents, threshold=threshold, decoding=decoding, types=only, overlaps=overlaps)
        _write(source, find, [name for name in tagger.types if only is None or name in only], form, stream)


def _choose_format(asked: str | None, out: Path | None) -> str:
    named = "jsonl" if out is None else texts.FORMAT_OF_SUFFIX.get(out.suffix.lower())
    if asked is None and named is None:
        raise EvertagError(
            f"--out {out}: its name gives no format. Add --format, or end it in .{', .'.join(_FORMATS)}."
        )
    form = options.choose(asked or named or "", "--format", *_FORMATS)
    if out is not None and named not in (None, form):
        raise EvertagError(f"--out {out}: is named as {named}, and --format is {form}. Leave out --format.")
    if form == "xlsx":
        if out is None:
            raise EvertagError("A workbook is not written to standard output. Name it, as in --out tagged.xlsx.")
        openpyxl()
    return form


def _write(
    source: Input,
    find: Callable[[Iterable[Document]], Iterable[Document]],
    types: Sequence[str],
    form: str,
    stream: BinaryIO,
) -> None:
    if form == "xlsx":
        write_xlsx(source, source.through(find), types, stream)
    elif form in ("csv", "tsv"):
        write_csv(source, source.through(find), types, stream, tabs=form == "tsv")
    else:
        write(_as_text(find(source.documents()), form), stream)


def _as_text(tagged: Iterable[Document], form: str) -> Iterable[str]:
    if form == "html":
        from evertag.render import page

        return page(tagged)
    return conll_pieces(tagged) if form == "conll" else (to_json(to_record(one)) + "\n" for one in tagged)


def write(parts: Iterable[str], stream: BinaryIO | None = None) -> None:
    """As UTF-8, whatever the terminal's encoding."""
    stream = stream or sys.stdout.buffer
    for part in parts:
        stream.write(part.encode(errors="backslashreplace"))
    stream.flush()
