"""Learn-and-Review: ExtendNER, then a second pass with generated sentences of the old steps. A reconstruction."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from evertag.methods.base import Batch, Method, Step
from evertag.methods.rivals.extendner import ExtendNer
from evertag.methods.rivals.generator import Generator, count_generators


def joined(teacher_logits: Tensor, interim_logits: Tensor) -> Tensor:
    """Log-probabilities: the interim student's for new tags, and what it leaves shared out as the teacher would."""
    n_old = teacher_logits.shape[1]
    interim = interim_logits.log_softmax(-1)
    left = interim[:, :n_old].logsumexp(-1, keepdim=True)
    return torch.cat([teacher_logits.log_softmax(-1) + left, interim[:, n_old:]], 1)


@dataclass(frozen=True, kw_only=True)
class LearnAndReview(ExtendNer):
    """Train an interim student by ExtendNER, then review it on the step's text and on generated old text.

    This class is the first phase, and leaves a generator of the step's text in the model's memory.
    `evertag.finetuning.review.Reviewing` runs both. A generator can memorise text, so the method is for `bench` only.

    This is a reconstruction from the paper's abstract; no official code is known. The review continues from the
    interim student, and marked words keep their tags. Its target joins the two models' probabilities, not their
    logits, whose offsets are unrelated.

    Attributes:
        sample_ratio: Generated sentences for each of the step's own, shared evenly among the earlier steps.
        generator_width, generator_pieces: The size of each step's LSTM, and of its vocabulary.
        generator_epochs: A step with very little text gets more.
    """

    name = "learn-and-review"
    citation = "Xia et al., 2022"
    bench_only = True

    sample_ratio: float = 0.5
    generator_width: int = 64
    generator_pieces: int = 6000
    generator_epochs: int = 5

    def remember(self, step: Step) -> dict[str, np.ndarray]:
        with torch.enable_grad():
            generator = Generator.fit(
                step.pieces,
                width=self.generator_width,
                n_pieces=self.generator_pieces,
                epochs=self.generator_epochs,
                device=step.tags.device,
            )
        return generator.to_arrays(count_generators(step.memory.extra))


class Review(Method):
    """The second phase. The trainer's teacher is the interim student; `old_logits` are the previous model's.

    It is no dataclass of its own because `old_logits`, one row a word, are no setting to record in the history.
    """

    name = "review"

    def __init__(self, first_phase: ExtendNer, old_logits: Tensor) -> None:
        super().__init__()
        self._first_phase = first_phase
        self._old_logits = old_logits

    def prepare(self, step: Step) -> Tensor:
        return self._old_logits.to(step.tags.device)

    def loss(self, batch: Batch, prepared: Tensor) -> dict[str, Tensor]:
        targets = joined(prepared[batch.words], batch.teacher_logits)
        return self._first_phase.loss(replace(batch, teacher_logits=targets), None)
