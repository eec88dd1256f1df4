"""From a teacher and raw text to a student, with a report on how well it follows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch

from evertag.distilling.student import Student
from evertag.distilling.teacher_labels import Reading
from evertag.distilling.text_sample import Sample
from evertag.distilling.training import epochs_for, train
from evertag.errors import EvertagError, warn
from evertag.evaluation.scoring import score
from evertag.finetuning.checkpoint import Checkpoint
from evertag.model.manifest import short_digest
from evertag.model.model import Model
from evertag.progress import Advance, Workspace
from evertag.storage.history import history_entry
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document

ENOUGH_MENTIONS = 100
_BETWEEN_REPORTS = 250  # sentences


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`Tagger.distill` describes the fields. `chosen` says that the user named the encoder."""

    encoder: Model
    chosen: bool
    max_sentences: int
    epochs: int | None
    seed: int


def distil(teacher: Model, texts: Iterable[Document], plan: Plan, workspace: Workspace) -> Model:
    if not (types := [name for name in teacher.manifest.types if name in teacher.finder.learned_types]):
        raise EvertagError("Every type of this model is only rules, which need no encoder. Tag with it as it is.")
    sample = Sample.of(texts, most=plan.max_sentences, seed=plan.seed)
    fingerprint = short_digest((sentence.text, sentence.words) for sentence in sample.training)
    key = short_digest([teacher.fingerprint(), teacher.manifest.types, teacher.manifest.decoding, fingerprint])
    epochs = plan.epochs or epochs_for(len(sample.training))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        student = Student.of(plan.encoder, types, sample.training, teacher, chosen=plan.chosen)
        reading = Reading.of(teacher, types, sample.training, workspace, key)
        mentions = dict(zip(types, reading.counts(len(types)).tolist(), strict=True))
        _warn_of_few(mentions, more=len(sample.training) == plan.max_sentences)
        key = short_digest([key, plan.encoder.network.fingerprint(), epochs, plan.seed])
        checkpoint = Checkpoint(workspace.checkpoints, key, writes=True) if workspace.checkpoints else None
        train(student, reading, epochs=epochs, seed=plan.seed, checkpoint=checkpoint, progress=workspace.progress)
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
    return replace(model, manifest=model.manifest.noting(**_compared(teacher, model, sample.held_out, advance)))


def _warn_of_few(mentions: dict[str, int], *, more: bool) -> None:
    remedy = "Give more text that mentions them" + (", or raise --max-sentences." if more else ".")
    if not any(mentions.values()):
        raise EvertagError(f"The model finds none of its types in this text, so a student would learn none. {remedy}")
    if few := [f"{name} ({n})" for name, n in mentions.items() if n < ENOUGH_MENTIONS]:
        warn(
            f"The text has too few mentions of {', '.join(few)}. With under {ENOUGH_MENTIONS}, the student will miss "
            f"many that the teacher finds. {remedy}"
        )


def _compared(teacher: Model, student: Model, held_out: list[Document], advance: Advance) -> dict[str, Any]:
    """They take turns, so that a slow spell of the machine falls on both."""
    tagged: tuple[list[Document], ...] = [], []
    seconds = [0.0, 0.0]
    for start in range(0, len(held_out), _BETWEEN_REPORTS):
        some = held_out[start : start + _BETWEEN_REPORTS]
        for i, model in enumerate((teacher, student)):
            started = time.perf_counter()
            tagged[i].extend(model.predictor().tag(some, Wanted(decoding=model.manifest.decoding)))
            seconds[i] += time.perf_counter() - started
        advance(len(some))
    scores = score([replace(one, types=teacher.manifest.types) for one in tagged[0]], tagged[1]).to_dict()
    del scores["calibration"]
    rates = {name: round(len(held_out) / own, 1) for name, own in zip(("teacher", "student"), seconds, strict=True)}
    return {"held_out": len(held_out), "agreement": scores, "per_second": rates}
