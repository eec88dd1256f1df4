"""`evertag bench`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evertag.cli.options import Pickle
from evertag.errors import EvertagError
from evertag.text.assignments import read_settings


def _option(text: str, panel: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


_STEPS = "Protocol"
_TRAINING = "Training"


def bench(
    corpus: Annotated[str, typer.Argument(help="A folder with train, dev and test files, or few-nerd to download it.")],
    out: Annotated[Path, typer.Option(help="The folder for results. Run the same command again to continue.")],
    methods: Annotated[
        str, typer.Option(help="Names or FILE.py:Class, with commas between. Settings may follow in square brackets.")
    ] = "default",
    profile: Annotated[str, typer.Option(help="quick, cpu or paper.")] = "cpu",
    seeds: Annotated[str, typer.Option("--seeds", "--seed", help="Training seeds, as in 0,1,2.")] = "0",
    first: Annotated[int | None, _option("Types at step 1.", _STEPS)] = None,
    per_step: Annotated[int | None, _option("Types at each later step.", _STEPS)] = None,
    preset: Annotated[
        str | None, _option("few-nerd-6-6; or ontonotes or i2b2, followed by -4-2, -8-1, -8-2 or -12-1.", _STEPS)
    ] = None,
    order: Annotated[str | None, _option("alphabetical, shuffled, or the types with commas between.", _STEPS)] = None,
    slicing: Annotated[str, _option("greedy or random.", _STEPS)] = "greedy",
    rarity: Annotated[str | None, _option("Greedy slicing ranks types by mentions or by words.", _STEPS)] = None,
    drop_empty: Annotated[
        bool, _option("Score only sentences with an entity of the types so far.", _STEPS, "--drop-empty")
    ] = False,
    split: Annotated[str, _option("Score test, or dev when tuning.", _STEPS)] = "test",
    max_train: Annotated[int | None, _option("Train on a sample of this many sentences.", _STEPS)] = None,
    max_eval: Annotated[int | None, _option("Score a sample of this many sentences.", _STEPS)] = None,
    data_seed: Annotated[int, _option("For the shuffled order, the slices and the samples.", _STEPS)] = 1,
    tag_column: Annotated[str | None, _option("The column or key that holds the tags.", _STEPS)] = None,
    encoder: Annotated[str | None, _option("A bare encoder in place of the profile's.", _TRAINING)] = None,
    train_layers: Annotated[str | None, _option("A number of top layers, or all.", _TRAINING)] = None,
    epochs: Annotated[int | None, _option("Epochs a step.", _TRAINING)] = None,
    changes: Annotated[
        list[str] | None, _option("Any setting. Repeatable.", _TRAINING, "--set", metavar="NAME=VALUE")
    ] = None,
    decoding: Annotated[str | None, _option("Headline: argmax, boundary, prototypes or spans.", _TRAINING)] = None,
    search: Annotated[
        bool, _option("Choose each method's later rates and main weight on dev. Not under paper.", _TRAINING)
    ] = True,
    cache: Annotated[Path | None, _option("For the trunk's cache and step 1; by default OUT/cache.", _TRAINING)] = None,
    device: Annotated[str | None, _option("Such as cpu or cuda:0.", _TRAINING)] = None,
    allow_pickle: Pickle = False,
    plots: Annotated[bool, typer.Option(help="Draw the plots, which needs matplotlib.")] = True,
) -> None:
    """Compare methods under the papers' class-incremental protocol.

    Example: evertag bench my-corpus --first 6 --per-step 6 --methods pof,extendner --profile quick --out runs/first
    """
    from evertag.bench.presets import find_preset
    from evertag.bench.protocol import ORDERS, Protocol
    from evertag.bench.reporting.publishing import REPORT
    from evertag.bench.reporting.tables import beside_published, differences, headline, training_text
    from evertag.bench.runner import run_bench
    from evertag.bench.variants import split_list
    from evertag.cli import console

    types = order if order is None or order in ORDERS else tuple(split_list(order))
    if preset:
        found = find_preset(preset)
        first = found.first if first is None else first
        per_step = found.per_step if per_step is None else per_step
        types = types or found.order
    if first is None or per_step is None:
        raise EvertagError("The steps are not given. Pass both --first and --per-step, or --preset.")
    if not all(seed.isdecimal() for seed in split_list(seeds)):
        raise EvertagError(f"--seeds is {seeds!r}. Give whole numbers with commas between, as in 0,1,2.")
    protocol = Protocol(
        first=first,
        per_step=per_step,
        order=types,
        slicing=slicing,
        rarity=rarity,
        drop_empty=drop_empty,
        split=split,
        max_train=max_train,
        max_eval=max_eval,
        data_seed=data_seed,
    )
    named = {name: value for name, value in (("train_layers", train_layers), ("epochs", epochs)) if value is not None}
    with console.progress_bars() as progress:
        results = run_bench(
            corpus,
            out,
            protocol,
            methods,
            profile=profile,
            seeds=[int(seed) for seed in split_list(seeds)],
            encoder=encoder,
            settings={**read_settings(changes, "--set"), **named},
            decoding=decoding,
            search=search,
            tag_column=tag_column,
            cache=cache,
            device=device,
            allow_pickle=allow_pickle,
            plots=plots,
            progress=progress,
            log=console.note,
        )
    for figures in (training_text(results), headline(results), differences(results), beside_published(results)):
        if figures.cells:
            table = console.table(*figures.headers)
            for row in figures.rows:
                table.add_row(*map(console.plain, row))
            console.out.print(table)
            console.note(f"{figures.title}. {figures.note}")
    console.note(f"The rest is in {out / REPORT}.")
