"""What rules cost: long lists of terms, and patterns that would stall a backtracking engine.

Times are CPU seconds on one thread. Parts: terms, million, patterns.
"""

import random
import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from common import NER, Results, parser

import evertag
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules

options = parser(__doc__).parse_args()
torch.set_num_threads(1)
TEXTS = [document.text for document in evertag.read(options.data / "wikigold" / "all.conll")]


def seconds(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return round(time.process_time() - started, 3)


def made_up(n: int) -> list[str]:
    """One to three of the text's own words, so that many terms match, or begin to."""
    rng, words, terms = random.Random(0), sorted({w for text in TEXTS for w in text.split() if w.isalpha()}), set()
    while len(terms) < n:
        terms.add(" ".join(rng.choices(words, k=rng.randint(1, 3))))
    return sorted(terms)


def terms() -> dict[str, Any]:
    """Rounds take turns, on the same 100 sentences. The matcher is built at first use, which is timed apart."""
    plain = evertag.load(NER, device="cpu")
    ruled = plain.learn(terms={"TERM": made_up(100_000)})
    building = seconds(partial(ruled.tag, "Hello."))
    rounds = [[seconds(lambda t=t: list(t.tag_documents(TEXTS[:100]))) for t in (plain, ruled)] for _ in range(3)]
    without, with_terms = (min(column) for column in zip(*rounds, strict=True))
    ruling, tagged = ruled._predictor.finder.ruling, list(plain.tag_documents(TEXTS[:100]))
    matching = seconds(lambda: [ruling.apply(document) for document in tagged])
    return {
        "building": building,
        "matching": matching,
        "without": without,
        "with": with_terms,
        "ratio": round(with_terms / without, 3),
    }


def million() -> dict[str, Any]:
    folder, listed = options.work / "million", made_up(1_000_000)
    learning = seconds(lambda: evertag.load(NER).learn(terms={"TERM": listed}).save(folder, overwrite=True))
    loading = seconds(lambda: evertag.load(folder).tag("Hello."))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    size = sum(path.stat().st_size for path in folder.glob("pack-*")) / 1e6
    return {"learning": learning, "loading": loading, "peak_gb": round(peak, 2), "pack_mb": round(size, 1)}


def patterns() -> dict[str, Any]:
    """The matching alone, on 100 kB."""
    texts = {"a": "a" * 100_000, "a!": "a" * 100_000 + "!"}
    rulings = {source: Ruling({"X": Rules(patterns=(source,))}) for source in ("(a+)+$", "a+", r"ORD-\d{5}")}
    return {
        f"{source} on {name}": min(seconds(partial(ruling.apply, evertag.Document(text))) for _ in range(5))
        for source, ruling in rulings.items()
        for name, text in texts.items()
    }


results = Results("rules", options.only)
for part in (patterns, terms, million):
    results.part(part.__name__, part)
