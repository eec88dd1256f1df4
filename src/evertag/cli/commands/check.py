"""`evertag check`."""

from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from evertag.annotations.checks import Report, add_model, add_nesting, read_checked
from evertag.annotations.writers import to_json
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.console import out, plain
from evertag.text.findings import count, group_by_kind

_SHOWN_PER_KIND = 10
_SHOWN_TYPES = 200


@with_reading_options
def check(
    data: Annotated[list[str], typer.Argument(help="Annotation files or folders, or - for standard input.")],
    dev: Annotated[str | None, typer.Option(metavar="FILE", help="Held-out data, to compare with.")] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Also show the new types, and what they overlap."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"List every finding, not {_SHOWN_PER_KIND} of each kind.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Write the whole report as JSON.")] = False,
    **options: Any,
) -> None:
    """Count each type's examples and list faults by file and line. Exits 1 if one would stop training.

    Example: evertag check drugs.jsonl --model dslim/bert-base-NER
    """
    documents, _, report = read_checked(data, dev=dev, nested=True, **options)
    report = add_nesting(report, documents)
    if model is not None:
        import evertag

        tagger = evertag.load(model)
        predictions = (document.entities for document in tagger.tag_documents(documents))
        report = add_model(report, documents, tagger.types, predictions)
    if as_json:
        typer.echo(to_json(report.to_dict()).encode())
    else:
        _show(report, None if show_all else _SHOWN_PER_KIND)
    if report.errors:
        raise typer.Exit(1)


def _show(report: Report, limit: int | None) -> None:
    if report.types:
        shown = dict(islice(report.types.items(), None if limit is None else _SHOWN_TYPES))
        out.print(_table(replace(report, types=shown)))
        if len(shown) < len(report.types):
            out.print(f"and {count(len(report.types) - len(shown), 'more type')}: --all lists them.")
    for group in group_by_kind(report.findings):
        style = "bold red" if group[0].severity == "error" else "bold yellow"
        out.print()
        out.print(Text(f"{group[0].severity}: {group[0].kind} ({len(group):,})", style=style))
        for finding in group[:limit]:
            out.print(Text(f"  {plain(str(finding))}"), soft_wrap=True)
        if limit is not None and len(group) > limit:
            out.print(f"  and {len(group) - limit:,} more: --all lists them.")
    parts = [
        count(report.n_documents, "document"),
        count(sum(counts.entities for counts in report.types.values()), "entity", "entities"),
        count(len(report.errors), "error"),
        count(len(report.warnings), "warning"),
    ]
    out.print(f"\n{', '.join(parts)}.")


def _table(report: Report) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Type", overflow="fold")
    has_dev = report.n_dev_documents is not None
    for heading in ("Entities", "Distinct", "Documents", *(["In dev"] if has_dev else [])):
        table.add_column(heading, justify="right", no_wrap=True)
    if report.new_types is not None:
        table.add_column("To the model")
    for name, counts in report.types.items():
        numbers = (counts.entities, counts.distinct, counts.documents, *([counts.dev_entities] if has_dev else []))
        cells = [name, *(f"{number:,}" for number in numbers)]
        if report.new_types is not None:
            shares = ", ".join(f"{old} {n / counts.entities:.0%}" for old, n in report.overlaps.get(name, {}).items())
            cells.append("known" if name not in report.new_types else f"new; now tagged {shares}" if shares else "new")
        table.add_row(*(Text(plain(cell)) for cell in cells))
    return table
