"""The default on `extend`'s six types: on its test set, and on text in which they are as rare as they really are.

Parts: extend, natural-with-plain-text, natural, clinical, old-types. The long texts are scored by `learn`'s own report,
as its `dev`, so that they are encoded once. That does not change what is learned.
"""

from functools import cache
from statistics import fmean
from typing import Any

from common import INPUTS, NER, SIX_TYPES, Results, parser, rounded

import evertag
from evertag import Document, Tagger

N_PLAIN = 4000

options = parser(__doc__).parse_args()
start = evertag.load(NER)
steps = [evertag.read(options.data / "extend" / f"step{n}.conll") for n in (1, 2, 3)]
wikigold = evertag.read(options.data / "wikigold" / "all.conll")


def learn(tagger: Tagger, documents: list[Document], **more: Any) -> Tagger:
    return tagger.learn(documents, precision="fp32", checkpoints=options.work / "states", **more)


def few_nerd(split: str) -> list[Document]:
    return evertag.read(options.data / "fewnerd66" / f"{split}.txt", rename=SIX_TYPES, types=SIX_TYPES.values())


def reported(tagger: Tagger) -> dict[str, Any]:
    scores = tagger.steps[-1]["report"]["scores"]
    return {
        "micro_f1": round(scores["micro_f1"], 1),
        "macro_f1": round(scores["macro_f1"], 1),
        "precision": round(scores["micro"]["precision"], 1),
        "recall": round(scores["micro"]["recall"], 1),
        "types": {name: round(row["f1"], 1) for name, row in scores["types"].items()},
        "calibration": scores["calibration"],
    }


@cache
def after(n_steps: int) -> Tagger:
    return learn(after(n_steps - 1), steps[n_steps - 1]) if n_steps else start


def extend() -> dict[str, Any]:
    return rounded(after(3).evaluate(evertag.read(options.data / "extend" / "test.conll")))


def natural_with_plain_text() -> dict[str, Any]:
    """With the precision that each step's report expected, beside the true one."""
    plain = few_nerd("train")[:N_PLAIN]  # `learn` reads none of its annotations
    tagger = learn(learn(start, steps[0], unlabelled=plain), steps[1], unlabelled=plain)
    tagger = learn(tagger, steps[2], unlabelled=plain, dev=few_nerd("test"))
    true = tagger.steps[-1]["report"]["scores"]["types"]
    precisions = {
        name: {"expected": row["precision"], "true": round(true[name]["precision"], 1)}
        for step in tagger.steps
        for name, row in step["report"]["plain_text"]["types"].items()
    }
    gaps = [pair["expected"] - pair["true"] for pair in precisions.values()]
    return {
        **reported(tagger),
        "precisions": precisions,
        "mean_gap": round(fmean(gaps), 1),
        "mean_absolute_gap": round(fmean(map(abs, gaps)), 1),
    }


def natural() -> dict[str, Any]:
    return reported(learn(after(2), steps[2], dev=few_nerd("test")))


def clinical() -> dict[str, Any]:
    """WikiGold after 40 model-written clinical sentences."""
    return reported(learn(start, evertag.read(INPUTS / "clinical.jsonl"), dev=wikigold))


def old_types() -> dict[str, Any]:
    """WikiGold after the second step and the third. extend.py has it before the first."""
    return {f"step{n}": reported(learn(after(n - 1), steps[n - 1], dev=wikigold)) for n in (2, 3)}


results = Results("natural", options.only)
for part in (extend, natural_with_plain_text, natural, clinical, old_types):
    results.part(part.__name__.replace("_", "-"), part)
