"""`evertag tune`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from evertag.annotations.reading import read
from evertag.cli import options
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.console import out as console
from evertag.cli.console import plain, say, table
from evertag.cli.options import option
from evertag.errors import EvertagError
from evertag.evaluation.thresholds import AMPLE_SUPPORT, MIN_SUPPORT
from evertag.storage import store
from evertag.text.assignments import read_assignments
from evertag.text.findings import count


@with_reading_options
def tune(
    model: options.Model,
    data: options.Data,
    out: options.Out,
    recall: Annotated[
        list[str] | None, option("--recall", "TYPE=N", "Find at least N% of that type. Repeatable.")
    ] = None,
    precision: Annotated[
        list[str] | None, option("--precision", "TYPE=N", "Have at least N% of its entities right. Repeatable.")
    ] = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
    **how: Any,
) -> None:
    """Choose each type's threshold on DATA: for the best F1, or for a recall or precision.

    Example: evertag tune models/with-drugs drugs-dev.jsonl --out models/tuned --recall DRUG=90
    """
    wanted = {"recall": targets(recall, "--recall"), "precision": targets(precision, "--precision")}
    documents = read(data, **how)
    with store.reserve(out, overwrite=overwrite) as destination:
        tuned = options.open_tagger(model, labels, trust, allow_pickle, device=device).tune(documents, **wanted)
        tuned.save(destination)
    show_tuning(tuned.steps[-1]["tuning"])
    say(f"\nSaved {out}.")


def targets(values: Sequence[str] | None, flag: str) -> dict[str, float]:
    """Parse `TYPE=N` arguments. A percent sign may follow N."""
    found = {}
    for name, given in read_assignments(values, flag, "DRUG=90").items():
        try:
            found[name] = float(given.removesuffix("%"))
        except ValueError:
            raise EvertagError(f"{flag} {name}={given}: that is not a number. Write {name}=90 for 90%.") from None
    return found


def show_tuning(tuning: Mapping[str, Any]) -> None:
    """It takes `Tuning.to_dict()`, which is how a model's history holds it."""
    shown = table("Type", "Threshold", "Precision", "Recall", "F1", "Support")
    for name, row in tuning["types"].items():
        before = row["before"]
        after = row["after"]
        rates = [f"{before[rate]:.1f} → {after[rate]:.1f}" for rate in ("precision", "recall", "f1")]
        threshold = "kept" if row["threshold"] is None else f"{row['threshold']:.3g}"
        shown.add_row(plain(name), threshold, *(rates if before["support"] else "---"), str(before["support"]))
    console.print(shown)
    for name, row in tuning["types"].items():
        if notes := " ".join(_notes(row)):
            say(f"{name}: {notes}")
    if tuning["unannotated"]:
        say(f"Not tuned, since the data is not annotated for them: {', '.join(tuning['unannotated'])}.")
    say("These figures are from the data that chose the thresholds. Check them with `evertag evaluate` on other text.")


def _notes(row: Mapping[str, Any]) -> Iterator[str]:
    rate = row["goal"]
    examples = count(row["before"]["support"], "example")
    if row["status"] == "too_little_data":
        yield f"Not tuned: the data has {examples}, which is too little. Annotate {MIN_SUPPORT} at the least."
        return
    if row["status"] == "out_of_reach":
        yield f"A {rate} of {row['target']:g} is out of reach. The nearest is {row['after'][rate]:.1f}."
        yield "Teach it more examples: `evertag evaluate --errors` shows what it gets wrong."
    elif row["interval"]:
        low, high = row["interval"]
        reached = "is reached here, but is not certain" if row["status"] == "uncertain" else "is reached"
        yield f"A {rate} of {row['target']:g} {reached}. On as much other text, expect {low:.0f} to {high:.0f}."
    if row["before"]["support"] < AMPLE_SUPPORT:
        yield f"With only {examples}, this is rough. Annotate {AMPLE_SUPPORT} or more."
