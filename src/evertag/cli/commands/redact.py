"""`evertag redact`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from evertag.cli import options, text_options
from evertag.cli.console import note, progress_bars
from evertag.cli.options import option
from evertag.documents.opening import Reading
from evertag.redaction.file_redactor import Counts
from evertag.redaction.job import Choices, Job
from evertag.tagger import make_redactor
from evertag.text.findings import count

_TYPES_HELP = "Remove only these. Default: all the model's types, and built-in identifiers such as EMAIL and PHONE."
_COLUMN_HELP = "Look for names only in this column or key; repeat it for more. What is found is removed everywhere."
_UNREADABLE = "Parts that cannot be read"


def redact(
    model: options.Model,
    file: text_options.Paths = None,
    types: Annotated[str | None, option("--types", "A,B", _TYPES_HELP)] = None,
    numbered: Annotated[
        bool, option("--numbered", None, "Write PER_1, PER_2 and so on, the same for one person in every file.")
    ] = False,
    out: Annotated[Path | None, option("--out", "FILE|DIR", "Write here, not to standard output.")] = None,
    report: Annotated[
        Path | None, option("--report", "FILE", "List each removal and each near miss: .csv, .xlsx, .json or .jsonl.")
    ] = None,
    overwrite: text_options.Overwrite = False,
    threshold: options.Threshold = 0.0,
    drop_unreadable: Annotated[
        bool, option("--drop-unreadable", None, "Leave out scans, pictures and unknown attachments.", _UNREADABLE)
    ] = False,
    keep_pictures: Annotated[
        bool, option("--keep-pictures", None, "Keep the pictures among the text, whatever they show.", _UNREADABLE)
    ] = False,
    text: text_options.Text = None,
    whole: text_options.Whole = False,
    text_columns: Annotated[
        list[str] | None, option("--text-column", "NAME|N", _COLUMN_HELP, "Reading the text")
    ] = None,
    input_format: text_options.InputFormat = None,
    encoding: text_options.Encoding = None,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Copy files with a marker in the place of each name and identifier. A copy that is not safe is not written.

    Example: evertag redact dslim/bert-base-NER letters --out shared --report removed.csv
    """
    choices = Choices(
        out=out and out.expanduser(),
        report=report and report.expanduser(),
        text_columns=text_columns or (),
        drop_unreadable=drop_unreadable,
        keep_pictures=keep_pictures,
        overwrite=overwrite,
    )
    line = None if text is None else f"{text}\n"
    with text_options.reading(file, text=line, out=out, whole=whole, encoding=encoding, format=input_format) as texts:
        if text is not None:
            texts.reading = Reading(whole=True, format="text")  # as `Tagger.redact` reads it
        job = Job(texts, choices)
        tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
        wanted = None if types is None else options.type_names(tagger, [types])
        redactor = make_redactor(tagger, types=wanted, numbered=numbered, threshold=threshold)
        with progress_bars() as progress:
            counts = job.run(redactor, progress)
    if job.n_copies:
        _tell(counts)
    job.raise_refusals()


def _tell(counts: Counts) -> None:
    note(f"Removed {_list(counts.removed) or 'nothing'}.")
    if counts.unchosen:
        note(f"Left {_list(counts.unchosen)}, which --types does not name.")
    for action, n_parts in counts.unread.items():
        note(f"{action.capitalize()} {count(n_parts, 'part')} that could not be read.")


def _list(counts: Counter[str]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in counts.most_common())
