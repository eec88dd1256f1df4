"""Commands that look at or rewrite a model without training it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from evertag.cli import options
from evertag.cli.console import out as console
from evertag.cli.console import plain, print_json, say
from evertag.cli.options import option
from evertag.documents.texts import read_texts
from evertag.model.manifest import Manifest
from evertag.storage import store
from evertag.storage.history import describe_step
from evertag.tagger import Tagger
from evertag.text.assignments import read_assignments
from evertag.text.findings import count


def info(
    model: options.Model,
    as_json: options.Json = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Show a model's types and the steps that taught them."""
    facts = options.open_tagger(model, labels, trust, allow_pickle, device="cpu").info()
    if as_json:
        print_json(facts)
        return
    say(f"Types: {', '.join(facts['types']) or 'none; this is a bare encoder'}")
    for name, pack_facts in facts["packs"].items():
        nouns = {"examples": "example", "terms": "term", "patterns": "pattern", "never": "never string"}
        parts = [count(pack_facts[key], noun) for key, noun in nouns.items() if pack_facts[key]]
        parts += [] if pack_facts["threshold"] is None else [f"threshold {pack_facts['threshold']:.2g}"]
        say(f"  {name}: {'amends the checkpoint' if pack_facts['amends'] else 'a pack'}; {', '.join(parts)}")
    if any(
        pack_facts["terms"] or pack_facts["patterns"] or pack_facts["never"] for pack_facts in facts["packs"].values()
    ):
        say("Terms and other rules are stored as text. transformers.pipeline does not see rules.")
    say(f"Started from: {facts['base']}")
    if facts["companion"]:
        say(f"Companion: {facts['companion']}")
    if facts["source"]:
        say(f"Fetched as: {facts['source']}")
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
    allow_pickle: options.Pickle = False,
) -> None:
    """Rename types, without training.

    Example: evertag rename models/with-drugs PER=PERSON --out models/renamed
    """
    changes = read_assignments(names, "rename", "PER=PERSON")
    _rewrite(model, labels, trust, allow_pickle, out, overwrite, lambda tagger: tagger.rename_types(changes))


def remove(
    model: options.Model,
    types: Annotated[list[str], typer.Argument(help="The types to remove.")],
    out: options.Out,
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Remove types, without training.

    Example: evertag remove models/with-drugs MISC --out models/smaller
    """
    _rewrite(
        model,
        labels,
        trust,
        allow_pickle,
        out,
        overwrite,
        lambda tagger: tagger.remove_types(options.type_names(tagger, types)),
    )


def undo(
    model: options.Model,
    out: options.Out,
    overwrite: options.Overwrite = False,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Go back to the model as it was before its last step.

    Example: evertag undo models/with-drugs --out models/with-drugs --overwrite
    """
    _rewrite(model, None, trust, allow_pickle, out, overwrite, Tagger.undo)


def pack(
    model: options.Model,
    types: Annotated[list[str], typer.Argument(help="The types to share.")],
    out: Annotated[Path, option("--out", "FILE", "The pack file to write.")],
    overwrite: Annotated[bool, option("--overwrite", None, "Replace the pack file there.")] = False,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Write taught types to one small file, which `evertag add` gives to any model with the same encoder.

    Example: evertag pack models/with-drugs DRUG --out drug.pack
    """
    tagger = options.open_tagger(model, None, trust, allow_pickle, device="cpu")
    tagger.pack(names := options.type_names(tagger, types), out, overwrite=overwrite)
    say(f"Wrote {', '.join(names)} to {out}.")


def add(
    model: options.Model,
    sources: Annotated[list[Path], typer.Argument(help="Pack files, or other models' folders.")],
    out: options.Out,
    overwrite: options.Overwrite = False,
    companion: Annotated[
        str | None, option("--companion", "NAME", "Where the packs' companion is. Default: where they say.")
    ] = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Give a model types that were taught elsewhere, without training.

    Example: evertag add dslim/bert-base-NER drug.pack models/with-foods --out models/both
    """
    _rewrite(
        model, labels, trust, allow_pickle, out, overwrite, lambda tagger: tagger.add(sources, companion=companion)
    )


def _rewrite(
    model: str,
    labels: str | None,
    trust: bool,
    allow_pickle: bool,
    out: Path,
    overwrite: bool,
    change: Callable[[Tagger], Tagger],
) -> None:
    with store.reserve(out, overwrite=overwrite) as destination:
        tagger = change(options.open_tagger(model, labels, trust, allow_pickle, device="cpu"))
        tagger.save(destination)
    say(f"Saved {out}. Its types: {', '.join(tagger.types)}.")


def export(
    model: options.Model,
    out: options.Out,
    int8: Annotated[bool, option("--int8", None, "8-bit matrix products: faster and smaller.")] = False,
    check_on: Annotated[
        str | None, option("--check-on", "FILE", "Your own text, on which to compare it with the original.")
    ] = None,
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Write an ONNX model that tags without PyTorch.

    Example: evertag export models/with-drugs --out deploy --int8
    """
    texts = () if check_on is None else read_texts(check_on)
    tagger = options.open_tagger(model, labels, trust, allow_pickle, device="cpu")
    tagger.export(out, int8=int8, overwrite=overwrite, texts=texts)
    check = Manifest.read(out.expanduser()).check or {}
    say(
        f"Exported to {out}. Against the model, on {check['sentences']} sentences and at full length, "
        f"{check['changed']} of {check['entities']} entities changed, and the numbers behind them by "
        f"{check['error']:.1%}."
    )
