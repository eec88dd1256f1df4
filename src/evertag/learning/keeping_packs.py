"""Fine-tune a model that has packs, which read the layers that it trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.states import States
from evertag.encoder.windows import Sentence, windows_of
from evertag.errors import EvertagError, warn
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.statistics import affine_map
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.background import background
from evertag.packs.pack import Pack
from evertag.progress import Workspace
from evertag.text.documents import Document

_ENOUGH_SENTENCES = 500  # to measure how the layers moved
_MOST_LAYERS = 4  # that train by default, as without packs


def tune_beneath_packs(learner: FineTuning, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
    """Unless told how many layers to train, it trains only those above the ones that the packs read."""
    _refuse_pack_types(model, lesson)
    network = model.network
    pack_layers = model.finder.hidden_layers().pack_layers
    n_unread = 0 if network.shares_layers else network.n_layers - max(pack_layers, default=0)
    if pack_layers and learner.settings.train_layers is None:
        learner = replace(learner, settings=replace(learner.settings, train_layers=min(n_unread, _MOST_LAYERS)))

    without_packs = replace(model, manifest=replace(model.manifest, types=network.types), packs=())
    new_to_head = [name for name in lesson.types if name not in network.types]
    tuned = learner.learn(without_packs, replace(lesson, new_types=new_to_head), workspace).model

    head_types = tuned.network.types
    packs = [replace(pack, encoder=tuned.encoder, corrects_head=pack.type in head_types) for pack in model.packs]
    if pack_layers:
        drift = _Drift.measure(model, tuned, lesson.texts, HiddenLayers(pack_layers=pack_layers))
        packs = [drift.adjust_head_rows(pack) for pack in packs]
        if learner.settings.top is None or learner.settings.top > n_unread:
            packs = [drift.adjust_scorer(pack) for pack in packs]
            warn(
                f"This trained layers that the packs read ({', '.join(pack.type for pack in packs if pack.scorer)}). "
                f"They were adjusted, and may be less accurate. --train-layers {n_unread} or fewer leaves them exact."
            )
    types = tuple(dict.fromkeys([*model.manifest.types, *tuned.manifest.types]))
    manifest = replace(tuned.manifest, types=types)
    return Learned(replace(tuned, manifest=manifest, packs=tuple(packs), companion=model.companion))


def _refuse_pack_types(model: Model, lesson: Lesson) -> None:
    for pack in model.packs:
        if pack.scorer and not pack.corrects_head and pack.type in lesson.types:
            raise EvertagError(
                f"{pack.type} is a pack, which fine-tuning cannot add to. Teach it more without those options, or "
                "remove it with `evertag remove` and teach it anew."
            )


@dataclass(frozen=True)
class _Drift:
    """Affine maps from the new word vectors to the old: of each layer that packs read, then of the head's input."""

    matrix: np.ndarray
    shift: np.ndarray

    @classmethod
    def measure(cls, old: Model, new: Model, texts: Sequence[Document], layers: HiddenLayers) -> "_Drift":
        some = [*texts[:: len(texts) // _ENOUGH_SENTENCES + 1], *map(Document, background())]
        sentences = [old.splitter.annotated(text) for text in some]
        columns = np.arange(old.network.head.in_features)
        matrices = []
        shifts = []
        for before, after in zip(_encode(old, sentences, layers), _encode(new, sentences, layers), strict=True):
            both = np.concatenate([after, before, np.ones((len(before), 1))], axis=1)
            matrix, shift = affine_map(both.T @ both, columns, len(columns) + columns)
            matrices.append(matrix)
            shifts.append(shift)
        return cls(np.array(matrices, np.float32), np.array(shifts, np.float32))

    def adjust_scorer(self, pack: Pack) -> Pack:
        if pack.scorer is None:
            return pack
        return replace(pack, scorer=pack.scorer.through(self.matrix[:-1], self.shift[:-1]))

    def adjust_head_rows(self, pack: Pack) -> Pack:
        if pack.scorer is None or pack.scorer.head_rows is None:
            return pack
        weight = pack.scorer.head_rows[:, :-1]
        bias = pack.scorer.head_rows[:, -1]
        rows = np.column_stack([weight @ self.matrix[-1].T, bias + weight @ self.shift[-1]])
        return replace(pack, scorer=replace(pack.scorer, head_rows=rows))


def _encode(model: Model, sentences: Sequence[Sentence], layers: HiddenLayers) -> list[np.ndarray]:
    """The words' vectors at each of those layers, and then the head's input."""
    states = States(model.checkpoint, layers, budget=0)
    states.fill(sentences)
    features, means = states.read(windows_of(sentences), layers)
    return [*np.split(means, len(layers.depths), axis=1), features]
