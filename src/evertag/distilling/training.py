"""Train a student to give the teacher's tags and, through a layer that is then thrown away, its states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from evertag.distilling.augmentation import Augmenter
from evertag.distilling.student import Student
from evertag.distilling.teacher_labels import TeacherLabels
from evertag.encoder.pytorch.trunk import Trunk
from evertag.encoder.windows import Window
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.loop import Loop, Update, other_trainable, shuffled_batches
from evertag.progress import Progress

_BATCH_SIZE = 16  # sentences, as in fine-tuning
_RATE = 3e-4  # for the pretrained layers
_NEW_RATE = 1.5e-3  # Weights that start from nothing have further to go.
_WARM_UP = 0.06  # the share of the updates over which the rate rises. It then falls to 0.
_MAX_GRADIENT_NORM = 1.0  # It keeps one bad batch from undoing the pretrained layers.
_HINT_WEIGHT = 1.0  # Hints have a mean variance of 1, so their loss is on the scale of the tags'.
_LATER_PIECE_WEIGHT = 0.3  # evertag reads only a word's first piece, but `transformers.pipeline` cuts words elsewhere.
_ENOUGH_EXAMPLES = 15_000  # A short text gets more epochs, until the student has seen this many.
_MIN_EPOCHS = 3  # Mentions are swapped mostly after the first.
_MAX_EPOCHS = 20  # A very short text would only be memorised in more.


def epochs_for(n_sentences: int) -> int:
    return min(max(_MIN_EPOCHS, math.ceil(_ENOUGH_EXAMPLES / n_sentences)), _MAX_EPOCHS)


def train(
    student: Student,
    labels: TeacherLabels,
    *,
    epochs: int,
    seed: int,
    checkpoint: Checkpoint | None,
    progress: Progress,
) -> None:
    objective = _Imitation(student, labels, seed)
    groups = [{"params": objective.pretrained, "peak": _RATE}, {"params": objective.new, "peak": _NEW_RATE}]
    Loop(
        stage="The student learns",
        objective=objective,
        optimizer=torch.optim.AdamW(groups, weight_decay=0.01, fused=True),
        schedule=_learning_rate,
        epochs=epochs,
        progress=progress,
        checkpoint=checkpoint,
        save_last=True,
    ).run()


def _learning_rate(peak: float, update: Update) -> float:
    rising = (update.number + 1) / _WARM_UP
    falling = (update.total - update.number) / (1 - _WARM_UP)
    return peak * min(rising, falling) / update.total


@dataclass(frozen=True)
class _Batch:
    """Some sentences as the student's windows, with the row of the teacher's labels for each word."""

    windows: list[Window]
    rows: np.ndarray


class _Imitation:
    """The student's objective. There is no dropout, so an epoch's seed decides all that is random.

    Attributes:
        new, pretrained: The trained parameters that start from nothing, and the others.
    """

    def __init__(self, student: Student, labels: TeacherLabels, seed: int) -> None:
        network = student.network
        self._network = network
        self._splitter = student.splitter
        self._labels = labels
        self._seed = seed
        self._augmenter = Augmenter.of(labels)
        self._hint_layer = nn.Linear(network.head.in_features, labels.hints.shape[1]).to(network.device)
        new_modules = (network.head, self._hint_layer, network.model.get_input_embeddings())
        self.new = [parameter for module in new_modules for parameter in module.parameters() if parameter.requires_grad]
        self.pretrained = other_trainable(network, self.new)
        self.n_batches = math.ceil(labels.n_sentences / _BATCH_SIZE)

    def batches(self, epoch: int) -> list[_Batch]:
        rng = np.random.default_rng([self._seed, epoch])
        sentences = self._augmenter.draw_epoch(rng, first=epoch == 0)
        windows = [list(self._splitter.windows([self._labels.words[row] for row in rows])) for rows in sentences]
        lengths = np.array([sum(len(window.ids) for window in sentence) for sentence in windows])
        return [
            _Batch(
                windows=[window for i in chosen for window in windows[i]],
                rows=np.concatenate([sentences[i] for i in chosen]),
            )
            for chosen in shuffled_batches(lengths, self.n_batches, rng)
        ]

    def loss(self, batch: _Batch, update: Update) -> dict[str, Tensor]:
        # Every piece is passed off as a word, so that each gets an output.
        by_piece = [Window(window.ids, np.arange(window.bounds[0], window.bounds[-1] + 1)) for window in batch.windows]
        _, output = Trunk(self._network, None, budget=0, precision="auto").run(self._network, by_piece)
        n_pieces = np.concatenate([np.diff(window.bounds) for window in batch.windows])
        first_pieces = np.cumsum(n_pieces) - n_pieces

        tags = self._augmenter.tags[batch.rows]
        later_tags = np.where(tags % 2 == 1, tags + 1, tags)  # A B goes on as its I.
        targets = np.repeat(later_tags, n_pieces)
        targets[first_pieces] = tags
        weights = np.full(len(targets), _LATER_PIECE_WEIGHT, np.float32)
        weights[first_pieces] = 1
        piece_losses = F.cross_entropy(output.logits, self._to_device(targets), reduction="none")
        tag_loss = piece_losses @ self._to_device(weights) / len(tags)

        hints = self._to_device(self._labels.hints[batch.rows]).float()
        guesses = self._hint_layer(output.features[self._to_device(first_pieces)].float())
        return {"tags": tag_loss, "hints": _HINT_WEIGHT * F.mse_loss(guesses, hints)}

    def apply_gradients(self, optimizer: Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.pretrained, _MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()

    def explain_divergence(self, terms: Sequence[str], update: Update) -> str:
        return f"Update {update.number + 1}: the loss is not finite. Try another --student or --seed."

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._network.device)
