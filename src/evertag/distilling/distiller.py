"""From a teacher and raw text to a student, with a report on how well it follows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch

from evertag.distilling.student import Student
from evertag.distilling.teacher_labels import TeacherLabels
from evertag.distilling.text_sample import TextSample
from evertag.distilling.training import epochs_for, train
from evertag.errors import EvertagError, warn
from evertag.evaluation.scoring import score
from evertag.files.checksums import short_digest
from evertag.finetuning.checkpoint import Checkpoint
from evertag.model.model import Model
from evertag.progress import Advance, Workspace
from evertag.storage.history import history_entry
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document

ENOUGH_MENTIONS = 100  # With fewer of a type, a student misses many that the teacher finds.
_SENTENCES_A_TURN = 250  # The two models are timed on this many in turn.


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The options that `Tagger.distill` describes. `chosen` says that the user named the encoder."""

    encoder: Model
    chosen: bool
    max_sentences: int
    epochs: int | None
    seed: int


def distil(teacher: Model, texts: Iterable[Document], plan: Plan, workspace: Workspace) -> Model:
    types = [name for name in teacher.manifest.types if name in teacher.finder.learned_types]
    if not types:
        raise EvertagError("Every type of this model is only rules, which need no encoder. Tag with it as it is.")
    sample = TextSample.of(texts, most=plan.max_sentences, seed=plan.seed)
    fingerprint = short_digest((sentence.text, sentence.words) for sentence in sample.training)
    key = short_digest([teacher.fingerprint(), teacher.manifest.types, teacher.manifest.decoding, fingerprint])
    epochs = plan.epochs or epochs_for(len(sample.training))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        student = Student.of(plan.encoder, types, sample.training, teacher, chosen=plan.chosen)
        labels = TeacherLabels.of(teacher, types, sample.training, workspace, key)
        mentions = dict(zip(types, labels.counts(len(types)).tolist(), strict=True))
        _warn_of_few(mentions, more=len(sample.training) == plan.max_sentences)
        key = short_digest([key, plan.encoder.network.fingerprint(), epochs, plan.seed])
        checkpoint = Checkpoint(workspace.checkpoints, key, writes=True) if workspace.checkpoints else None
        train(student, labels, epochs=epochs, seed=plan.seed, checkpoint=checkpoint, progress=workspace.progress)
    step = history_entry(
        "distill",
        teacher=teacher.manifest.base,
        student=plan.encoder.manifest.source or plan.encoder.manifest.base,
        sentences=len(sample.training),
        given=sample.n_given,
        fingerprint=fingerprint,
        mentions=mentions,
        settings={"epochs": epochs, "max_sentences": plan.max_sentences, "seed": plan.seed},
    )
    model = student.as_model(teacher, step)
    advance = workspace.progress("Comparing them on held-out text", len(sample.held_out))
    return replace(model, manifest=model.manifest.noting(**_compare(teacher, model, sample.held_out, advance)))


def _warn_of_few(mentions: dict[str, int], *, more: bool) -> None:
    remedy = "Give more text that mentions them" + (", or raise --max-sentences." if more else ".")
    if not any(mentions.values()):
        raise EvertagError(f"The model finds none of its types in this text, so a student would learn none. {remedy}")
    few = [f"{name} ({n})" for name, n in mentions.items() if n < ENOUGH_MENTIONS]
    if few:
        warn(
            f"The text has too few mentions of {', '.join(few)}. With under {ENOUGH_MENTIONS}, the student will miss "
            f"many that the teacher finds. {remedy}"
        )


def _compare(teacher: Model, student: Model, held_out: list[Document], advance: Advance) -> dict[str, Any]:
    """Their agreement and their speeds. They take turns, so that a slow spell of the machine falls on both."""
    models = {"teacher": teacher, "student": student}
    tagged: dict[str, list[Document]] = {name: [] for name in models}
    seconds = dict.fromkeys(models, 0.0)
    for start in range(0, len(held_out), _SENTENCES_A_TURN):
        some = held_out[start : start + _SENTENCES_A_TURN]
        for name, model in models.items():
            started = time.perf_counter()
            tagged[name].extend(model.predictor().tag(some, Wanted(decoding=model.manifest.decoding)))
            seconds[name] += time.perf_counter() - started
        advance(len(some))
    gold = [replace(document, types=teacher.manifest.types) for document in tagged["teacher"]]
    scores = score(gold, tagged["student"]).to_dict()
    del scores["calibration"]
    rates = {name: round(len(held_out) / seconds[name], 1) for name in models}
    return {"held_out": len(held_out), "agreement": scores, "per_second": rates}
