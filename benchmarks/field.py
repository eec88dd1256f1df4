"""The default on five tasks from other kinds of text than Wikipedia, from 30 and from 100 annotated sentences.

A part is a task and a size, such as diseases-30.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from common import NER, Results, parser, rounded

import evertag

TASKS = ("bookings", "diseases", "recipes", "requests", "skills")
SIZES = (30, 100)

options = parser(__doc__).parse_args()
start = evertag.load(NER)


def task(name: str, n_sentences: int) -> dict[str, Any]:
    folder = options.data / "field" / name
    train = [replace(sentence, types=None) for sentence in evertag.read(folder / "train.conll")[:n_sentences]]
    tagger = start.learn(train, precision="fp32", checkpoints=options.work / "states")
    report = tagger.steps[-1]["report"]
    return {
        "test": rounded(tagger.evaluate(evertag.read(folder / "test.conll"))),
        "own_sentences": round(tagger.evaluate(train).micro_f1, 1),
        "cross_validated": report["scores"]["micro_f1"],
    }


results = Results("field", options.only)
for size in SIZES:
    for task_name in TASKS:
        results.part(f"{task_name}-{size}", partial(task, task_name, size))
