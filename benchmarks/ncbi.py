"""Thousands of annotated sentences: packs on all of NCBI-disease and on 1,000 of it, beside full fine-tuning.

Parts: packs-1000, packs-all, fine-tuned.
"""

import random
from functools import partial
from typing import Any

from common import BARE, NER, Results, evertag_process, parser, rounded

import evertag

options = parser(__doc__).parse_args()
corpus = options.data / "ncbi-disease"


def packs(n_sentences: int | None) -> dict[str, Any]:
    """A whole `learn` command with default flags, on a random sample or on everything."""
    train = corpus / "train.tsv"
    if n_sentences:
        sentences = train.read_text(encoding="utf-8").strip().split("\n\n")
        train = options.work / f"ncbi-{n_sentences}.tsv"
        train.parent.mkdir(parents=True, exist_ok=True)
        train.write_text("\n\n".join(random.Random(0).sample(sentences, n_sentences)) + "\n", encoding="utf-8")
    return learn(train, "--from", NER)


def fine_tuned() -> dict[str, Any]:
    """The usual way to train a tagger, which keeps no old type."""
    flags = ("--method", "finetune", "--train-layers", "all", "--epochs", 2, "--holdout", 0)
    return learn(corpus / "train.tsv", "--from", BARE, *flags)


def learn(*arguments: object) -> dict[str, Any]:
    out = options.work / f"ncbi-{'-'.join(options.only)}"
    cost = evertag_process("learn", *arguments, "--out", out, "--overwrite")
    tagger = evertag.load(out)
    step = tagger.steps[-1]
    scores = tagger.evaluate(evertag.read(corpus / "test.tsv"))
    return {"sentences": step.get("fitted_on", step["sentences"]), "peak_gb": cost["peak_gb"], **rounded(scores)}


results = Results("ncbi", options.only)
results.part("packs-1000", partial(packs, 1000))
results.part("packs-all", partial(packs, None))
results.part("fine-tuned", fine_tuned)
