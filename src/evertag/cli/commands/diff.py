"""`evertag diff`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any

import typer

from evertag.annotations.detection import FORMATS
from evertag.annotations.reading import read
from evertag.cli import options, text_options
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.commands.tag import write
from evertag.cli.console import print_json, progress_bars, say
from evertag.cli.options import option
from evertag.cli.reports import show_agreement
from evertag.errors import EvertagError
from evertag.evaluation.agreement import Agreement
from evertag.text.documents import Document


@with_reading_options
def diff(
    old: Annotated[str, typer.Argument(help="The model before: a folder or a Hugging Face name.")],
    new: Annotated[str, typer.Argument(help="The model after.")],
    file: Annotated[list[str], typer.Argument(metavar="PATH...", help=f"{text_options.KINDS} - is standard input.")],
    as_json: options.Json = False,
    output_format: Annotated[str, option("--format", "NAME", "table (the default), json or html.")] = "table",
    annotated: Annotated[
        bool, option("--annotated", None, "The text is annotated: what it marks as a new type is no drop.")
    ] = False,
    whole: text_options.Whole = False,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
    **how: Any,
) -> None:
    """Show what changes between two models on the same text. --labels applies to OLD.

    Example: evertag diff dslim/bert-base-NER models/with-drugs news.txt --format html > changes.html
    """
    options.choose(output_format, "--format", "table", "json", "html")
    if as_json and output_format == "html":
        raise EvertagError("Both --json and --format html were given. Give one of them.")

    def compare(documents: Iterable[Document]) -> Agreement:
        documents = _require_text(iter(documents), file)
        before = options.open_tagger(old, labels, trust, allow_pickle, backend=backend, device=device)
        after = options.open_tagger(new, None, trust, allow_pickle, backend=backend, device=device)
        return before.diff(after, documents)

    form = "json" if as_json else output_format
    of_text = {name: how[name] for name in ("encoding", "format", "text_column")}
    if annotated or how["format"] in FORMATS or any(value for name, value in how.items() if name not in of_text):
        _show(compare(read(file, **how)), form, old, new)
        return
    with text_options.reading(file, whole=whole, **of_text) as texts:
        with progress_bars() as progress:
            agreement = compare(texts.documents(progress))
        _show(agreement, form, old, new)


def _require_text(documents: Iterator[Document], paths: list[str]) -> Iterator[Document]:
    first = next((document for document in documents if document.text.strip()), None)
    if first is None:
        raise EvertagError(f"{', '.join(paths)}: there is no text to compare the models on. Give a file with some.")
    return chain([first], documents)


def _show(agreement: Agreement, form: str, old: str, new: str) -> None:
    if form == "json":
        changed = [
            {"text": was.text, "old": [e.to_dict() for e in was.entities], "new": [e.to_dict() for e in now.entities]}
            for was, now in agreement.changed
        ]
        print_json({**agreement.to_dict(), "changed": changed})
    elif form == "html":
        from evertag.evaluation.render import diff_page

        write([diff_page(agreement, old_name=old, new_name=new)])
    else:
        show_agreement(agreement.to_dict())
        hint = " --format html shows them." if agreement.changed else ""
        say(f"Sentences that changed: {len(agreement.changed)}.{hint}")
