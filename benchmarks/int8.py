"""What int8 costs in F1 on each family of encoder, and whether an answer depends on its batch.

Each bare encoder is taught WikiGold's types on every fourth sentence, and scored on every second, which are others.
The parts are named after the families. benchmarks/tagging.py has BERT, and the speeds.
"""

from functools import partial
from typing import Any

from common import Results, parser

import evertag
from evertag.evaluation.scoring import score

options = parser(__doc__).parse_args()
WIKIGOLD = evertag.read(options.data / "wikigold" / "all.conll")
TRAIN, TEST = WIKIGOLD[::4], WIKIGOLD[1::2]
ENCODERS = {
    "modernbert": "answerdotai/ModernBERT-base",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}


def measure(family: str) -> dict[str, Any]:
    folder = options.work / "int8" / family
    if not folder.exists():
        evertag.load(ENCODERS[family]).learn(TRAIN, train_layers=1, epochs=3, holdout=0, precision="fp32").save(folder)
    exact = evertag.load(folder)
    exact.export(folder.with_name(f"{family}-int8"), int8=True, overwrite=True)
    rounded = evertag.load(folder.with_name(f"{family}-int8"))
    batched = list(rounded.tag_documents(TEST))
    alone = [next(rounded.tag_documents([sentence])) for sentence in TEST[::8]]
    return {
        "fp32": round(exact.evaluate(TEST).micro_f1, 1),
        "onnx-int8": round(score(TEST, batched).micro_f1, 1),
        "check": rounded.info()["check"],
        "tagged_alone": len(alone),
        "differ_alone": sum(a.entities != b.entities for a, b in zip(alone, batched[::8], strict=True)),
    }


results = Results("int8", options.only)
for name in ENCODERS:
    results.part(name, partial(measure, name))
