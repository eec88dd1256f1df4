"""Set up the loop for a step of fine-tuning: its phases, its optimizer and its learning rates."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from evertag.encoder.pytorch.network import Network
from evertag.finetuning.batch_losses import MethodObjective
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.loop import Loop, Update, other_trainable
from evertag.finetuning.training_data import TrainingData
from evertag.methods.base import Method
from evertag.progress import Progress

_WARM_UP = 0.06  # the share of the updates over which the rate rises, while AdamW's moments settle
_DECAY = 0.4  # the share of the updates over which it falls to 0, so that the last batches count for little
_PAPERS_WEIGHT_DECAY = 5e-4  # in the code of CFNER and of IS3
_ADAMW_WEIGHT_DECAY = 0.01  # PyTorch's default, which IS3's head has too


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """The training of one student under one method.

    Attributes:
        prepared: What the method's `prepare` gave.
        judge: Scores the student on dev, for `keep_best`.
    """

    student: Network
    data: TrainingData
    method: Method
    prepared: Any
    progress: Progress
    checkpoint: Checkpoint | None
    judge: Callable[[], float] | None

    def run(self) -> dict[str, float]:
        """Train the student, and return the last epoch's mean of each term of the loss."""
        assert self.data.settings.epochs
        if self.data.teacher and self.method.head_epochs:
            self._make_loop("Fitting the head", epochs=self.method.head_epochs, head_only=True).run()
        loop = self._make_loop("Training", epochs=self.data.settings.epochs, head_only=False)
        with _sparse_gradient(self.student.model.get_input_embeddings()):
            return replace(loop, checkpoint=self.checkpoint, judge=self.judge).run()

    def _make_loop(self, stage: str, *, epochs: int, head_only: bool) -> Loop:
        return Loop(
            stage=stage,
            objective=MethodObjective(self.student, self.data, self.method, self.prepared, head_only=head_only),
            optimizer=self._make_optimizer(head_only=head_only),
            schedule=self._learning_rate,
            epochs=epochs,
            progress=self.progress,
            ranks=self.data.ranks,
        )

    def _make_optimizer(self, *, head_only: bool) -> Optimizer:
        settings = self.data.settings
        head = list(self.student.head.parameters())
        body = other_trainable(self.student, head)
        groups: list[dict[str, Any]] = []
        body_decay = _ADAMW_WEIGHT_DECAY if settings.optimizer == "adamw" else _PAPERS_WEIGHT_DECAY
        if body and not head_only:
            groups.append({"params": body, "peak": settings.learning_rate, "weight_decay": body_decay})
        groups.append({"params": head, "peak": settings.head_rate})
        if settings.optimizer == "sgd":
            return torch.optim.SGD(groups, momentum=0.9, weight_decay=_PAPERS_WEIGHT_DECAY, fused=True)
        return torch.optim.AdamW(groups, weight_decay=_ADAMW_WEIGHT_DECAY, fused=True)

    def _learning_rate(self, peak: float, update: Update) -> float:
        settings = self.data.settings
        if settings.early_rate and update.epoch < settings.early_epochs:
            return settings.early_rate
        if settings.later_rate_factor and self.data.teacher:
            peak *= settings.later_rate_factor
        if settings.optimizer != "adamw":
            return peak
        rising = (update.number + 1) / (_WARM_UP * update.total)
        falling = (update.total - update.number) / (_DECAY * update.total)
        return peak * min(1, rising, falling)


@contextmanager
def _sparse_gradient(embedding: nn.Module) -> Iterator[None]:
    """Add each batch's few rows into one lasting gradient. On a CPU, a new dense one takes a quarter of an update."""
    if type(embedding) is not nn.Embedding or not embedding.weight.requires_grad or not embedding.weight.is_cpu:
        yield
        return
    embedding.sparse = True
    embedding.weight.grad = torch.zeros_like(embedding.weight)
    try:
        yield
    finally:
        embedding.sparse = False
        embedding.weight.grad = None
