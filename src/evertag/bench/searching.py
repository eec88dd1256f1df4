"""Carry out a variant's search. Each try's score is kept on disk, so a search resumes and processes share it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evertag.bench.search import Choice, Try, best_of, show_choice, start_of, vary
from evertag.bench.trial import Trial
from evertag.files.atomic import write_file
from evertag.files.locks import in_turn
from evertag.finetuning.loop import DivergenceError

_SEED = 0  # One search serves all seeds, whichever of them a command asks for.


def search_on_dev(trial: Trial) -> list[Try]:
    """Every try, in order. It never reads the test sentences."""
    variant = trial.variant
    if not variant.method:
        return []
    on_dev = replace(trial, task=trial.task.on_dev(), seed=_SEED, key=f"{trial.key}-dev")
    best = start_of(variant.method, variant.searched)
    tries: list[Try] = []
    for name in variant.searched:
        done = [tried.settings for tried in tries]
        tries += _try_each(on_dev, [choice for choice in vary(best, name) if choice not in done])
        best = best_of(tries)
    return tries


def _try_each(trial: Trial, choices: Sequence[Choice]) -> list[Try]:
    trials = [replace(trial, variant=trial.variant.with_choice(choice)) for choice in choices]
    scores = {}
    for position in in_turn(range(len(trials)), lambda position: trials[position].state.lock, "--out"):
        scores[position] = _score(trials[position], choices[position])
    return [Try(choice, scores[position]) for position, choice in enumerate(choices)]


def _score(trial: Trial, choice: Choice) -> float | None:
    path = trial.state.folder.with_suffix(".json")
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    try:
        f1 = trial.score_last_step()
        outcome = f"macro-F1 {f1:.1f} on dev"
    except DivergenceError:
        f1 = None
        outcome = "the training diverged"
    write_file(path, json.dumps(f1))
    trial.state.delete()
    trial.log(f"{trial.variant.label}: tried {show_choice(choice)}: {outcome}")
    return f1
