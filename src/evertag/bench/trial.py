"""One method under one seed, taken through every step by the trainer that `learn` uses."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evertag.bench.drift import measure_drift
from evertag.bench.joint import Joint
from evertag.bench.measures import DECODINGS, PACKS_DECODING, Record, kept_bytes, score_step
from evertag.bench.protocol import Task
from evertag.bench.resuming import State
from evertag.bench.variants import Variant
from evertag.encoder.pytorch.trunk import Trunk
from evertag.files.atomic import write_file
from evertag.files.checksums import short_digest
from evertag.files.locks import waiting_for
from evertag.finetuning.learner import FineTuning
from evertag.methods.base import Method
from evertag.model.lesson import Lesson, annotated_sentences
from evertag.model.model import Learned, Model
from evertag.progress import Progress, Workspace
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document

Predictions = dict[str, list[Document]]
"""The scored sentences as tagged under each decoding."""

# These settings have no effect on a first step, so runs that differ only in them share it.
_NOT_AT_STEP_ONE = ("freeze_old_rows", "imprint_new_rows", "later_rate_factor")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One run of a variant under a seed.

    Attributes:
        key: Identifies the corpus, the protocol and the encoder.
        states, first_steps, cache: The folders of unfinished runs, of shared first steps, and of the trunk's cache.
    """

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
        if isinstance(self.variant.method, Joint):
            return self._run_jointly()
        resumed = self.state.load(self.base)
        if resumed:
            self.log(f"{self._title}: continuing after step {len(resumed[1])}")
        model, steps = resumed or self._take_first_step()
        while True:
            model, record, predicted = self._take_step(model, steps)
            steps.append(record)
            if len(steps) == len(self.task.steps):
                return steps, predicted
            self.state.save(model, steps)
            self._announce(steps)

    def score_last_step(self) -> float:
        """Macro-F1 under the headline decoding. The steps before it are not scored, and no drift is measured."""
        resumed = self.state.load(self.base)
        if resumed:
            model, steps = resumed
        else:
            with self._first_step() as (learned, facts):
                model = learned.model
                steps = [facts]
        last = len(self.task.steps) - 1
        for step in range(len(steps), last + 1):
            learned, facts = self._learn(model, self.task.training(step), self.task.steps[step], step, self.state)
            model = learned.model
            steps.append(facts)
            if step < last:
                self.state.save(model, steps)
        decoding = self.variant.decoding
        predicted, _ = self._predict(learned, [decoding])
        return score_step(self.task, last, predicted, [])[decoding]["macro_f1"]

    @contextmanager
    def _first_step(self) -> Iterator[tuple[Learned, Record]]:
        """Trained once for all the runs, of any benchmark with this cache, in which it is the same. It holds a lock."""
        state = self._first_state()
        with waiting_for(state.lock, "--cache", lambda: self.log(f"{self._title}: waiting for another bench's step 1")):
            saved = state.load(self.base)
            if saved:
                model, (facts,) = saved
                # This trunk caches nothing. It gives the precision at which a step that was just trained is scored.
                trunk = Trunk(model.network, None, budget=0, precision=self.variant.learner.settings.precision)
                learned = Learned(model, trunk)
            else:
                learned, facts = self._learn(self.base, self.task.training(0), self.task.steps[0], 0, state)
                state.save(learned.model, [facts])
            yield learned, facts

    def _take_first_step(self) -> tuple[Model, list[Record]]:
        with self._first_step() as (learned, facts):
            scores = self._first_scores(learned, self._first_state().folder / f"scores-{self.key}.json")
        steps = [{**facts, **kept_bytes(learned.model, self.variant.method), **scores}]
        self._announce(steps)
        return learned.model, steps

    def _first_state(self) -> State:
        """Step 1 is plain cross-entropy under every loss, so methods share it unless they remember something of it."""
        method = self.variant.method
        described = self.variant.describe()
        types = self.task.steps[0]
        texts = [_digest(self.task.training(0)), _digest(self._dev(types))]
        is_shared = method is not None and type(method).remember is Method.remember
        owner = [] if is_shared else [described["method_name"], described["method_settings"]]
        settings = described["settings"] | dict.fromkeys(_NOT_AT_STEP_ONE)
        return self._state(self.first_steps, "first", settings, [self.base.network.fingerprint(), types, texts, owner])

    def _first_scores(self, learned: Learned, path: Path) -> Record:
        """Kept apart from the step, since benchmarks that share it may score other sentences."""
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        predicted, seconds = self._predict(learned, self._decodings)
        scores = {"scoring_seconds": seconds, "decodings": score_step(self.task, 0, predicted, [])}
        write_file(path, json.dumps(scores))
        return scores

    def _take_step(self, model: Model, earlier: Sequence[Record]) -> tuple[Model, Record, Predictions]:
        step = len(earlier)
        learned, facts = self._learn(model, self.task.training(step), self.task.steps[step], step, self.state)
        if isinstance(learned.cache, Trunk):  # packs leave the encoder alone
            facts["drift"] = measure_drift(self.task, step, model, learned.model, learned.cache)
        predicted, facts["scoring_seconds"] = self._predict(learned, self._decodings)
        return learned.model, {**facts, "decodings": score_step(self.task, step, predicted, earlier)}, predicted

    def _run_jointly(self) -> tuple[list[Record], Predictions]:
        learned, facts = self._learn(self.base, self.task.union(), self.task.types, 0, self.state)
        predicted, facts["scoring_seconds"] = self._predict(learned, self._decodings)
        steps: list[Record] = []
        for step in range(len(self.task.steps)):
            steps.append({**facts, "decodings": score_step(self.task, step, predicted, steps)})
            facts = {**facts, "seconds": 0.0, "scoring_seconds": 0.0, "epochs": 0, "loss": {}}
        return steps, predicted

    def _dev(self, types: Sequence[str]) -> list[Document]:
        keeps_best = self.variant.method and self.variant.learner.settings.keep_best
        return self.task.validation(types) if keeps_best else []

    def _learn(
        self, model: Model, documents: Sequence[Document], types: Sequence[str], step: int, state: State
    ) -> tuple[Learned, Record]:
        learner = self.variant.learner_at(step, self.seed)
        workspace = Workspace(cache=self.cache, checkpoints=state.checkpoints, progress=self.progress)
        started = time.monotonic()
        sentences, sources = annotated_sentences(documents)
        lesson = Lesson(sentences=sentences, new_types=types, dev=self._dev(types), sources=sources)
        learned = learner.learn(model, lesson, workspace)
        facts: Record = {
            "seconds": round(time.monotonic() - started, 1),
            "epochs": 0,
            **kept_bytes(learned.model, self.variant.method),
            "loss": {},
            "drift": None,
        }
        if self.variant.method:
            history = learned.model.manifest.steps[-1]
            facts["epochs"] = history["settings"]["epochs"]
            facts["loss"] = history["loss"]
        else:
            facts["reads_companion"] = learned.model.companion is not None
        return learned, facts

    def _predict(self, learned: Learned, decodings: Sequence[str]) -> tuple[Predictions, float]:
        """The scored sentences as the model tags them, and the seconds that this took."""
        started = time.monotonic()
        ways = [Wanted(decoding=decoding) for decoding in decodings]
        predicted: Predictions = {decoding: [] for decoding in decodings}
        advance = self.progress("Scoring", len(self.task.scored))
        for versions in learned.model.predictor(learned.cache).tag_each(self.task.scored, ways):
            for decoding, document in zip(decodings, versions, strict=True):
                predicted[decoding].append(document)
            advance(1)
        return predicted, round(time.monotonic() - started, 1)

    def _state(self, folder: Path, kind: str, settings: Record, deciding: Sequence[Any]) -> State:
        learner = self.variant.learner
        cosine = isinstance(learner, FineTuning) and learner.cosine_head
        settings = settings | {"cache_mb": None, "cosine_head": cosine}
        digest = short_digest([json.dumps([settings, deciding], sort_keys=True, default=repr)])
        path = folder / f"{kind}-seed{self.seed}-{digest}"
        if isinstance(learner, FineTuning):
            return State(path, top=learner.settings.top, cosine=cosine)
        return State(path, top=0, cosine=False, companion=learner.companion)

    @property
    def _decodings(self) -> Sequence[str]:
        return DECODINGS if self.variant.method else (PACKS_DECODING,)

    @property
    def _title(self) -> str:
        return f"{self.variant.label}, seed {self.seed}"

    def _announce(self, steps: Sequence[Record]) -> None:
        scores = ", ".join(f"{name} {scores['macro_f1']:.1f}" for name, scores in steps[-1]["decodings"].items())
        self.log(f"{self._title}: step {len(steps)} of {len(self.task.steps)}, macro-F1 {scores}")


def _digest(documents: Sequence[Document]) -> str:
    parts = []
    for document in documents:
        entities = [(entity.start, entity.end, entity.type) for entity in document.entities]
        parts.append((document.text, document.words, document.unknown, entities))
    return short_digest(parts)
