"""`evertag diff`."""

from typing import Annotated, Any

import typer

from evertag.annotations.reading import read
from evertag.cli import options
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.commands.tag import write
from evertag.cli.console import print_json, say
from evertag.cli.options import option
from evertag.cli.reports import show_agreement
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError


@with_reading_options
def diff(
    old: Annotated[str, typer.Argument(help="The model before: a folder or a Hugging Face name.")],
    new: Annotated[str, typer.Argument(help="The model after.")],
    file: Annotated[str, typer.Argument(help="Any text, or - for standard input.", show_default=False)],
    as_json: options.Json = False,
    output_format: Annotated[str, option("--format", "NAME", "table (the default), json or html.")] = "table",
    annotated: Annotated[
        bool, option("--annotated", None, "FILE is annotated: what it marks as a new type is no drop.")
    ] = False,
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
    annotated = annotated or any(value for name, value in how.items() if name != "encoding")
    documents = read(file, **how) if annotated else list(read_texts(file, encoding=how["encoding"]))
    if not any(document.text.strip() for document in documents):
        raise EvertagError(f"{file}: there is no text to compare the models on. Give a file with some.")
    before = options.open_tagger(old, labels, trust, allow_pickle, backend=backend, device=device)
    agreement = before.diff(
        options.open_tagger(new, None, trust, allow_pickle, backend=backend, device=device), documents
    )
    if as_json or output_format == "json":
        changed = [
            {"text": was.text, "old": [e.to_dict() for e in was.entities], "new": [e.to_dict() for e in now.entities]}
            for was, now in agreement.changed
        ]
        print_json({**agreement.to_dict(), "changed": changed})
    elif output_format == "html":
        from evertag.evaluation.render import diff_page

        write([diff_page(agreement, old_name=old, new_name=new)])
    else:
        show_agreement(agreement.to_dict())
        hint = " --format html shows them." if agreement.changed else ""
        say(f"Sentences that changed: {len(agreement.changed)}.{hint}")
