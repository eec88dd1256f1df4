"""What fine-tuning gives the loop: batches of a step's words, and a method's loss on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from evertag.encoder.pytorch.network import Network, Output
from evertag.encoder.pytorch.trunk import piece_budget
from evertag.encoder.windows import batches_by_length
from evertag.finetuning.loop import Update, shuffled_batches
from evertag.finetuning.training_data import TrainingData
from evertag.methods.base import Batch, Method


@dataclass(frozen=True)
class Draw:
    """The windows of one batch, and the seed of its dropout and of the method's own random draws."""

    windows: list[int]
    seed: int


class MethodObjective:
    """A method's loss on a step's text. With `head_only`, the student's head is applied to the teacher's features."""

    def __init__(self, student: Network, data: TrainingData, method: Method, prepared: Any, *, head_only: bool) -> None:
        self._student = student
        self._data = data
        self._method = method
        self._prepared = prepared
        self._head_only = head_only
        self._lengths = np.array([len(window.ids) for window in data.examples.windows])
        self._embedding = student.model.get_input_embeddings()
        assert data.settings.batch_size
        self.n_batches = math.ceil(sum(data.ranks.each(len(self._lengths))) / data.settings.batch_size)

    def batches(self, epoch: int) -> list[Draw]:
        rng = np.random.default_rng([self._data.settings.seed, epoch, self._data.ranks.rank, self._head_only])
        batches = shuffled_batches(self._lengths, self.n_batches, rng)
        seeds = rng.integers(2**62, size=self.n_batches)
        return [Draw(windows.tolist(), int(seed)) for windows, seed in zip(batches, seeds, strict=True)]

    def loss(self, batch: Draw, update: Update) -> Mapping[str, Tensor]:
        _seed_torch(batch.seed, self._student.device)
        return self._method.loss(self._forward(batch.windows, update), self._prepared)

    def apply_gradients(self, optimizer: Optimizer) -> None:
        # Frozen rows are put back after the update, because a zero gradient would still let them decay.
        n_frozen = self._data.n_old_tags if self._data.settings.freeze_old_rows and self._data.teacher else 0
        head = self._student.head
        frozen_weight = head.weight.data[:n_frozen].clone()
        frozen_bias = head.bias.data[:n_frozen].clone()
        optimizer.step()
        head.weight.data[:n_frozen] = frozen_weight
        head.bias.data[:n_frozen] = frozen_bias

        # The embedding's gradient is large, so it is zeroed in place and not allocated again.
        embedding_gradient = self._embedding.weight.grad
        optimizer.zero_grad()
        if embedding_gradient is not None:
            self._embedding.weight.grad = embedding_gradient.zero_()

    def explain_divergence(self, terms: Sequence[str], update: Update) -> str:
        return (
            f"Epoch {update.epoch + 1}, batch {update.index + 1}: the loss ({', '.join(terms)}) is not finite, so "
            "training stopped and nothing was saved. Try a lower --learning-rate, or --precision fp32."
        )

    def _forward(self, windows: list[int], update: Update) -> Batch:
        """Run the student on these windows, and gather all that a method may read."""
        student = self._student
        examples = self._data.examples
        teacher = self._data.teacher
        words = examples.words_in(windows)
        chosen = [examples.windows[i] for i in windows]
        inspect = self._method.inspects_layers and not self._head_only
        if teacher:
            teacher_logits, teacher_features = teacher.outputs(windows)
        else:
            teacher_logits = teacher_features = torch.zeros(len(words), 1, device=student.device)
        self._enable_dropout()
        if self._head_only:
            output = Output(teacher_features, student.classify(teacher_features))
        else:
            packed, output = self._data.trunk.run(student, chosen, inspect=inspect)
        batch = Batch(
            tags=self._to_device(examples.tags[words]),
            logits=examples.allow_unannotated(output.logits.float(), words, self._data.n_old_tags),
            features=output.features.float(),
            teacher_logits=teacher_logits,
            teacher_features=teacher_features,
            words=self._to_device(words),
            sentence=self._to_device(examples.sentence_of(words)),
            epoch=update.epoch,
            index=update.index,
            n_batches=self.n_batches,
            head=student.head,
            encode=self._encode,
        )
        if not inspect or not teacher:
            return batch
        with torch.no_grad():
            _, teacher_output = self._data.trunk.run(teacher.network, chosen, inspect=True)
        n_trained = self._data.settings.top or student.n_layers
        return replace(
            batch,
            layers=output.layers[-n_trained:],
            attentions=output.attentions[-n_trained:],
            teacher_layers=teacher_output.layers[-n_trained:],
            teacher_attentions=teacher_output.attentions[-n_trained:],
            piece_mask=self._to_device(packed.mask > 0),
        )

    def _enable_dropout(self) -> None:
        """Dropout runs only where weights train, so that a frozen layer gives what it would have cached."""
        if self._student.training:
            return
        self._student.train()
        for module in self._student.modules():
            parameters = list(module.parameters())
            if parameters and not any(parameter.requires_grad for parameter in parameters):
                module.eval()

    def _encode(self, words: Tensor) -> Tensor:
        """The student's logits for any words of the step, with no dropout and no gradient."""
        student = self._student
        examples = self._data.examples
        wanted = words.cpu().numpy()
        window_of_word = np.searchsorted(examples.window_edges, wanted, side="right") - 1
        windows = np.unique(window_of_word)
        chosen = [examples.windows[i] for i in windows]
        logits = torch.empty(len(wanted), student.head.out_features, device=student.device)
        student.eval()
        for batch in batches_by_length(chosen, budget=piece_budget(student.device)):
            with torch.no_grad():
                _, output = self._data.trunk.run(student, [chosen[i] for i in batch])
            row_of_word = {word: row for row, word in enumerate(examples.words_in(windows[batch]).tolist())}
            in_batch = np.flatnonzero(np.isin(window_of_word, windows[batch]))
            rows = [row_of_word[word] for word in wanted[in_batch].tolist()]
            logits[in_batch.tolist()] = output.logits[rows]
        return logits

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._student.device)


def _seed_torch(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` records a stack trace for each kind of GPU that is absent, which is slow for every update."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.manual_seed(seed)
