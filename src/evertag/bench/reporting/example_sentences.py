"""`examples.json`: a few sentences as each method tagged them. It holds corpus text, so it is kept apart."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evertag.bench.protocol import Task
from evertag.bench.results import Results
from evertag.files.atomic import write_file
from evertag.files.checksums import short_digest
from evertag.text.documents import Document

EXAMPLES = "examples.json"
_N_SENTENCES = 8  # The report shows each once for every method.
_MAX_LENGTH = 200  # characters, so that the methods' versions can be compared at a glance


def choose_sentences(task: Task) -> list[int]:
    """Short sentences with types from the most steps, chosen without looking at any prediction."""
    step_of = {name: index for index, types in enumerate(task.steps) for name in types}
    gold = task.gold(len(task.steps) - 1)

    def rank(position: int) -> tuple[bool, int]:
        n_steps = len({step_of[entity.type] for entity in gold[position].entities})
        return len(gold[position].text) > _MAX_LENGTH, -min(n_steps, 3)

    return sorted(gold, key=rank)[:_N_SENTENCES]


def read_examples(out: Path, results: Results) -> dict[str, Any] | None:
    """`None` if the file is missing, damaged or from another benchmark."""
    try:
        examples = json.loads((out / EXAMPLES).read_bytes())
        return examples if examples["key"] == _key(results) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def add_examples(out: Path, results: Results, task: Task, label: str, seed: int, tagged: Sequence[Document]) -> None:
    chosen = choose_sentences(task)
    gold = task.gold(len(task.steps) - 1)
    examples = read_examples(out, results) or {
        "key": _key(results),
        "texts": [gold[position].text for position in chosen],
        "gold": [_spans(gold[position]) for position in chosen],
        "runs": [],
    }
    examples["runs"] = [run for run in examples["runs"] if (run["method"], run["seed"]) != (label, seed)]
    examples["runs"].append({"method": label, "seed": seed, "entities": [_spans(tagged[i]) for i in chosen]})
    write_file(out / EXAMPLES, json.dumps(examples))


def _key(results: Results) -> str:
    return short_digest([json.dumps(results["config"], sort_keys=True)])


def _spans(document: Document) -> list[tuple[int, int, str]]:
    return [(entity.start, entity.end, entity.type) for entity in document.entities]
