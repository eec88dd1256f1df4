"""How far a step moves the features that the head reads, on sentences that it did not train on."""

import random
from collections.abc import Sequence

import numpy as np
import torch

from evertag.bench.measures import Record
from evertag.bench.protocol import Task
from evertag.encoder.pytorch.network import Network, to_numpy
from evertag.encoder.pytorch.trunk import Trunk, piece_budget
from evertag.encoder.windows import Window, batches_by_length
from evertag.finetuning.examples import Examples
from evertag.model.model import Model

WORDS = {"old": "Words of old types", "other": "Other words"}
_N_SENTENCES = 100  # each is encoded twice


def measure_drift(task: Task, step: int, before: Model, after: Model, trunk: Trunk) -> Record | None:
    """The mean distance between a word's two features, as a percentage of the first one's length, for `WORDS`.

    The sentences are a sample of the scored ones that have an entity of an old type, the same for every method.
    """
    documents = [document for document in task.gold(step - 1).values() if document.entities]
    chosen = random.Random(task.protocol.data_seed).sample(documents, min(len(documents), _N_SENTENCES))
    if not chosen:
        return None
    examples = Examples.of(chosen, before.splitter, task.seen(step - 1))
    trunk.fill(examples.windows)
    moved = np.empty(len(examples.tags))
    for batch in batches_by_length(examples.windows, budget=piece_budget(after.network.device)):
        windows = [examples.windows[i] for i in batch]
        old, new = (_features(model.network, windows, trunk) for model in (before, after))
        moved[examples.words_in(batch)] = 100 * np.linalg.norm(new - old, axis=1) / np.linalg.norm(old, axis=1)
    parts = zip(WORDS, (moved[examples.tags > 0], moved[examples.tags == 0]), strict=True)
    return {words: round(float(part.mean()), 2) if len(part) else None for words, part in parts}


def _features(network: Network, windows: Sequence[Window], trunk: Trunk) -> np.ndarray:
    with torch.no_grad():
        return to_numpy(trunk.run(network, windows)[1].features)
