"""The one training loop. Every method, in `learn` and in `bench`, runs through it."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evertag.encoder.network import Network, Output
from evertag.encoder.torch_backend import piece_budget
from evertag.encoder.windows import batches_by_length
from evertag.errors import EvertagError
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.material import TrainingData
from evertag.methods.base import Batch, Method
from evertag.progress import Progress

_POOL = 8  # batches whose sentences are sorted by length together
_WARM_UP, _DECAY = 0.06, 0.4  # shares of the updates


def shuffled_batches(lengths: np.ndarray, n_batches: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Every index once, in batches of like length. With fewer indices than batches, some are used again."""
    batches = np.array_split(np.resize(rng.permutation(len(lengths)), max(len(lengths), n_batches)), n_batches)
    for start in range(0, n_batches, _POOL):
        pool = np.concatenate(batches[start : start + _POOL])
        by_length = pool[np.argsort(lengths[pool], kind="stable")]
        batches[start : start + _POOL] = np.array_split(by_length, len(batches[start : start + _POOL]))
    return [batches[i] for i in rng.permutation(n_batches)]


def _seed(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` records a stack trace for each kind of GPU that is absent, which is slow for every update."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.manual_seed(seed)


@contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """Note Ctrl-C in the list instead of raising in the middle of an update. A second one raises at once."""
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield caught
        return

    def note(number: int, frame: Any) -> None:
        caught.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield caught
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _kept_gradient(embedding: nn.Module) -> Iterator[None]:
    """A batch touches few of an embedding's rows. On a CPU, a new dense gradient for each is a quarter of an update."""
    if type(embedding) is not nn.Embedding or not embedding.weight.requires_grad or not embedding.weight.is_cpu:
        yield
        return
    embedding.sparse, embedding.weight.grad = True, torch.zeros_like(embedding.weight)
    try:
        yield
    finally:
        embedding.sparse, embedding.weight.grad = False, None


class Loop:
    """`judge` scores the student on dev, for `keep_best`."""

    checkpoint: Checkpoint | None = None
    judge: Callable[[], float] | None = None

    def __init__(
        self, student: Network, material: TrainingData, method: Method, prepared: Any, progress: Progress
    ) -> None:
        self.student, self.method, self.prepared, self.progress = student, method, prepared, progress
        self.teacher, self.trunk, self.examples = material.teacher, material.trunk, material.examples
        self.settings, self.ranks = material.settings, material.ranks
        assert self.settings.batch_size
        self.n_batches = math.ceil(sum(self.ranks.each(len(self.examples.windows))) / self.settings.batch_size)
        self._lengths = np.array([len(window.ids) for window in self.examples.windows])
        self._n_old = self.teacher.n_tags if self.teacher else 1
        self._embedding = student.model.get_input_embeddings()

    def run(self) -> dict[str, float]:
        """Train the student. Returns the last epoch's mean of each term of the loss."""
        assert self.settings.epochs
        if self.teacher and self.method.head_epochs:
            self._train("Fitting the head", self.method.head_epochs, head_only=True)
        with _kept_gradient(self._embedding):
            return self._train("Training", self.settings.epochs, head_only=False)

    def _train(self, stage: str, epochs: int, *, head_only: bool) -> dict[str, float]:
        head = list(self.student.head.parameters())
        body = [] if head_only else [p for p in self.student.parameters() if p.requires_grad and not _among(p, head)]
        parameters, optimizer = [*body, *head], self._optimizer(body, head)
        checkpoint = None if head_only else self.checkpoint
        total, (done, terms) = (
            epochs * self.n_batches,
            checkpoint.restore(parameters, optimizer) if checkpoint else (0, {}),
        )
        if checkpoint and len(set(self.ranks.each(done))) > 1:
            raise EvertagError(f"{checkpoint.path}: only some processes can read it. Use a shared disk, or delete it.")
        advance = self.progress(f"{stage}, resumed at update {done}" if done else stage, total - done)
        best: tuple[float, list[Tensor]] = (-1.0, [])
        with deferred_interrupt() as interrupted:
            for epoch in range(done // self.n_batches, epochs):
                rng = np.random.default_rng([self.settings.seed, epoch, self.ranks.rank, head_only])
                batches, seeds = shuffled_batches(self._lengths, self.n_batches, rng), rng.integers(2**62, size=total)
                terms = terms if done % self.n_batches else {}
                for index in range(done - epoch * self.n_batches, self.n_batches):
                    _seed(int(seeds[index]), self.student.device)
                    for group in optimizer.param_groups:
                        group["lr"] = self._rate(group["peak"], done, total, epoch)
                    for name, value in self._backward(batches[index].tolist(), epoch, index, head_only).items():
                        terms.setdefault(name, []).append(value)
                    self._update(parameters, optimizer)
                    done += 1
                    advance(1)
                    if checkpoint and (interrupted or checkpoint.due()):
                        checkpoint.save(done, terms, parameters, optimizer)
                    if interrupted:
                        raise KeyboardInterrupt
                self.student.eval()
                if self.judge and not head_only and (f1 := self.judge()) > best[0]:
                    best = f1, [parameter.detach().clone() for parameter in parameters]
        for parameter, kept in zip(parameters, best[1], strict=False):
            parameter.data.copy_(kept)
        return {name: round(float(np.mean(values)), 5) for name, values in terms.items()}

    def _optimizer(self, body: list[nn.Parameter], head: list[nn.Parameter]) -> torch.optim.Optimizer:
        rates = ((body, self.settings.learning_rate), (head, self.settings.head_rate))
        groups = [{"params": parameters, "peak": rate} for parameters, rate in rates if parameters]
        if self.settings.optimizer == "sgd":
            return torch.optim.SGD(groups, momentum=0.9, weight_decay=5e-4, fused=True)
        return torch.optim.AdamW(groups, weight_decay=0.01, fused=True)

    def _rate(self, peak: float, done: int, total: int, epoch: int) -> float:
        if epoch < self.settings.early_epochs and self.settings.early_rate:
            return self.settings.early_rate
        peak *= self.settings.later_rate_factor or 1
        if self.settings.optimizer == "sgd":
            return peak
        return peak * min(1, (done + 1) / (_WARM_UP * total), (total - done) / (_DECAY * total))

    def _backward(self, windows: list[int], epoch: int, index: int, head_only: bool) -> dict[str, float]:
        terms = self.method.loss(self._batch(windows, epoch, index, head_only), self.prepared)
        values = dict(zip(terms, torch.stack([term.detach().float() for term in terms.values()]).tolist(), strict=True))
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            raise EvertagError(
                f"Epoch {epoch + 1}, batch {index + 1}: the loss ({', '.join(broken)}) is not finite, so training "
                "stopped and nothing was saved. Try a lower --learning-rate, or --precision fp32."
            )
        torch.stack([term.float() for term in terms.values()]).sum().backward()
        return values

    def _update(self, parameters: Sequence[nn.Parameter], optimizer: torch.optim.Optimizer) -> None:
        self.ranks.average_gradients(parameters)
        frozen = self._n_old if self.settings.freeze_old_rows and self.teacher else 0
        head = self.student.head
        weight, bias = head.weight.data[:frozen].clone(), head.bias.data[:frozen].clone()
        optimizer.step()
        kept = self._embedding.weight.grad
        optimizer.zero_grad()
        self._embedding.weight.grad = None if kept is None else kept.zero_()
        head.weight.data[:frozen], head.bias.data[:frozen] = weight, bias  # a zero gradient would still let them decay

    def _batch(self, windows: list[int], epoch: int, index: int, head_only: bool) -> Batch:
        device, words = self.student.device, self.examples.words_in(windows)
        chosen, inspect = [self.examples.windows[i] for i in windows], self.method.inspects_layers and not head_only
        if self.teacher:
            teacher_logits, teacher_features = self.teacher.outputs(windows)
        else:
            teacher_logits = teacher_features = torch.zeros(len(words), 1, device=device)
        self._set_training()
        seen: dict[str, Any] = {}
        if head_only:
            output = Output(teacher_features, self.student.classify(teacher_features))
        else:
            packed, output = self.trunk.run(self.student, chosen, inspect=inspect)
        if inspect and self.teacher:
            with torch.no_grad():
                old = self.trunk.run(self.teacher.network, chosen, inspect=True)[1]
            trained = slice(-(self.settings.top or self.student.n_layers), None)
            seen = {
                "layers": output.layers[trained],
                "attentions": output.attentions[trained],
                "teacher_layers": old.layers[trained],
                "teacher_attentions": old.attentions[trained],
                "piece_mask": torch.from_numpy(packed.mask > 0).to(device),
            }
        return Batch(
            tags=torch.from_numpy(self.examples.tags[words]).to(device),
            logits=self.examples.allow_unannotated(output.logits.float(), words, self._n_old),
            features=output.features.float(),
            teacher_logits=teacher_logits,
            teacher_features=teacher_features,
            words=torch.from_numpy(words).to(device),
            sentence=torch.from_numpy(self.examples.sentence_of(words)).to(device),
            epoch=epoch,
            index=index,
            n_batches=self.n_batches,
            head=self.student.head,
            encode=self._encode,
            **seen,
        )

    def _set_training(self) -> None:
        """Dropout runs only where weights train: a frozen layer gives what it would have cached."""
        if not self.student.training:
            self.student.train()
            for module in self.student.modules():
                own = list(module.parameters())
                if own and not any(parameter.requires_grad for parameter in own):
                    module.eval()

    def _encode(self, words: Tensor) -> Tensor:
        wanted = words.cpu().numpy()
        owners = np.searchsorted(self.examples.at, wanted, side="right") - 1
        windows = np.unique(owners)
        logits = torch.empty(len(wanted), self.student.head.out_features, device=self.student.device)
        self.student.eval()
        chosen = [self.examples.windows[i] for i in windows]
        for batch in batches_by_length(chosen, budget=piece_budget(self.student.device)):
            with torch.no_grad():
                output = self.trunk.run(self.student, [chosen[i] for i in batch])[1]
            row = {word: i for i, word in enumerate(self.examples.words_in(windows[batch]).tolist())}
            here = np.flatnonzero(np.isin(owners, windows[batch]))
            logits[here.tolist()] = output.logits[[row[word] for word in wanted[here].tolist()]]
        return logits


def _among(parameter: nn.Parameter, others: Sequence[nn.Parameter]) -> bool:
    return any(parameter is other for other in others)
