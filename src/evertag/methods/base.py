"""The interface between a method and the trainer.

"Marked" words carry an annotation of this step; the papers call them new tokens. All others are "unmarked", the
papers' O tokens. Tags are numbered with O at 0, the teacher's tags first, and the new types' last.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from evertag.model.memory import Memory


@dataclass(frozen=True, kw_only=True)
class Step:
    """This step's data as a whole. Its words are numbered from 0, in the order of the sentences.

    Attributes:
        n_old: The teacher's tags, O included.
        n_tags: The student's tags.
        tags: `(n_words,)` the given tags, 0 on unmarked words.
        sentence: `(n_words,)` each word's sentence.
        teacher: Gives the teacher's `(n_words, n_old)` logits and `(n_words, width)` features, loading them whole.
        memory: Statistics of the old types, and whatever earlier steps remembered.
        head: The student's head.
        pieces: Each window's piece ids. A sentence is one window unless it is very long.
    """

    n_old: int
    n_tags: int
    tags: Tensor
    sentence: Tensor
    teacher: Callable[[], tuple[Tensor, Tensor]]
    memory: Memory
    head: nn.Linear
    pieces: Sequence[np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The words of a few sentences, with no padding. Tensors have one row a word unless said otherwise.

    On unmarked words the trainer has already applied what the sentence's file is annotated for. The student's O
    there includes any new type that the file says nothing about, and the teacher's belief in a type that the file
    does cover has been moved to O.

    Attributes:
        words, sentence: Each word's number and sentence, as in `Step`.
        index, n_batches: This batch's place in its epoch, from 0, and the number of batches in an epoch.
        head: The student's head, to apply to replayed features.
        encode: Gives the student's logits for any words of the step, with no dropout and no gradient.
        layers, attentions, piece_mask: For a method that sets `inspects_layers`: each trained layer's output, its
            `(n_windows, n_heads, length, length)` attention, and the `(n_windows, length)` mask of real pieces.
    """

    tags: Tensor
    logits: Tensor
    features: Tensor
    teacher_logits: Tensor
    teacher_features: Tensor
    words: Tensor
    sentence: Tensor
    epoch: int
    index: int
    n_batches: int
    head: nn.Linear
    encode: Callable[[Tensor], Tensor]
    layers: Sequence[Tensor] = field(default=())
    teacher_layers: Sequence[Tensor] = field(default=())
    attentions: Sequence[Tensor] = field(default=())
    teacher_attentions: Sequence[Tensor] = field(default=())
    piece_mask: Tensor | None = None

    @property
    def marked(self) -> Tensor:
        return self.tags > 0

    @property
    def unmarked(self) -> Tensor:
        return self.tags == 0

    @property
    def n_old(self) -> int:
        return self.teacher_logits.shape[1]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to learn new types. Subclass it as a frozen dataclass whose fields are the method's settings.

    A model with no types yet has nothing to keep, so its first step is plain cross-entropy under every method.
    Random draws from PyTorch's global generator are seeded by the trainer.

    Attributes:
        decoding: What the method's own paper decodes with, and so what `bench` scores it by.
        inspects_layers: The batch carries every trained layer's output and attention, the teacher's too.
        cosine_head: Such a head cannot be saved as a plain checkpoint, so the method runs in `bench` only.
        head_epochs: Epochs of the same loss on the head alone, over the teacher's features, before the top trains.
    """

    name: ClassVar[str]
    citation: ClassVar[str] = ""
    decoding: ClassVar[str] = "argmax"
    inspects_layers: ClassVar[bool] = False
    cosine_head: ClassVar[bool] = False
    bench_only: ClassVar[bool] = False

    head_epochs: int = 0

    def mentions_wanted(self) -> int:
        """Made-up phrases join the step's text until it mentions each of an adopted checkpoint's types this often."""
        return 0

    def prepare(self, step: Step) -> Any:
        """Called once before training. The result is passed to `loss`. It may set the new rows of `step.head`."""
        return None

    def loss(self, batch: Batch, prepared: Any) -> Mapping[str, Tensor]:
        """Named, weighted terms, which the trainer sums."""
        raise NotImplementedError

    def finish(self, step: Step) -> None:
        """Called once after training, without gradients. It may adjust `step.head`."""

    def remember(self, step: Step) -> Mapping[str, np.ndarray]:
        """Arrays to save with the model. Later steps find them in `step.memory.extra`."""
        return {}
