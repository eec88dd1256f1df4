"""The figures recorded after each step and for each run."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from evertag.bench.protocol import Task
from evertag.evaluation.scoring import judge, score
from evertag.methods.base import Method
from evertag.model.memory import arrays
from evertag.model.model import Model
from evertag.packs.pack_file import to_bytes
from evertag.text.documents import Document

DECODINGS = ("argmax", "boundary", "prototypes", "spans")
PACKS_DECODING = "spans"
"""A decoding reads the head, so packs give only one answer. It is recorded under this name."""

_HEADLINE = ("macro_f1", "micro_f1", "old_f1", "new_f1", "forgetting")

Record = dict[str, Any]


def score_step(
    task: Task, step: int, predicted: Mapping[str, Sequence[Document]], earlier: Sequence[Record]
) -> dict[str, Record]:
    """The scores under each decoding. `predicted` covers `task.scored`; `earlier` holds the earlier steps' records."""
    gold = task.gold(step)
    seen = task.seen(step)
    n_old = len(seen) - len(task.steps[step])
    by_decoding = {}
    for decoding, documents in predicted.items():
        scores = score(list(gold.values()), (documents[position] for position in gold))
        scored = {
            name: round(counts.f1, 2) for name, counts in scores.types.items() if counts.support or counts.predicted
        }
        f1 = [scored.get(name) for name in seen]
        by_decoding[decoding] = {
            "macro_f1": round(scores.macro_f1, 2),
            "micro_f1": round(scores.micro_f1, 2),
            "micro_precision": round(scores.micro.precision, 2),
            "micro_recall": round(scores.micro.recall, 2),
            "old_f1": mean(f1[:n_old]),
            "new_f1": mean(f1[n_old:]),
            "forgetting": forgetting([record["decodings"][decoding]["type_f1"] for record in earlier], f1),
            "type_f1": f1,
        }
    return by_decoding


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 2) if known else None


def forgetting(history: Sequence[Sequence[float | None]], now: Sequence[float | None]) -> float | None:
    """The mean, over old types, of a type's best earlier F1 less its present one. It is negative if they improved."""
    drops = []
    for position, present in enumerate(now):
        before = [f1 for scores in history for f1 in scores[position : position + 1] if f1 is not None]
        if before and present is not None:
            drops.append(max(before) - present)
    return mean(drops)


def confusion(task: Task, predicted: Sequence[Document]) -> list[list[int]]:
    """Entities after the last step, by gold type (rows) and predicted type (columns).

    The last column counts gold spans that were not found exactly, and the last row predicted spans that are not gold.
    """
    position = {name: i for i, name in enumerate(task.types)}
    none = len(position)
    counts = [[0] * (none + 1) for _ in range(none + 1)]
    for index, truth in task.gold(len(task.steps) - 1).items():
        unmatched = {(entity.start, entity.end): position[entity.type] for entity in truth.entities}
        for entity, _ in judge([truth], [predicted[index]]):
            counts[unmatched.pop((entity.start, entity.end), none)][position[entity.type]] += 1
        for row in unmatched.values():
            counts[row][none] += 1
    return counts


def kept_bytes(model: Model, method: Method | None) -> Record:
    """Statistics are recorded under every method, and count as kept for replay if it has a `replay_weight`."""
    if not method:
        return {"replay_bytes": 0, "span_bytes": len(to_bytes(model.packs))}
    memory = model.memory
    replayed = arrays(memory.words).values() if getattr(method, "replay_weight", 0) else ()
    return {
        "replay_bytes": sum(array.nbytes for array in (*replayed, *memory.extra.values())),
        "span_bytes": sum(array.nbytes for part in (memory.spans, memory.scorers) for array in arrays(part).values()),
    }


def summarise(steps: Sequence[Record], decoding: str) -> Record:
    """A run's figures, with those under `decoding` repeated at the top of the run and of each step."""
    totals = {
        name: {
            f"{when}_{figure}": mean(step["decodings"][name][figure] for step in chosen)
            for figure in ("macro_f1", "micro_f1")
            for when, chosen in (("last", steps[-1:]), ("average", steps))
        }
        for name in steps[-1]["decodings"]
    }
    return {
        **totals[decoding],
        "seconds": round(sum(step["seconds"] for step in steps), 1),
        "decodings": totals,
        "steps": [
            {"step": number, **{figure: step["decodings"][decoding][figure] for figure in _HEADLINE}, **step}
            for number, step in enumerate(steps, 1)
        ],
    }
