"""Before training: a lesson's text run through the trunk and the old model, with what must be rehearsed."""

import math
from dataclasses import replace

import numpy as np

from evertag.encoder.pytorch.trunk import Trunk
from evertag.errors import EvertagError, warn
from evertag.finetuning.examples import Examples
from evertag.finetuning.phrases import make_up_phrases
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
        span_layer: The layer whose word vectors the span statistics and scorers read.
        drifts: The step trains layers that the span statistics were taken on.
        teacher: The old model's outputs. A first step has none.
        n_phrases: How many made-up phrases joined the text, over all ranks.
        estimated: The old model's entities of adopted types that have too few statistics, like `Examples.spans`.
    """

    def __init__(
        self, model: Model, lesson: Lesson, method: Method, settings: Settings, ranks: Ranks, workspace: Workspace
    ) -> None:
        self.model = model
        self.lesson = lesson
        self.ranks = ranks
        self._unresolved = _allow_for_shared_layers(settings, model)
        self._set_text(lesson.texts[ranks.rank :: ranks.size])

        top = self.settings.top
        n_frozen = None if top is None else model.network.n_layers - top
        self.span_layer = _choose_span_layer(model, n_frozen)
        trains_span_layer = n_frozen is None or n_frozen < self.span_layer
        self.drifts = trains_span_layer and bool(model.memory.spans.count.any())

        budget = settings.cache_mb * 2**20 // 2  # The trunk and the teacher get half each.
        depth = _choose_cache_depth(model, method, n_frozen, self.span_layer)
        self.trunk = Trunk(model.network, depth, budget=budget, folder=workspace.cache, precision=settings.precision)
        n_pieces = sum(len(window.ids) for window in self.examples.windows)
        if depth is not None:
            self.trunk.fill(self.examples.windows, workspace.progress("Running the trunk", n_pieces))

        self.teacher: Teacher | None = None
        self.n_phrases = 0
        self.estimated = np.zeros((0, 3), np.int64)
        if model.network.types:
            vector_layer = self.span_layer if self.drifts else None
            self.teacher = Teacher(model.network, budget=budget, vector_layer=vector_layer)
            self.teacher.fill(self.examples, self.trunk, workspace.progress("Asking the old model", n_pieces))
            self._add_phrases(self.teacher, method.mentions_wanted(), workspace.progress)
            self._estimate_entities(self.teacher)

    @property
    def n_old_tags(self) -> int:
        """The teacher's tags. Before a first step there is only O."""
        return self.teacher.n_tags if self.teacher else 1

    def memory_for_replay(self) -> Memory:
        """The old model's memory, with the estimated entities' words."""
        memory = self.model.memory
        if not self.teacher or not sum(self.ranks.each(len(self.estimated))):
            return memory
        estimated_words = self.ranks.totals(self.teacher.word_statistics(self.estimated))
        return replace(memory, words=memory.words + estimated_words)

    def _set_text(self, documents: list[Document]) -> None:
        """Make examples of this rank's documents, and resolve the settings for that much text."""
        network = self.model.network
        self._documents = documents
        self.examples = Examples.of(documents, self.model.splitter, (*network.types, *self.lesson.new_types))
        n_windows = self.ranks.each(len(self.examples.windows))
        if not min(n_windows):
            raise EvertagError("There is no text to learn from. Give at least one annotated sentence for each process.")
        self.settings = self._unresolved.resolved(
            n_layers=network.n_layers,
            width=network.head.in_features,
            n_windows=sum(n_windows),
            first_step=not network.types,
        )

    def _count_by_type(self, spans: np.ndarray) -> np.ndarray:
        return self.ranks.total(np.bincount(spans[:, 2], minlength=len(self.model.network.types)))

    def _add_phrases(self, teacher: Teacher, n_mentions: int, progress: Progress) -> None:
        """Add made-up phrases until the text mentions each adopted type `n_mentions` times.

        Unlabelled text does not count: it may hold the new types, so it cannot show their scorers what to refuse.
        """
        types = self.model.network.types
        unannotated = set(self.model.manifest.adopted).difference(self.lesson.types)
        adopted = [i for i, name in enumerate(types) if name in unannotated]
        if not adopted or not n_mentions:
            return
        found = teacher.find_entities(adopted)
        in_annotated_text = self.examples.scope[found[:, 0]] > 0
        missing = n_mentions - self._count_by_type(found[in_annotated_text])
        wanted = {types[i]: math.ceil(missing[i] / self.ranks.size) for i in adopted if missing[i] > 0}
        if not wanted:
            return
        seed = [self.settings.seed, self.ranks.rank]
        phrases = make_up_phrases(self.model, self.trunk, self._documents, wanted, seed, progress)
        self._set_text([*self._documents, *phrases])
        teacher.fill(self.examples, self.trunk, lambda n_pieces: None)
        self.n_phrases = sum(self.ranks.each(len(phrases)))

    def _estimate_entities(self, teacher: Teacher) -> None:
        types = self.model.network.types
        adopted = self.model.manifest.adopted
        n_known = self.model.memory.spans.count
        lacking = [i for i, name in enumerate(types) if name in adopted and n_known[i] < ENOUGH_SPANS]
        if not lacking:
            return
        self.estimated = teacher.find_entities(lacking)
        counts = self._count_by_type(self.estimated) + n_known.astype(int)
        rare = [f"{types[i]} ({counts[i]})" for i in lacking if counts[i] < ENOUGH_SPANS]
        if rare:
            warn(
                f"The starting model finds these of its types fewer than {ENOUGH_SPANS} times in this text, so they "
                f"are weakly protected: {', '.join(rare)}. Pass text that mentions them with --unlabelled."
            )


def _allow_for_shared_layers(settings: Settings, model: Model) -> Settings:
    if settings.train_layers in (0, "all") or not model.network.shares_layers:
        return settings
    warn(
        f"The layers of {model.network.model.config.model_type} share their weights, so all of them train. "
        "To leave them as they are, pass --method packs or --train-layers 0."
    )
    return replace(settings, train_layers="all")


def _choose_span_layer(model: Model, n_frozen: int | None) -> int:
    """The top of the first step's trunk, unless that is in the lower half, which says little about meaning."""
    if model.manifest.span_layer is not None:
        return model.manifest.span_layer
    n_layers = model.network.n_layers
    if n_frozen is not None and 2 * n_frozen >= n_layers:
        return min(n_frozen, n_layers - 1)
    return 2 * n_layers // 3


def _choose_cache_depth(model: Model, method: Method, n_frozen: int | None, span_layer: int) -> int | None:
    """How many layers the trunk caches the output of, or `None` where nothing can be cached."""
    if model.network.architecture:
        return None if n_frozen is None else min(n_frozen, span_layer)
    kind = model.network.model.config.model_type
    if method.inspects_layers:
        raise EvertagError(
            f"{method.name} looks inside each layer, which evertag cannot do for {kind}. Choose another."
        )
    if n_frozen is not None:
        warn(f"evertag cannot split the {kind} architecture, so it trains without the trunk cache, which is slower.")
    return None
