"""`evertag demo`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from rich.text import Text

import evertag
from evertag.cli import console, options
from evertag.cli.console import note, progress_bars, say
from evertag.cli.options import option
from evertag.cli.reports import show_report
from evertag.storage import store

_CORPUS = Path(evertag.__file__).parent / "demo"
_SHOWN = 6


def demo(
    out: Annotated[Path | None, option("--out", "DIR", "Keep the taught model there.")] = None,
    start: Annotated[str, option("--from", "MODEL", "The tagger to teach.")] = "dslim/bert-base-NER",
    overwrite: options.Overwrite = False,
    companion: options.Companion = None,
    allow_pickle: options.Pickle = False,
) -> None:
    """Teach dslim/bert-base-NER two new types, FOOD and SPORT, and show the difference."""
    train = evertag.read(_CORPUS / "train.jsonl")
    test = evertag.read(_CORPUS / "test.jsonl")
    with store.reserve(out, overwrite=overwrite) if out else nullcontext() as destination:
        note(f"Loading {start}. The first run downloads it.")
        old = evertag.load(start, allow_pickle=allow_pickle)
        if not old.types:
            raise evertag.EvertagError(f"{start} knows no types, and the demo shows those being kept. Name a tagger.")
        note(f"It knows {', '.join(old.types)}. Teaching it FOOD and SPORT from {len(train)} sentences.")
        with progress_bars() as progress:
            new = old.learn(train, dev=test, companion=companion, progress=progress)
        if destination:
            new.save(destination)

    # Chosen by the annotations and the old model alone, so the new model's mistakes are shown too.
    pairs = [(gold, was) for gold, was in zip(test, old.tag_documents(test), strict=True) if gold.entities]
    pairs.sort(key=lambda pair: not pair[1].entities)
    say("\nSentences it was not trained on\n")
    for _, was in pairs[:_SHOWN]:
        console.out.print(_highlighted("before  ", was, old.types))
        console.out.print(_highlighted("after   ", next(new.tag_documents([was])), old.types), end="\n\n")
    show_report(new.steps[-1]["report"])
    say("\nThe demo's sentences are model-written and model-labelled: these scores illustrate, and measure nothing.")
    say(f"Saved {out}." if out else "Pass --out DIR to keep the model.")
    say(f"To teach it your own types: evertag learn YOUR_FILE --from {start} --out DIR")


def _highlighted(label: str, document: evertag.Document, old_types: tuple[str, ...]) -> Text:
    line = Text()
    at = 0
    inside = set[int]()
    for entity in document.entities:
        line.append(document.text[at : entity.start])
        start = len(line)
        line.append(
            f"[{entity.text} {console.plain(entity.type)}]", "cyan" if entity.type in old_types else "bold green"
        )
        inside.update(range(start, len(line)))
        at = entity.end
    line.append(document.text[at:])
    breaks = [i + 1 for i, character in enumerate(line.plain) if character == " " and i not in inside]
    return console.wrapped(Text.assemble((label, "dim")), line.divide(breaks), console.out.width)
