"""Projects that share one cache of states for each checkpoint, so that no benchmark encodes a sentence twice."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import evertag
from evertag import Document, Tagger
from evertag.evaluation.scoring import Scores, score

POOL = 4000
"""The first sentences of Few-NERD's training set, which a project has as its text."""


def share_cache(project: Path, checkpoint: str, work: Path) -> Path:
    """Link a project's cache to the shared one, and return the project's path."""
    shared = work.resolve() / "project-states" / checkpoint.replace("/", "--")
    shared.mkdir(parents=True, exist_ok=True)
    project.parent.mkdir(parents=True, exist_ok=True)
    link = project.with_name(f"{project.name}-cache")
    if not link.exists():
        link.symlink_to(shared, target_is_directory=True)
    return project


class Judge:
    """Scores taggers that were taught from one checkpoint. They tag as they always do, but read the shared cache."""

    def __init__(self, checkpoint: str, work: Path) -> None:
        path = work / f"judge-{checkpoint.replace('/', '--')}.evertag"
        self._pool = evertag.Project(share_cache(path, checkpoint, work), checkpoint)._engine.pool

    def score(self, tagger: Tagger, gold: Sequence[Document]) -> Scores:
        model = tagger._model
        self._pool.encoders(gold).states.fill([part for one in gold for part in model.splitter.sentences(one)])
        return score(gold, self._pool.tag(model, gold))


def rates(scores: Scores) -> dict[str, Any]:
    """Micro-averaged, and with the number of mentions that they rest on."""
    micro = scores.micro
    percentages = {"precision": micro.precision, "recall": micro.recall, "f1": micro.f1}
    return {**{name: round(value, 1) for name, value in percentages.items()}, "support": micro.support}
