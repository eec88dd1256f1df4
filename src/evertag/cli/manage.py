"""Commands that look at or rewrite a model without training it."""

from typing import Annotated

import typer
from rich.table import Table

from evertag.cli import options
from evertag.cli.console import out as console
from evertag.cli.console import plain, print_json, say
from evertag.cli.options import option
from evertag.storage import store
from evertag.storage.history import describe_step


def info(
    model: options.Model, as_json: options.Json = False, labels: options.Labels = None, trust: options.Trust = False
) -> None:
    """Show a model's types and the steps that taught them."""
    facts = options.open_tagger(model, labels, trust, device="cpu").info()
    if as_json:
        print_json(facts)
        return
    say(f"Types: {', '.join(facts['types']) or 'none; this is a bare encoder'}")
    say(f"Started from: {facts['base']}")
    say(f"Back end: {facts['backend']}. Decoding: {facts['decoding']}. Version: {facts['version']}.")
    for number, step in enumerate(facts["steps"], 1):
        say(f"\nStep {number}")
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", max_width=20)
        grid.add_column(overflow="fold")
        for name, value in describe_step(step).items():
            grid.add_row(plain(name), plain(value))
        console.print(grid)


def rename(
    model: options.Model,
    names: Annotated[list[str], typer.Argument(metavar="OLD=NEW...", help="The types to rename.")],
    out: options.Out,
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
) -> None:
    """Rename types, without training.

    Example: evertag rename models/with-drugs PER=PERSON --out models/renamed
    """
    changes = options.pairs(names, "PER=PERSON")
    with store.reserve(out, overwrite=overwrite) as destination:
        tagger = options.open_tagger(model, labels, trust, device="cpu").rename_types(changes)
        tagger.save(destination)
    say(f"Saved {out}. Its types: {', '.join(tagger.types)}.")


def remove(
    model: options.Model,
    types: Annotated[list[str], typer.Argument(help="The types to remove.")],
    out: options.Out,
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
) -> None:
    """Remove types, without training.

    Example: evertag remove models/with-drugs MISC --out models/smaller
    """
    with store.reserve(out, overwrite=overwrite) as destination:
        tagger = options.open_tagger(model, labels, trust, device="cpu")
        # A,B is read as --types reads it, unless that is a type's name.
        tagger = tagger.remove_types(
            n for given in types for n in ([given] if given in tagger.types else given.split(","))
        )
        tagger.save(destination)
    say(f"Saved {out}. Its types: {', '.join(tagger.types)}.")


def export(
    model: options.Model,
    out: options.Out,
    int8: Annotated[bool, option("--int8", None, "8-bit matrix products: faster and smaller.")] = False,
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
) -> None:
    """Write an ONNX model that tags without PyTorch.

    Example: evertag export models/with-drugs --out deploy --int8
    """
    options.open_tagger(model, labels, trust, device="cpu").export(out, int8=int8, overwrite=overwrite)
    say(f"Exported to {out}.")
