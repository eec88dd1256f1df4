"""Fine-tuning as a learner: gather the material, train a student, and record what later steps need."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch

from evertag.encoder.network import Network
from evertag.errors import EvertagError
from evertag.evaluation.scoring import score
from evertag.finetuning.checkpoint import Checkpoint
from evertag.finetuning.loop import Loop
from evertag.finetuning.material import TrainingData
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.settings import Settings
from evertag.finetuning.statistics import Recorder
from evertag.methods.base import Method, Step
from evertag.methods.cosine import imprint
from evertag.methods.finetune import Finetune
from evertag.model.lesson import Lesson
from evertag.model.manifest import short_digest
from evertag.model.memory import Memory
from evertag.model.model import Learned, Model
from evertag.progress import Workspace
from evertag.rescoring.decoding import ON_THE_TRUNK
from evertag.storage.history import lesson_entry
from evertag.tagging.finder import Wanted


@dataclass(frozen=True)
class FineTuning:
    """For a model that has no packs."""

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
        material = TrainingData(model, lesson, self.method, self.settings, self.ranks, workspace)
        how = {"method_settings": asdict(self.method), "settings": asdict(material.settings)}
        entry = lesson_entry(lesson, method=self.method.name, **how) | {"made_up_phrases": material.n_phrases}
        device = model.network.device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(self.settings.seed)
            student = model.network.grown(lesson.new_types, train_layers=material.settings.top, cosine=self.cosine_head)
            student.head_dropout = self.settings.head_dropout
            manifest = replace(model.manifest, types=student.types, span_layer=material.span_layer, files={})
            step = _step(material, student)
            if self.settings.imprint_new_rows and material.teacher:
                imprint(step)
            loss = self._train(material, replace(model, network=student, manifest=manifest), step, entry, workspace)
            extra = self.method.remember(step)
        memory = Recorder(material, student, workspace.progress).memory()
        decoding = self.method.decoding if self.method.decoding in ON_THE_TRUNK else "boundary"
        manifest = replace(manifest, decoding=decoding).with_step({**entry, "loss": loss})
        memory = replace(memory, extra={**memory.extra, **extra})
        return Learned(replace(model, network=student, manifest=manifest, memory=memory, earlier=()), material.trunk)

    def _train(
        self, material: TrainingData, student: Model, step: Step, entry: dict[str, Any], workspace: Workspace
    ) -> dict[str, float]:
        network, dev = student.network, material.lesson.dev
        objective = self.method if material.teacher else Finetune()
        loop = Loop(network, material, objective, objective.prepare(step), workspace.progress)
        if self.settings.keep_best and dev:
            # The student's memory is not recorded yet, and argmax needs only one of the right size.
            blank = Memory.empty(len(network.types), network.head.in_features)
            predictor = replace(student, memory=blank).predictor(material.trunk)
            loop.judge = lambda: score(dev, predictor.tag(dev, Wanted(decoding="argmax"))).micro_f1
        elif workspace.checkpoints:
            old, deciding = material.model.network, {key: value for key, value in entry.items() if key != "date"}
            key = short_digest([old.fingerprint(), old.types, deciding, self.ranks.size])
            loop.checkpoint = Checkpoint(workspace.checkpoints, key, writes=self.ranks.rank == 0)
        loss = loop.run()
        network.eval().requires_grad_(False)
        with torch.no_grad():
            objective.finish(step)
        if not all(parameter.isfinite().all() for parameter in network.top_parameters(material.settings.top)):
            raise EvertagError(
                "Training left weights that are not finite, so nothing was saved. Lower --learning-rate."
            )
        return loss


def _step(material: TrainingData, student: Network) -> Step:
    examples, teacher = material.examples, material.teacher

    def outputs() -> tuple[torch.Tensor, torch.Tensor]:
        assert teacher, "a first step has no teacher"
        return teacher.outputs(range(len(examples.windows)))

    return Step(
        n_old=teacher.n_tags if teacher else 1,
        n_tags=student.head.out_features,
        tags=torch.from_numpy(examples.tags).to(student.device),
        sentence=torch.from_numpy(examples.sentence_of(np.arange(len(examples.tags)))).to(student.device),
        teacher=outputs,
        memory=material.replayable(),
        head=student.head,
        pieces=[window.ids for window in examples.windows],
    )
