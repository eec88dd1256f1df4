"""Fine-tune a model that has packs, which read the layers that it trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.states import States
from evertag.encoder.windows import windows_of
from evertag.errors import EvertagError, warn
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.statistics import affine_map
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.packs.background import background
from evertag.packs.pack import Pack
from evertag.packs.scorer import Scorer
from evertag.progress import Workspace
from evertag.text.documents import Document

_ENOUGH_SENTENCES = 500  # to measure how the layers moved


def tune_beneath_packs(learner: FineTuning, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
    """Unless told how many layers to train, it trains only those above the ones that the packs read."""
    if taught := [
        pack.type for pack in model.packs if pack.scorer and not pack.corrects_head and pack.type in lesson.types
    ]:
        raise EvertagError(
            f"{taught[0]} is a pack, which fine-tuning cannot add to. Teach it more without those options, or remove "
            "it with `evertag remove` and teach it anew."
        )
    network, layers = model.network, model.finder.hidden_layers().pack_layers
    free = 0 if network.shares_layers else network.n_layers - max(layers, default=0)
    if layers and learner.settings.train_layers is None:
        learner = replace(learner, settings=replace(learner.settings, train_layers=min(free, 4)))
    bare = replace(model, manifest=replace(model.manifest, types=network.types), packs=())
    joining = [name for name in lesson.types if name not in network.types]
    tuned = learner.learn(bare, replace(lesson, new_types=joining), workspace).model

    packs = [
        replace(pack, encoder=tuned.encoder, corrects_head=pack.type in tuned.network.types) for pack in model.packs
    ]
    if layers:
        moves = learner.settings.top is None or learner.settings.top > free
        packs = _Drift.between(model, tuned, lesson.texts, HiddenLayers(pack_layers=layers)).carry(packs, moves=moves)
        if moves:
            warn(
                f"This trained layers that the packs read ({', '.join(pack.type for pack in packs if pack.scorer)}). "
                f"They were adjusted, and may be less accurate. --train-layers {free} or fewer leaves them exact."
            )
    types = tuple(dict.fromkeys([*model.manifest.types, *tuned.manifest.types]))
    manifest = replace(tuned.manifest, types=types)
    return Learned(replace(tuned, manifest=manifest, packs=tuple(packs), companion=model.companion))


@dataclass(frozen=True)
class _Drift:
    """Affine maps from the new word vectors to the old: for each layer that packs read, and for the head's input."""

    matrix: np.ndarray
    shift: np.ndarray

    @classmethod
    def between(cls, old: Model, new: Model, texts: Sequence[Document], hidden_layers: HiddenLayers) -> "_Drift":
        some = [*texts[:: len(texts) // _ENOUGH_SENTENCES + 1], *map(Document, background())]
        sentences = [old.splitter.annotated(text) for text in some]
        width, seen = old.network.head.in_features, []
        for model in (old, new):
            states = States(model.network, hidden_layers, budget=0)
            states.fill(sentences)
            features, means = states.read(windows_of(sentences), hidden_layers)
            seen.append([*np.split(means, len(hidden_layers.depths), axis=1), features])
        maps = []
        for before, after in zip(*seen, strict=True):
            both = np.concatenate([after, before, np.ones((len(before), 1))], axis=1)
            maps.append(affine_map(both.T @ both, np.arange(width), width + np.arange(width)))
        return cls(*(np.stack(part).astype(np.float32) for part in zip(*maps, strict=True)))

    def carry(self, packs: Sequence[Pack], *, moves: bool) -> list[Pack]:
        return [replace(pack, scorer=self._carried(pack.scorer, moves)) if pack.scorer else pack for pack in packs]

    def _carried(self, scorer: Scorer, moves: bool) -> Scorer:
        scorer = scorer.through(self.matrix[:-1], self.shift[:-1]) if moves else scorer
        if scorer.head_rows is None:
            return scorer
        weight, bias = scorer.head_rows[:, :-1], scorer.head_rows[:, -1]
        return replace(scorer, head_rows=np.column_stack([weight @ self.matrix[-1].T, bias + weight @ self.shift[-1]]))
