"""One method under one seed, taken through every step by the trainer that `learn` uses."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from evertag.bench.drift import measure_drift
from evertag.bench.joint import Joint
from evertag.bench.measures import DECODINGS, Record, kept_bytes, score_step
from evertag.bench.protocol import Task
from evertag.bench.resuming import State
from evertag.bench.variants import Variant
from evertag.encoder.torch_backend import Trunk
from evertag.files.atomic import write_file
from evertag.files.locks import waiting_for
from evertag.finetuning.learner import FineTuning
from evertag.methods.base import Method
from evertag.model.lesson import Lesson, annotated_sentences
from evertag.model.manifest import short_digest
from evertag.model.model import Learned, Model
from evertag.progress import Progress, Workspace
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document

Predictions = dict[str, list[Document]]
"""The scored sentences as tagged under each decoding."""
_NOT_AT_STEP_ONE = ("freeze_old_rows", "imprint_new_rows", "later_rate_factor")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """`key` identifies the corpus, the protocol and the encoder. The paths are folders."""

    base: Model
    task: Task
    variant: Variant
    seed: int
    key: str
    states: Path
    first_steps: Path
    cache: Path
    progress: Progress
    log: Callable[[str], None]

    @property
    def state(self) -> State:
        described = self.variant.describe()
        deciding = [self.key, self.variant.label, described["method_settings"]]
        return self._state(self.states, "run", described["settings"], deciding)

    def run(self) -> tuple[list[Record], Predictions]:
        """Each step's record, and the last model's predictions. It continues from the last step that was saved."""
        if isinstance(self.variant.learner.method, Joint):
            return self._joint()
        if resumed := self.state.load(self.base):
            self.log(f"{self._title}: continuing after step {len(resumed[1])}")
        model, steps = resumed or self.first_step()
        while True:
            model, record, predicted = self._step(model, steps)
            steps.append(record)
            if len(steps) == len(self.task.steps):
                return steps, predicted
            self.state.save(model, steps)
            self._announce(steps)

    def first_step(self) -> tuple[Model, list[Record]]:
        """Trained once for all the runs, of any benchmark with this cache, in which it is the same."""
        state = self._first_state()
        with waiting_for(state.lock, "--cache", lambda: self.log(f"{self._title}: waiting for another bench's step 1")):
            if saved := state.load(self.base):
                # With no cache, but at the precision at which a step is scored when it has just been trained.
                whole = Trunk(saved[0].network, None, budget=0, precision=self.variant.learner.settings.precision)
                learned, (facts,) = Learned(saved[0], whole), saved[1]
            else:
                learned, facts = self._learn(self.base, self.task.training(0), self.task.steps[0], 0, state)
                state.save(learned.model, [facts])
            scores = self._first_scores(learned, state.folder / f"scores-{self.key}.json")
        steps = [{**facts, **kept_bytes(learned.model, self.variant.learner.method), **scores}]
        self._announce(steps)
        return learned.model, steps

    def _first_state(self) -> State:
        """Step 1 is plain cross-entropy under every loss, so methods share it unless they remember something of it."""
        learner, described, types = self.variant.learner, self.variant.describe(), self.task.steps[0]
        own = not learner.method or type(learner.method).remember is not Method.remember
        texts = [
            short_digest((d.text, d.words, d.unknown, [(e.start, e.end, e.type) for e in d.entities]) for d in part)
            for part in (self.task.training(0), self._dev(types))
        ]
        method = [learner.name, described["method_settings"]] if own else []
        settings = described["settings"] | dict.fromkeys(_NOT_AT_STEP_ONE)
        return self._state(self.first_steps, "first", settings, [self.base.network.fingerprint(), types, texts, method])

    def _first_scores(self, learned: Learned, path: Path) -> Record:
        """Kept apart from the step, since benchmarks that share it may score other sentences."""
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        predicted, seconds = self._predict(learned)
        scores = {"scoring_seconds": seconds, "decodings": score_step(self.task, 0, predicted, [])}
        write_file(path, json.dumps(scores))
        return scores

    def _step(self, model: Model, earlier: Sequence[Record]) -> tuple[Model, Record, Predictions]:
        step = len(earlier)
        learned, facts = self._learn(model, self.task.training(step), self.task.steps[step], step, self.state)
        if isinstance(learned.cache, Trunk):  # packs leave the encoder alone
            facts["drift"] = measure_drift(self.task, step, model, learned.model, learned.cache)
        predicted, facts["scoring_seconds"] = self._predict(learned)
        return learned.model, {**facts, "decodings": score_step(self.task, step, predicted, earlier)}, predicted

    def _joint(self) -> tuple[list[Record], Predictions]:
        learned, facts = self._learn(self.base, self.task.union(), self.task.types, 0, self.state)
        predicted, facts["scoring_seconds"] = self._predict(learned)
        steps: list[Record] = []
        for step in range(len(self.task.steps)):
            steps.append({**facts, "decodings": score_step(self.task, step, predicted, steps)})
            facts = {**facts, "seconds": 0.0, "scoring_seconds": 0.0, "epochs": 0, "loss": {}}
        return steps, predicted

    def _dev(self, types: Sequence[str]) -> list[Document]:
        learner = self.variant.learner
        return self.task.validation(types) if learner.method and learner.settings.keep_best else []

    def _learn(
        self, model: Model, documents: Sequence[Document], types: Sequence[str], step: int, state: State
    ) -> tuple[Learned, Record]:
        learner = self.variant.learner_at(step, self.seed)
        workspace = Workspace(cache=self.cache, checkpoints=state.checkpoints, progress=self.progress)
        started = time.monotonic()
        sentences, sources = annotated_sentences(documents)
        lesson = Lesson(sentences=sentences, new_types=types, dev=self._dev(types), sources=sources)
        learned = learner.learn(model, lesson, workspace)
        history = learned.model.manifest.steps[-1]
        return learned, {
            "seconds": round(time.monotonic() - started, 1),
            "epochs": history["settings"]["epochs"] or 0,
            **kept_bytes(learned.model, learner.method),
            "loss": history["loss"],
            "drift": None,
        }

    def _predict(self, learned: Learned) -> tuple[Predictions, float]:
        """With the seconds that it took."""
        model, started = learned.model, time.monotonic()
        # A decoding is of the head, so packs alone give one answer under all.
        ways = [Wanted(decoding=decoding) for decoding in (DECODINGS if model.network.types else DECODINGS[:1])]
        predicted: Predictions = {decoding: [] for decoding in DECODINGS}
        advance = self.progress("Scoring", len(self.task.scored))
        for versions in model.predictor(learned.cache).tag_each(self.task.scored, ways):
            for decoding, document in zip(DECODINGS, cycle(versions)):
                predicted[decoding].append(document)
            advance(1)
        return predicted, round(time.monotonic() - started, 1)

    def _state(self, folder: Path, kind: str, settings: Record, deciding: Sequence[Any]) -> State:
        learner = self.variant.learner
        cosine, top = (learner.cosine_head, learner.settings.top) if isinstance(learner, FineTuning) else (False, 0)
        companion = None if isinstance(learner, FineTuning) else learner.companion
        settings = settings | {"cache_mb": None, "cosine_head": cosine}
        digest = short_digest([json.dumps([settings, deciding], sort_keys=True, default=repr)])
        return State(folder / f"{kind}-seed{self.seed}-{digest}", top, cosine, companion)

    @property
    def _title(self) -> str:
        return f"{self.variant.label}, seed {self.seed}"

    def _announce(self, steps: Sequence[Record]) -> None:
        scores = ", ".join(f"{name} {scores['macro_f1']:.1f}" for name, scores in steps[-1]["decodings"].items())
        self.log(f"{self._title}: step {len(steps)} of {len(self.task.steps)}, macro-F1 {scores}")
