"""Train a student to give the teacher's tags and, through a layer that is then thrown away, its states."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from evertag.distilling.augmentation import Examples
from evertag.distilling.student import Student
from evertag.distilling.teacher_labels import Reading
from evertag.encoder.torch_backend import Trunk
from evertag.encoder.windows import Window
from evertag.errors import EvertagError
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.loop import deferred_interrupt, shuffled_batches
from evertag.progress import Progress

_BATCH = 16
_RATE, _NEW_RATE, _WARM_UP = 3e-4, 1.5e-3, 0.06  # the second rate is for weights that start from nothing
_HINT_WEIGHT = 1.0
_LATER_PIECES = 0.3  # evertag reads only a word's first piece, but `transformers.pipeline` cuts words elsewhere
_EPOCHS, _MOST_EPOCHS, _ENOUGH_EXAMPLES = 3, 20, 15_000


def epochs_for(n_sentences: int) -> int:
    return min(max(_EPOCHS, math.ceil(_ENOUGH_EXAMPLES / n_sentences)), _MOST_EPOCHS)


def train(
    student: Student, reading: Reading, *, epochs: int, seed: int, checkpoint: Checkpoint | None, progress: Progress
) -> None:
    """There is no dropout, so an epoch's seed decides all that is random, and a rerun continues exactly."""
    network, examples = student.network, Examples.of(reading)
    hinter = nn.Linear(network.head.in_features, reading.hints.shape[1]).to(network.device)
    own = (*network.head.parameters(), *hinter.parameters(), *network.model.get_input_embeddings().parameters())
    new = [parameter for parameter in own if parameter.requires_grad]
    body = [p for p in network.parameters() if p.requires_grad and all(p is not other for other in new)]
    groups = [{"params": body, "peak": _RATE}, {"params": new, "peak": _NEW_RATE}]
    optimizer, parameters = torch.optim.AdamW(groups, weight_decay=0.01, fused=True), [*body, *new]
    n_batches = math.ceil(len(examples.weights) / _BATCH)
    total, done = epochs * n_batches, checkpoint.restore(parameters, optimizer)[0] if checkpoint else 0
    advance = progress(f"The student learns{f', resumed at update {done}' if done else ''}", total - done)
    with deferred_interrupt() as interrupted:
        for epoch in range(done // n_batches, epochs):
            rng = np.random.default_rng([seed, epoch])
            drawn = examples.epoch(rng, first=epoch == 0)
            windows = [list(student.splitter.windows([reading.words[row] for row in rows])) for rows in drawn]
            lengths = np.array([sum(len(window.ids) for window in own) for own in windows])
            for batch in shuffled_batches(lengths, n_batches, rng)[done - epoch * n_batches :]:
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * min((done + 1) / _WARM_UP, (total - done) / (1 - _WARM_UP)) / total
                rows = np.concatenate([drawn[i] for i in batch])
                loss = _loss(student, hinter, [w for i in batch for w in windows[i]], examples, rows)
                if not loss.isfinite():
                    raise EvertagError(f"Update {done + 1}: the loss is not finite. Try another --student or --seed.")
                loss.backward()
                nn.utils.clip_grad_norm_(body, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                done += 1
                advance(1)
                if checkpoint and (interrupted or done == total or checkpoint.due()):
                    checkpoint.save(done, {}, parameters, optimizer)
                if interrupted:
                    raise KeyboardInterrupt


def _loss(
    student: Student, hinter: nn.Linear, windows: Sequence[Window], examples: Examples, rows: np.ndarray
) -> Tensor:
    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(student.network.device)

    by_piece = [Window(window.ids, np.arange(window.bounds[0], window.bounds[-1] + 1)) for window in windows]
    output = Trunk(student.network, None, budget=0, precision="auto").run(student.network, by_piece)[1]
    tags, n_pieces = examples.tags[rows], np.concatenate([np.diff(window.bounds) for window in windows])
    firsts = np.cumsum(n_pieces) - n_pieces
    targets = np.repeat(tags + tags % 2, n_pieces)  # a B goes on as its I
    weights = np.full(len(targets), _LATER_PIECES, np.float32)
    targets[firsts], weights[firsts] = tags, 1
    tagging = F.cross_entropy(output.logits, tensor(targets), reduction="none") @ tensor(weights) / len(rows)
    hints = tensor(examples.reading.hints[rows]).float()
    return tagging + _HINT_WEIGHT * F.mse_loss(hinter(output.features[tensor(firsts)].float()), hints)
