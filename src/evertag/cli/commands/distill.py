"""`evertag distill`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from evertag.cli import options, text_options
from evertag.cli.console import note, out, plain, progress_bars, say, table
from evertag.cli.options import option
from evertag.storage import store
from evertag.tagger import MAX_SENTENCES
from evertag.text.findings import count

_FEWEST_TO_JUDGE = 10  # held-out mentions


def distill(
    model: options.Model,
    text: Annotated[list[str], typer.Argument(help=f"Text like that which you will tag. {text_options.KINDS}")],
    folder: options.Out,
    student: Annotated[
        str | None, option("--student", "ENCODER", "A folder or Hugging Face name. Default: MiniLM, for English.")
    ] = None,
    max_sentences: Annotated[
        int, option("--max-sentences", "N", f"Of a longer text, a random sample is used. Default: {MAX_SENTENCES:,}.")
    ] = MAX_SENTENCES,
    epochs: Annotated[int | None, option("--epochs", "N", "Default: more for less text.")] = None,
    seed: Annotated[int, option("--seed", "N", "The same seed gives the same student.")] = 0,
    overwrite: options.Overwrite = False,
    whole: text_options.Whole = False,
    text_column: text_options.Column = None,
    input_format: text_options.InputFormat = None,
    encoding: text_options.Encoding = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Train a small, fast student on what a model finds in raw text.

    Example: evertag distill models/with-drugs notes.txt --out models/fast
    """
    how: dict[str, Any] = {"whole": whole, "encoding": encoding, "format": input_format, "text_column": text_column}
    with text_options.reading(text, **how) as texts, store.reserve(folder, overwrite=overwrite) as destination:
        try:
            with progress_bars() as progress:
                documents = texts.documents(progress)  # A file that cannot be read fails before the model loads.
                teacher = options.open_tagger(model, labels, trust, allow_pickle, device=device)
                start = None
                if student is not None:
                    start = options.open_tagger(student, None, trust, allow_pickle, device=device)
                small = teacher.distill(
                    documents,
                    student=start,
                    max_sentences=max_sentences,
                    epochs=epochs,
                    seed=seed,
                    checkpoints=destination.work,
                    progress=progress,
                )
        except KeyboardInterrupt:
            note(f"Stopped. Nothing was saved to {folder}. Run the same command to continue.")
            raise
        small.save(destination)
        _show(small.steps[-1])
        say(f"\nSaved {folder}. Its types: {', '.join(small.types)}.")


def _show(step: Mapping[str, Any]) -> None:
    say(f"The student learned from {step['sentences']:,} of the text's {count(step['given'], 'sentence')}.")
    say(f"\nAgreement with the teacher on {count(step['held_out'], 'held-out sentence')}")
    shown = table("Type", "Learned from", "Held out", "Precision", "Recall", "F1")
    for name, row in step["agreement"]["types"].items():
        rates = [f"{row[rate]:.1f}" for rate in ("precision", "recall", "f1")]
        cells = rates if row["support"] >= _FEWEST_TO_JUDGE else ["-", "-", "too few to say"]
        shown.add_row(plain(name), str(step["mentions"].get(name, "rules")), str(row["support"]), *cells)
    out.print(shown)
    say("Agreement is not accuracy: where the two differ, either may be right. `evertag evaluate` measures that.")
    theirs = step["per_second"]["teacher"]
    ours = step["per_second"]["student"]
    say(f"\nSpeed: {ours / theirs:.1f} times the teacher's ({ours:g} sentences a second against {theirs:g}).")
    if ours <= theirs:
        say("That is no gain. Keep the teacher, or name a smaller encoder with --student.")
