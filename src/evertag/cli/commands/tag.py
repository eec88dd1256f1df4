"""`evertag tag`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from evertag.annotations.writers import conll_pieces, to_json, to_record
from evertag.cli import options, text_options
from evertag.cli.console import progress_bars
from evertag.cli.options import option
from evertag.documents import tables
from evertag.documents.inputs import Input
from evertag.documents.sheet_writers import match_style, write_sheet
from evertag.documents.table_files import write_rows
from evertag.errors import EvertagError
from evertag.files.outputs import open_output
from evertag.progress import silent
from evertag.text.documents import Document

_FORMATS = ("jsonl", "conll", "html", *tables.FORMATS)
_FORMAT_OF_SUFFIX = {
    **{f".{name}": name for name in _FORMATS},
    **{".ndjson": "jsonl", ".json": "jsonl", ".htm": "html", ".xlsm": "xlsx"},
}


def tag(
    model: options.Model,
    file: text_options.Paths = None,
    output_format: Annotated[
        str | None, option("--format", "NAME", "jsonl, conll, html, csv, tsv or xlsx. Default: by --out, or jsonl.")
    ] = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write here, in the format that the name ends in.")] = None,
    rows: Annotated[
        str, option("--rows", "documents|mentions", "A row for each document (the default), or for each mention.")
    ] = "documents",
    overwrite: text_options.Overwrite = False,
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
    """Find entities. Writes one record for each record read, in order, or one for each mention.

    Example: evertag tag models/with-drugs letters/ --rows mentions --out drugs.xlsx
    """
    form = _choose_format(output_format, out)
    if options.choose(rows, "--rows", *tables.ROWS) == "mentions" and form in ("conll", "html"):
        raise EvertagError(f"--rows mentions gives a table, and {form} is none. Choose jsonl, csv, tsv or xlsx.")
    # Bars would be drawn over results that go to the same terminal.
    bars = nullcontext(silent) if out is None and sys.stdout.isatty() else progress_bars()
    with (
        text_options.reading(
            file, text=text, out=out, whole=whole, encoding=encoding, format=input_format, text_column=text_column
        ) as texts,
        open_output(out, command="tag", overwrite=overwrite) as stream,
        bars as progress,
    ):
        source = texts.open(progress)
        _check_workbook_name(source, rows, form, out)
        tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
        only = None if types is None else options.type_names(tagger, [types])
        find = partial(tagger.tag_documents, threshold=threshold, decoding=decoding, types=only, overlaps=overlaps)
        # --types can also name built-in identifiers, which the model does not list.
        shown = [name for name in dict.fromkeys([*tagger.types, *(only or ())]) if only is None or name in only]
        _write(source, find, shown, rows, form, stream)


def _choose_format(asked: str | None, out: Path | None) -> str:
    named = "jsonl" if out is None else _FORMAT_OF_SUFFIX.get(out.suffix.lower())
    if asked is None and named is None:
        raise EvertagError(
            f"--out {out}: its name gives no format. Add --format, or end it in .{', .'.join(_FORMATS)}."
        )
    form = options.choose(asked or named or "", "--format", *_FORMATS)
    if out is not None and named not in (None, form):
        raise EvertagError(f"--out {out}: is named as {named}, and --format is {form}. Leave out --format.")
    if form == "xlsx" and out is None:
        raise EvertagError("A workbook is not written to standard output. Name it, as in --out tagged.xlsx.")
    return form


def _check_workbook_name(source: Input, rows: str, form: str, out: Path | None) -> None:
    """Excel opens a workbook with macros only under the name .xlsm, and no other workbook under it."""
    if out is None or form != "xlsx":
        return
    is_copy = rows == "documents" and source.sheet is not None and source.sheet.header is not None
    has_macros = is_copy and source.workbook is not None and source.workbook.suffix == ".xlsm"
    if has_macros != (out.suffix.lower() == ".xlsm"):
        fitting = out.with_suffix(".xlsm" if has_macros else ".xlsx")
        raise EvertagError(f"--out {out}: Excel would not open the workbook under this name. Call it {fitting}.")


def _write(
    source: Input,
    find: Callable[[Iterable[Document]], Iterable[Document]],
    types: Sequence[str],
    rows: str,
    form: str,
    stream: BinaryIO,
) -> None:
    if form not in tables.FORMATS:
        write(_as_text(find(source.documents()), rows, form), stream)
    elif source.sheet is not None and rows == "documents":
        write_sheet(source, source.through(find), types, stream, form)
    else:
        write_rows(tables.make_table(find(source.documents()), rows, types, form), stream, match_style(source, form))


def _as_text(tagged: Iterable[Document], rows: str, form: str) -> Iterable[str]:
    if form == "html":
        from evertag.evaluation.render import page

        return page(tagged)
    if form == "conll":
        return conll_pieces(tagged)
    records = tables.mention_rows(tagged) if rows == "mentions" else map(to_record, tagged)
    return (to_json(record) + "\n" for record in records)


def write(parts: Iterable[str], stream: BinaryIO | None = None) -> None:
    """As UTF-8, whatever the terminal's encoding."""
    stream = stream or sys.stdout.buffer
    for part in parts:
        stream.write(part.encode(errors="backslashreplace"))
    stream.flush()
