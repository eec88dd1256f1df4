"""Which schedule should `learn --method pof` have? Each teaches dslim/bert-base-NER the steps of `extend`.

Only dev is scored. It marks the six new types, so the four old ones are judged by their agreement with the start.
POF's loss keeps the paper's weights throughout. Parts: the names in SCHEDULES.
"""

from functools import partial
from typing import Any

from common import NER, Results, parser, timed

import evertag
from evertag.evaluation.agreement import compare
from evertag.evaluation.scoring import score

# All are spelled out, so that they stay the same when a default changes.
USUAL = {"train_layers": 4, "learning_rate": 2e-4, "head_rate": 3e-3, "min_updates": 100}
SCHEDULES = {
    "fifth": {**USUAL, "later_rate_factor": 0.2},
    "usual": {**USUAL, "later_rate_factor": 1},
    "double": {**USUAL, "later_rate_factor": 2},
}

options = parser(__doc__).parse_args()
STEPS = [evertag.read(options.data / "extend" / f"step{number}.conll") for number in (1, 2, 3)]
DEV = evertag.read(options.data / "extend" / "dev.conll")
START = evertag.load(NER, backend="torch")
TAGGED_AT_START = list(START.tag_documents(DEV))


def teach(settings: dict[str, Any]) -> evertag.Tagger:
    tagger = START
    for documents in STEPS:
        tagger = tagger.learn(documents, method="pof", holdout=0, max_drop=100, **settings)
    return tagger


def measure(settings: dict[str, Any]) -> dict[str, Any]:
    seconds, tagger = timed(partial(teach, settings))
    tagged = list(tagger.tag_documents(DEV))
    scores = score(DEV, tagged)
    agreement = compare(zip(DEV, TAGGED_AT_START, tagged, strict=True), START.types, list(scores.types))
    return {
        "settings": settings,
        "seconds": round(seconds),
        "macro_f1": round(scores.macro_f1, 1),
        "types": {name: round(counts.f1, 1) for name, counts in scores.types.items()},
        "old_types_drop": agreement.to_dict()["drop"],
    }


results = Results("pof_defaults", options.only)
for schedule, given in SCHEDULES.items():
    results.part(schedule, partial(measure, given))
