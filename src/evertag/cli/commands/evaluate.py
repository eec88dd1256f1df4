"""`evertag evaluate`."""

from collections.abc import Mapping
from typing import Annotated, Any

from evertag.annotations.reading import read
from evertag.cli import options
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.commands.tag import write
from evertag.cli.console import out, plain, print_json, say, table
from evertag.cli.options import option
from evertag.cli.reports import show_scores
from evertag.errors import EvertagError
from evertag.evaluation.mistakes import KINDS, Mistake, grouped
from evertag.evaluation.scoring import Scores


@with_reading_options
def evaluate(
    model: options.Model,
    data: options.Data,
    errors: Annotated[bool, option("--errors", None, "Also show each mistake, and a confusion table.")] = False,
    as_json: options.Json = False,
    output_format: Annotated[
        str, option("--format", "NAME", "table (the default), json, or html: one page, with the mistakes.")
    ] = "table",
    overlaps: options.Overlaps = False,
    threshold: options.Threshold = 0.0,
    decoding: options.Decoding = None,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
    **how: Any,
) -> None:
    """Score a model on the types that DATA is annotated for, by exact span and type.

    Example: evertag evaluate models/with-drugs drugs-test.jsonl --errors
    """
    options.choose(output_format, "--format", "table", "json", "html")
    if as_json and output_format == "html":
        raise EvertagError("Both --json and --format html were given. Give one of them.")
    documents = read(data, nested=overlaps, **how)
    tagger = options.open_tagger(model, labels, trust, allow_pickle, backend=backend, device=device)
    scores = tagger.evaluate(documents, threshold=threshold, decoding=decoding, overlaps=overlaps)
    if output_format == "html":
        from evertag.evaluation.render import mistakes_page

        write([mistakes_page(scores, title=f"{model} on {', '.join(data)}")])
    elif as_json or output_format == "json":
        print_json(scores.to_dict() | (_errors_as_json(scores) if errors else {}))
    else:
        show_scores(figures := scores.to_dict())
        _show_calibration(figures)
        if errors:
            _show_confusion(scores)
            _show_mistakes(scores)


def _errors_as_json(scores: Scores) -> dict[str, Any]:
    return {
        "confusion": {name: vars(row) for name, row in scores.confusion.items()},
        "mistakes": [mistake.to_dict() for mistake in scores.mistakes],
    }


def _show_calibration(scores: Mapping[str, Any]) -> None:
    if bins := scores["calibration"]["bins"]:
        say("\nHow often entities are right, by score")
        shown = table("Score", "Entities", "Mean score", "Right")
        for row in bins:
            shown.add_row(
                f"{row['from']:.1f} to {row['to']:.1f}",
                str(row["entities"]),
                f"{row['score']:.0%}",
                f"{row['right']:.0%}",
            )
        out.print(shown)


def _show_confusion(scores: Scores) -> None:
    """The other types share a column, since a matrix of many would not fit a terminal."""
    say("\nConfusion")
    shown = table("Type", "Correct", "Missed", "Wrong boundary", "Spurious")
    shown.add_column("Taken for", overflow="fold")
    for name, row in scores.confusion.items():
        others = ", ".join(f"{other} {n}" for other, n in row.taken_for.most_common())
        counts = (row.correct, row.missed, row.wrong_boundary, row.spurious)
        shown.add_row(plain(name), *map(str, counts), plain(others) or "-")
    out.print(shown)


def _show_mistakes(scores: Scores) -> None:
    for kind, groups in grouped(scores.mistakes).items():
        lines = [f"\n{KINDS[kind]}: {sum(map(len, groups)):,}"]
        for group in groups:
            sides = [f'{e.type} "{_one_line(e.text)}"' for e in (group[0].expected, group[0].found) if e]
            lines.append(f"  {len(group)} × {', found as '.join(sides)}")
            lines += (f"      {_in_context(mistake)}" for mistake in group)
        say("\n".join(lines))


def _in_context(mistake: Mistake) -> str:
    marked = mistake.found or mistake.expected
    assert marked  # a mistake has one or both
    excerpt = mistake.excerpt(marked)
    text = excerpt.text
    (at,) = excerpt.entities
    notes = [mistake.place]
    if marked.score is not None:
        notes.append(f"score {marked.score:.2f}")
    if mistake.instead:
        notes.append(f'tagged {mistake.instead.type} "{mistake.instead.text}", which is not scored here')
    return _one_line(f"{text[: at.start]}[{at.text}]{text[at.end :]} ({'; '.join(notes)})")


def _one_line(text: str) -> str:
    return " ".join(text.split())
