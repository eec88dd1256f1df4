"""`evertag evaluate`."""

from typing import Any

from evertag.cli import options
from evertag.cli.console import out, print_json, say, table
from evertag.cli.reading import with_reading_options
from evertag.cli.reports import show_scores
from evertag.data.reading import read


@with_reading_options
def evaluate(
    model: options.Model,
    data: options.Data,
    as_json: options.Json = False,
    threshold: options.Threshold = 0.0,
    decoding: options.Decoding = None,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    **how: Any,
) -> None:
    """Score a model on the types that DATA is annotated for, by exact span and type.

    Example: evertag evaluate models/with-drugs drugs-test.jsonl
    """
    documents = read(data, **how)
    tagger = options.open_tagger(model, labels, trust, backend=backend, device=device)
    scores = tagger.evaluate(documents, threshold=threshold, decoding=decoding).to_dict()
    if as_json:
        print_json(scores)
        return
    show_scores(scores)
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
