"""`evertag redact`."""

from pathlib import Path
from typing import Annotated

from evertag.cli import options, text_options
from evertag.cli.options import option
from evertag.documents.texts import Input
from evertag.documents.workbook_writers import openpyxl
from evertag.errors import EvertagError
from evertag.files.outputs import open_output
from evertag.redaction.redactor import Redactor
from evertag.redaction.rewriting import rewritable, rewrite


def redact(
    model: options.Model,
    file: text_options.File = None,
    types: Annotated[str | None, option("--types", "A,B", "Remove only these types. Default: all.")] = None,
    numbered: Annotated[
        bool, option("--numbered", None, "Write PER_1, PER_2 and so on, the same for one name throughout.")
    ] = False,
    out: Annotated[Path | None, option("--out", "FILE", "Write here, not to standard output.")] = None,
    threshold: options.Threshold = 0.0,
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
    """Put its type in the place of each mention, and give the file back otherwise as it was. Models miss some names.

    Example: evertag redact dslim/bert-base-NER tickets.xlsx --types PER --text-column body --out shared.xlsx
    """
    source = rewritable(
        text_options.open_input(
            file, text, out, whole=whole, encoding=encoding, format=input_format, text_column=text_column
        )
    )
    _check_form(source, out)
    with open_output(out) as stream:
        tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
        wanted = None if types is None else options.type_names(tagger, [types])
        redactor = Redactor(numbered=numbered)
        results = source.through(
            lambda documents: redactor.mark(
                tagger.tag_documents(documents, types=wanted, overlaps="all", threshold=threshold)
            )
        )
        rewrite(source, results, stream)


def _check_form(source: Input, out: Path | None) -> None:
    form = "xlsx" if source.sheet and source.sheet.workbook else "csv" if source.sheet else source.kind
    named = out and text_options.FORMAT_OF_SUFFIX.get(out.suffix.lower())
    if form == "xlsx":
        openpyxl()
        if named != "xlsx":
            raise EvertagError(
                f"{source.name}: is a workbook, and is given back as one. Name it, as in --out new.xlsx."
            )
    elif named == "xlsx" or (form != "lines" and named not in (None, form, "tsv" if form == "csv" else form)):
        raise EvertagError(f"--out {out}: the result has the form of {source.name}. Give it a name of the same kind.")
