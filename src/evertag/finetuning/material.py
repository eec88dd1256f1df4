"""Before training: a lesson's text run through the trunk and the old model, with what must be rehearsed."""

import math
from dataclasses import replace

import numpy as np

from evertag.encoder.torch_backend import Trunk
from evertag.errors import EvertagError, warn
from evertag.finetuning.examples import Examples
from evertag.finetuning.phrases import made_up_phrases
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.settings import Settings
from evertag.finetuning.teacher import Teacher
from evertag.methods.base import Method
from evertag.model.lesson import Lesson
from evertag.model.memory import Memory
from evertag.model.model import Model
from evertag.progress import Progress, Workspace
from evertag.text.documents import Document

ENOUGH_SPANS = 10
"""An adopted type's statistics are estimated again at each step until they rest on this many entities."""


class TrainingData:
    """This rank's share of a lesson, ready to train on.

    Attributes:
        settings: Resolved for this model and text.
        drifts: The step trains layers that the span statistics were taken on.
        estimated: The old model's entities of adopted types that have too few statistics, like `Examples.spans`.
    """

    def __init__(
        self, model: Model, lesson: Lesson, method: Method, settings: Settings, ranks: Ranks, workspace: Workspace
    ) -> None:
        self.model, self.lesson, self.ranks, self._given = model, lesson, ranks, _possible(settings, model)
        self._take(lesson.texts[ranks.rank :: ranks.size])
        n_layers, old = model.network.n_layers, model.manifest
        frozen = None if self.settings.top is None else n_layers - self.settings.top
        self.span_layer = old.span_layer if old.span_layer is not None else _span_layer(n_layers, frozen)
        self.drifts = (frozen is None or frozen < self.span_layer) and bool(model.memory.spans.count.any())

        budget = settings.cache_mb * 2**19  # half for the trunk, half for the teacher
        depth = _cache_depth(model, method, frozen, self.span_layer)
        self.trunk = Trunk(model.network, depth, budget=budget, folder=workspace.cache, precision=settings.precision)
        n_pieces = sum(len(window.ids) for window in self.examples.windows)
        if depth is not None:
            self.trunk.fill(self.examples.windows, workspace.progress("Running the trunk", n_pieces))
        self.teacher: Teacher | None = None
        self.n_phrases, self.estimated = 0, np.zeros((0, 3), np.int64)
        if model.network.types:
            self.teacher = Teacher(model.network, budget=budget, tap=self.span_layer if self.drifts else None)
            self.teacher.fill(self.examples, self.trunk, workspace.progress("Asking the old model", n_pieces))
            self._add_phrases(self.teacher, method.mentions_wanted(), workspace.progress)
            self._estimate(self.teacher)

    def _take(self, share: list[Document]) -> None:
        network, self._share = self.model.network, share
        self.examples = Examples.of(share, self.model.splitter, (*network.types, *self.lesson.new_types))
        n_windows = self.ranks.each(len(self.examples.windows))
        if not min(n_windows):
            raise EvertagError("There is no text to learn from. Give at least one annotated sentence for each process.")
        self.settings = self._given.resolved(
            n_layers=network.n_layers,
            width=network.head.in_features,
            n_windows=sum(n_windows),
            first_step=not network.types,
        )

    def _counts(self, spans: np.ndarray) -> np.ndarray:
        return self.ranks.total(np.bincount(spans[:, 2], minlength=len(self.model.network.types)))

    def _add_phrases(self, teacher: Teacher, mentions: int, progress: Progress) -> None:
        """Unlabelled text does not count: it may hold the new types, so it cannot show their scorers what to refuse."""
        types, unannotated = self.model.network.types, set(self.model.manifest.adopted).difference(self.lesson.types)
        adopted = [i for i, name in enumerate(types) if name in unannotated]
        if not adopted or not mentions:
            return
        found = teacher.entities(adopted)
        missing = mentions - self._counts(found[self.examples.scope[found[:, 0]] > 0])
        if wanted := {types[i]: math.ceil(missing[i] / self.ranks.size) for i in adopted if missing[i] > 0}:
            seed = [self.settings.seed, self.ranks.rank]
            phrases = made_up_phrases(self.model, self.trunk, self._share, wanted, seed, progress)
            self._take([*self._share, *phrases])
            teacher.fill(self.examples, self.trunk, lambda n_pieces: None)
            self.n_phrases = sum(self.ranks.each(len(phrases)))

    def _estimate(self, teacher: Teacher) -> None:
        types, known = self.model.network.types, self.model.memory.spans.count
        thin = [i for i, name in enumerate(types) if name in self.model.manifest.adopted and known[i] < ENOUGH_SPANS]
        if not thin:
            return
        self.estimated = teacher.entities(thin)
        counts = self._counts(self.estimated) + known.astype(int)
        if rare := [f"{types[i]} ({counts[i]})" for i in thin if counts[i] < ENOUGH_SPANS]:
            warn(
                f"The starting model finds these of its types fewer than {ENOUGH_SPANS} times in this text, so they "
                f"are weakly protected: {', '.join(rare)}. Pass text that mentions them with --unlabelled."
            )

    def replayable(self) -> Memory:
        """The old model's memory, with the estimated entities' words."""
        memory = self.model.memory
        if not self.teacher or not sum(self.ranks.each(len(self.estimated))):
            return memory
        return replace(memory, words=memory.words + self.ranks.totals(self.teacher.statistics(self.estimated)))


def _possible(settings: Settings, model: Model) -> Settings:
    if settings.train_layers in (0, "all") or not model.network.shares_layers:
        return settings
    warn(
        f"The layers of {model.network.model.config.model_type} share their weights, so all of them train. "
        "To leave them as they are, pass --method packs or --train-layers 0."
    )
    return replace(settings, train_layers="all")


def _span_layer(n_layers: int, frozen: int | None) -> int:
    """The top of the first step's trunk, unless that is in the lower half, which says little about meaning."""
    return min(frozen, n_layers - 1) if frozen is not None and 2 * frozen >= n_layers else 2 * n_layers // 3


def _cache_depth(model: Model, method: Method, frozen: int | None, span_layer: int) -> int | None:
    if model.network.architecture:
        return None if frozen is None else min(frozen, span_layer)
    kind = model.network.model.config.model_type
    if method.inspects_layers:
        raise EvertagError(
            f"{method.name} looks inside each layer, which evertag cannot do for {kind}. Choose another."
        )
    if frozen is not None:
        warn(f"evertag cannot split the {kind} architecture, so it trains without the trunk cache, which is slower.")
    return None
