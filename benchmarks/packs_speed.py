"""What packs cost.

Parts: learn, refit, types.
"""

from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from cached import Encoder, only
from common import NER, Results, evertag_process, parser, rates, timed

import evertag
from evertag.encoder.states import States

options = parser(__doc__).parse_args()
STEP = options.data / "extend" / "step1.conll"


def learn() -> dict[str, Any]:
    """A whole command on the first step of `extend`, by each method."""
    flags = ["--from", NER, "--out", options.work / "packs-speed", "--overwrite", "--precision", "fp32"]
    runs = {name: evertag_process("learn", STEP, *flags, "--method", name) for name in ("packs", "span-rescoring")}
    return {**runs, "ratio": round(runs["span-rescoring"]["seconds"] / runs["packs"]["seconds"], 1)}


def refit() -> dict[str, Any]:
    """Fitting and cross-validating one type on 100 cached sentences, against encoding them."""
    encoder, documents = Encoder(NER, options.work), only(evertag.read(STEP)[:100], ["CHEMICAL"])
    model = encoder.learn(encoder.start, documents)._editable("learn")
    sentences = [model.splitter.annotated(document) for document in documents]
    empty = States(model.network, encoder.states.hidden_layers, companion=encoder.companion, budget=2**30)
    encoding = timed(lambda: empty.fill(sentences))[0]
    fitting = median(timed(lambda: encoder.learn(encoder.start, documents))[0] for _ in range(3))
    return {"encoding_seconds": round(encoding, 2), "fitting_seconds": round(fitting, 2)}


def types() -> dict[str, Any]:
    """Tagging with 66 packs against none. They are the six of `extend`, eleven times each."""
    encoder, bare = Encoder(NER, options.work), evertag.load(NER)
    taught = encoder.start
    for n in (1, 2, 3):
        taught = encoder.learn(taught, evertag.read(STEP.with_name(f"step{n}.conll")))
    packs = [replace(pack, type=f"{pack.type}{i}") for pack in taught._editable("learn").packs for i in range(11)]
    taggers = {"none": bare, "66": evertag.Tagger(bare._editable("learn").with_packs(packs, encoder.companion))}
    texts, result = [document.text for document in evertag.read(STEP.with_name("test.conll"))[:60]], {}
    ways = {"batched": lambda t: list(t.tag_documents(texts)), "singly": lambda t: [t.tag(text) for text in texts]}
    for tagger in taggers.values():
        ways["batched"](tagger)
    for way, run in ways.items():
        speeds = rates({name: partial(run, tagger) for name, tagger in taggers.items()}, len(texts), rounds=3)
        longer = median(none / many - 1 for none, many in zip(speeds["none"], speeds["66"], strict=True))
        result[way] = {"sentences_a_second": speeds, "percent_longer": round(100 * longer)}
    return result


results = Results("packs_speed", options.only)
for part in (learn, refit, types):
    results.part(part.__name__, part)
