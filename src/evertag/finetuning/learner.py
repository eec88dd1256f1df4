"""Fine-tuning as a learner: prepare the data, train a student, and record what later steps need."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch

from evertag.encoder.pytorch.network import Network
from evertag.evaluation.scoring import score
from evertag.files.checksums import short_digest
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.loop import DivergenceError
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.schedule import Trainer
from evertag.finetuning.settings import Settings
from evertag.finetuning.statistics import Recorder
from evertag.finetuning.training_data import TrainingData
from evertag.methods.base import Method, Step
from evertag.methods.cosine import imprint
from evertag.methods.finetune import Finetune
from evertag.model.lesson import Lesson
from evertag.model.memory import Memory
from evertag.model.model import Learned, Model
from evertag.progress import Workspace
from evertag.rescoring.decoding import ON_THE_TRUNK
from evertag.storage.history import lesson_entry
from evertag.tagging.finder import Wanted


@dataclass(frozen=True)
class FineTuning:
    """The learner that trains a copy of the network under a method. The model must have no packs."""

    method: Method
    settings: Settings
    ranks: Ranks = field(default_factory=Ranks)

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def cosine_head(self) -> bool:
        return self.method.cosine_head or self.settings.cosine_head

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        data = TrainingData(model, lesson, self.method, self.settings, self.ranks, workspace)
        entry = lesson_entry(
            lesson, method=self.method.name, method_settings=asdict(self.method), settings=asdict(data.settings)
        )
        entry["made_up_phrases"] = data.n_phrases
        device = model.network.device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(self.settings.seed)
            network = model.network.grown(lesson.new_types, train_layers=data.settings.top, cosine=self.cosine_head)
            network.head_dropout = self.settings.head_dropout
            manifest = replace(model.manifest, types=network.types, span_layer=data.span_layer, files={})
            student = model.with_network(network, manifest=manifest)
            step = _describe_step(data, network)
            if self.settings.imprint_new_rows and data.teacher:
                imprint(step)
            loss = self._train(data, student, step, entry, workspace)
            remembered = self.method.remember(step)
        memory = Recorder(data, network, workspace.progress).record()
        memory = replace(memory, extra={**memory.extra, **remembered})
        decoding = self.method.decoding if self.method.decoding in ON_THE_TRUNK else "boundary"
        manifest = replace(manifest, decoding=decoding).with_step({**entry, "loss": loss})
        return Learned(replace(student, manifest=manifest, memory=memory, earlier=()), data.trunk)

    def _train(
        self, data: TrainingData, student: Model, step: Step, entry: dict[str, Any], workspace: Workspace
    ) -> dict[str, float]:
        network = student.network
        method = self.method if data.teacher else Finetune()
        # A checkpoint does not hold the best epoch so far, so a run that keeps it cannot be resumed.
        keeps_best = self.settings.keep_best and bool(data.lesson.dev)
        trainer = Trainer(
            student=network,
            data=data,
            method=method,
            prepared=method.prepare(step),
            progress=workspace.progress,
            checkpoint=None if keeps_best else self._make_checkpoint(data.model.network, entry, workspace),
            judge=_make_judge(student, data) if keeps_best else None,
        )
        loss = trainer.run()
        network.eval().requires_grad_(False)
        with torch.no_grad():
            method.finish(step)
        if not all(parameter.isfinite().all() for parameter in network.top_parameters(data.settings.top)):
            raise DivergenceError(
                "Training left weights that are not finite, so nothing was saved. Lower --learning-rate."
            )
        return loss

    def _make_checkpoint(self, old: Network, entry: dict[str, Any], workspace: Workspace) -> Checkpoint | None:
        if not workspace.checkpoints:
            return None
        undated = {key: value for key, value in entry.items() if key != "date"}
        key = short_digest([old.fingerprint(), old.types, undated, self.ranks.size])
        return Checkpoint(workspace.checkpoints, key, writes=self.ranks.rank == 0)


def _make_judge(student: Model, data: TrainingData) -> Callable[[], float]:
    """A function that gives the student's present micro-F1 on dev."""
    network = student.network
    dev = data.lesson.dev
    # The student's memory is not recorded yet, and argmax needs only one of the right size.
    blank = Memory.empty(len(network.types), network.head.in_features)
    predictor = replace(student, memory=blank).predictor(data.trunk)

    def judge() -> float:
        network.eval()
        return score(dev, predictor.tag(dev, Wanted(decoding="argmax"))).micro_f1

    return judge


def _describe_step(data: TrainingData, student: Network) -> Step:
    examples = data.examples
    sentence_of_word = examples.sentence_of(np.arange(len(examples.tags)))

    def read_teacher() -> tuple[torch.Tensor, torch.Tensor]:
        assert data.teacher, "a first step has no teacher"
        return data.teacher.outputs(range(len(examples.windows)))

    return Step(
        n_old=data.n_old_tags,
        n_tags=student.head.out_features,
        tags=torch.from_numpy(examples.tags).to(student.device),
        sentence=torch.from_numpy(sentence_of_word).to(student.device),
        teacher=read_teacher,
        memory=data.memory_for_replay(),
        head=student.head,
        pieces=[window.ids for window in examples.windows],
    )
