"""`evertag tag`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from evertag.annotations.writers import conll_pieces, to_json, to_record
from evertag.cli import options, text_options
from evertag.cli.options import option
from evertag.documents.sheet_writers import write_csv, write_xlsx
from evertag.documents.texts import Input
from evertag.documents.workbook_writers import openpyxl
from evertag.errors import EvertagError
from evertag.files.outputs import open_output
from evertag.text.documents import Document

_FORMATS = ("jsonl", "conll", "html", "csv", "tsv", "xlsx")


def tag(
    model: options.Model,
    file: text_options.File = None,
    output_format: Annotated[
        str | None, option("--format", "NAME", "jsonl, conll, html, csv, tsv or xlsx. Default: by --out, or jsonl.")
    ] = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write here, in the format that the name ends in.")] = None,
    types: options.Only = None,
    overlaps: options.Overlaps = False,
    threshold: options.Threshold = 0.0,
    decoding: options.Decoding = None,
    text: text_options.Text = None,
    whole: text_options.Whole = False,
    text_column: text_options.Column = None,
    input_format: text_options.InputFormat = None,
    encoding: text_options.Encoding = None,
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
    source = text_options.open_input(
        file, text, out, whole=whole, encoding=encoding, format=input_format, text_column=text_column
    )
    with open_output(out) as stream:
        tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
        only = None if types is None else options.type_names(tagger, [types])
        find = partial(tagger.tag_documents, threshold=threshold, decoding=decoding, types=only, overlaps=overlaps)
        _write(source, find, [name for name in tagger.types if only is None or name in only], form, stream)


def _choose_format(asked: str | None, out: Path | None) -> str:
    named = "jsonl" if out is None else text_options.FORMAT_OF_SUFFIX.get(out.suffix.lower())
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
        from evertag.evaluation.render import page

        return page(tagged)
    return conll_pieces(tagged) if form == "conll" else (to_json(to_record(one)) + "\n" for one in tagged)


def write(parts: Iterable[str], stream: BinaryIO | None = None) -> None:
    """As UTF-8, whatever the terminal's encoding."""
    stream = stream or sys.stdout.buffer
    for part in parts:
        stream.write(part.encode(errors="backslashreplace"))
    stream.flush()
