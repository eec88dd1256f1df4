"""One method under one seed, taken through every step by the trainer that `learn` uses."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from evertag.bench.entrants import Entrant
from evertag.bench.joint import Joint
from evertag.bench.measures import DECODINGS, Record, kept_bytes, score_step
from evertag.bench.protocol import Task
from evertag.bench.state import State
from evertag.data.documents import Document
from evertag.data.lesson import Lesson, annotated_sentences
from evertag.methods.base import Method
from evertag.progress import Progress, Workspace
from evertag.storage.manifest import short_digest
from evertag.storage.model import Model
from evertag.tagging.finder import Wanted

Predictions = dict[str, list[Document]]
"""The scored sentences as tagged under each decoding."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """`key` identifies the corpus, the protocol and the encoder. `states` and `cache` are folders."""

    base: Model
    task: Task
    entrant: Entrant
    seed: int
    key: str
    states: Path
    cache: Path
    progress: Progress
    log: Callable[[str], None]

    @property
    def state(self) -> State:
        return self._state("run", self.entrant.label, self.entrant.describe()["method_settings"])

    def run(self) -> tuple[list[Record], Predictions]:
        """Each step's record, and the last model's predictions. It continues from the last step that was saved."""
        if isinstance(self.entrant.learner.method, Joint):
            return self._joint()
        if resumed := self.state.load(self.base):
            self.log(f"{self._title}: continuing after step {len(resumed[1])}")
        model, steps = resumed or self._first_step()
        while True:
            model, record, predicted = self._step(model, steps, self.state)
            steps.append(record)
            if len(steps) == len(self.task.steps):
                return steps, predicted
            self.state.save(model, steps)
            self._announce(steps)

    def _first_step(self) -> tuple[Model, list[Record]]:
        """It is plain cross-entropy under every loss, so methods share it unless they remember something of it."""
        learner = self.entrant.learner
        own = not learner.method or type(learner.method).remember is not Method.remember
        state = self._state("first", *([learner.name, self.entrant.describe()["method_settings"]] if own else []))
        if saved := state.load(self.base):
            model, steps = saved
            steps[0] |= kept_bytes(model, learner.method)
        else:
            model, record, _ = self._step(self.base, [], state)
            state.save(model, steps := [record])
        self._announce(steps)
        return model, steps

    def _step(self, model: Model, earlier: Sequence[Record], state: State) -> tuple[Model, Record, Predictions]:
        step = len(earlier)
        model, facts, predicted = self._learn(model, self.task.training(step), self.task.steps[step], step, state)
        return model, {**facts, "decodings": score_step(self.task, step, predicted, earlier)}, predicted

    def _joint(self) -> tuple[list[Record], Predictions]:
        _, facts, predicted = self._learn(self.base, self.task.union(), self.task.types, 0, self.state)
        steps: list[Record] = []
        for step in range(len(self.task.steps)):
            steps.append({**facts, "decodings": score_step(self.task, step, predicted, steps)})
            facts = {**facts, "seconds": 0.0, "scoring_seconds": 0.0, "epochs": 0, "loss": {}}
        return steps, predicted

    def _learn(
        self, model: Model, documents: Sequence[Document], types: Sequence[str], step: int, state: State
    ) -> tuple[Model, Record, Predictions]:
        learner = self.entrant.learner_at(step, self.seed)
        dev = self.task.validation(types) if learner.method and learner.settings.keep_best else ()
        workspace = Workspace(cache=self.cache, checkpoints=state.checkpoints, progress=self.progress)
        started = time.monotonic()
        sentences, sources = annotated_sentences(documents)
        learned = learner.learn(
            model, Lesson(sentences=sentences, new_types=types, dev=dev, sources=sources), workspace
        )
        model, trained = learned.model, time.monotonic()
        # A decoding is of the head, so packs alone give one answer under all.
        ways = [Wanted(decoding=decoding) for decoding in (DECODINGS if model.network.types else DECODINGS[:1])]
        predicted: Predictions = {decoding: [] for decoding in DECODINGS}
        advance = self.progress("Scoring", len(self.task.scored))
        for versions in model.predictor(learned.cache).tag_each(self.task.scored, ways):
            for decoding, document in zip(DECODINGS, cycle(versions)):
                predicted[decoding].append(document)
            advance(1)
        history = model.manifest.steps[-1]
        facts = {
            "seconds": round(trained - started, 1),
            "scoring_seconds": round(time.monotonic() - trained, 1),
            "epochs": history["settings"]["epochs"] or 0,
            **kept_bytes(model, learner.method),
            "loss": history["loss"],
        }
        return model, facts, predicted

    def _state(self, kind: str, *deciding: Any) -> State:
        method, settings = self.entrant.learner.method, self.entrant.describe()["settings"] | {"cache_mb": None}
        cosine, top = (method.cosine_head, self.entrant.learner.settings.top) if method else (False, 0)
        digest = short_digest([self.key, json.dumps([settings, cosine, deciding], sort_keys=True, default=repr)])
        return State(self.states / f"{kind}-seed{self.seed}-{digest}", top, cosine)

    @property
    def _title(self) -> str:
        return f"{self.entrant.label}, seed {self.seed}"

    def _announce(self, steps: Sequence[Record]) -> None:
        scores = ", ".join(f"{name} {scores['macro_f1']:.1f}" for name, scores in steps[-1]["decodings"].items())
        self.log(f"{self._title}: step {len(steps)} of {len(self.task.steps)}, macro-F1 {scores}")
