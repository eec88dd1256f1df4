"""`evertag evaluate`."""

from evertag.cli import options, reading
from evertag.cli.console import out, print_json, say, table
from evertag.cli.reports import show_scores
from evertag.data.reading import read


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
    types: reading.Types = None,
    rename: reading.Rename = None,
    input_format: reading.InputFormat = None,
    encoding: reading.Encoding = None,
    tag_names: reading.TagNames = None,
    tag_column: reading.TagColumn = None,
    text_column: reading.TextColumn = None,
    offsets: reading.Offsets = None,
) -> None:
    """Score a model on the types that DATA is annotated for, by exact span and type.

    Example: evertag evaluate models/with-drugs drugs-test.jsonl
    """
    documents = read(
        data,
        **reading.reading_options(
            types=types,
            rename=rename,
            input_format=input_format,
            encoding=encoding,
            tag_names=tag_names,
            tag_column=tag_column,
            text_column=text_column,
            offsets=offsets,
        ),
    )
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
