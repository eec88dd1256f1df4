"""One step of learning: from a model and annotations to the next model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evertag.data.documents import Document, annotated_types
from evertag.errors import EvertagError, warn
from evertag.methods.base import Method, Step
from evertag.methods.finetune import Finetune
from evertag.model.cache import Trunk
from evertag.model.decoding import ON_THE_TRUNK
from evertag.model.manifest import short_digest
from evertag.model.model import Model
from evertag.model.network import Network
from evertag.model.spans import prototype_strength
from evertag.scoring import score
from evertag.training import statistics
from evertag.training.checkpoint import Checkpoint
from evertag.training.examples import Examples
from evertag.training.loop import Loop
from evertag.training.phrases import made_up_phrases
from evertag.training.progress import Progress, silent
from evertag.training.ranks import Ranks
from evertag.training.scorers import fit_scorers
from evertag.training.settings import Settings
from evertag.training.teacher import Teacher

ENOUGH_SPANS = 10
"""An adopted type's statistics are estimated again at each step until they rest on this many entities."""


def with_types(documents: Sequence[Document]) -> list[Document]:
    """The documents, each saying what it is annotated for. Its own entities' types always count."""
    found = annotated_types([document for document in documents if document.types is None])
    typed = []
    for document in documents:
        types = found if document.types is None else tuple(document.types)
        types += tuple(sorted({entity.type for entity in document.entities}.difference(types)))
        typed.append(document if types == document.types else replace(document, types=types))
    return typed


def learn_step(
    model: Model,
    documents: Sequence[Document],
    method: Method,
    settings: Settings,
    *,
    unlabelled: Sequence[Document] = (),
    dev: Sequence[Document] = (),
    new_types: Sequence[str] | None = None,
    cache_folder: Path | None = None,
    checkpoint_folder: Path | None = None,
    progress: Progress = silent,
    ranks: Ranks = Ranks(),  # noqa: B008
) -> tuple[Model, Trunk]:
    """The next model, and a trunk that serves both it and `model`.

    Args:
        dev: Used only by `settings.keep_best`.
        new_types: Their order in the head; by default alphabetical.
        cache_folder: Keep the trunk's cache there, for later steps and other processes.
    """
    old, documents = model.manifest, with_types(documents)
    annotated = annotated_types(documents)
    if new_types is None:
        new_types = [name for name in annotated if name not in old.types]
    rehearsal = [replace(document, entities=(), types=(), unknown=()) for document in unlabelled]
    share = [*documents, *rehearsal][ranks.rank :: ranks.size]
    examples = Examples.of(share, model.splitter, (*old.types, *new_types))
    n_windows = ranks.each(len(examples.windows))
    if not min(n_windows):
        raise EvertagError("There is no text to learn from. Give at least one annotated sentence for each process.")
    n_layers, width = model.network.n_layers, model.network.head.in_features
    resolve = partial(settings.resolved, n_layers=n_layers, width=width, first_step=not old.types)
    settings = resolve(n_windows=sum(n_windows))
    frozen = None if settings.top is None else n_layers - settings.top
    span_layer = old.span_layer if old.span_layer is not None else _span_layer(n_layers, frozen)

    budget = settings.cache_mb * 2**19  # half for the trunk, half for the teacher
    depth = _cache_depth(model, method, frozen, span_layer)
    trunk = Trunk(model.network, depth, budget=budget, folder=cache_folder, precision=settings.precision)
    n_pieces = sum(len(window.ids) for window in examples.windows)
    if trunk.depth is not None:
        trunk.fill(examples.windows, progress("Running the trunk", n_pieces))
    drifts = (frozen is None or frozen < span_layer) and bool(model.memory.spans.count.any())
    teacher, memory, estimated, n_phrases = None, model.memory, np.zeros_like(examples.tags), 0
    if old.types:
        teacher = Teacher(model.network, budget=budget, tap=span_layer if drifts else None)
        teacher.fill(examples, trunk, progress("Asking the old model", n_pieces))
        if wanted := _missing_mentions(model, method, examples, teacher, annotated, ranks):
            phrases = made_up_phrases(model, trunk, share, wanted, [settings.seed, ranks.rank], progress)
            examples = Examples.of([*share, *phrases], model.splitter, (*old.types, *new_types))
            teacher.fill(examples, trunk, lambda n_pieces: None)
            settings = resolve(n_windows=sum(ranks.each(len(examples.windows))))
            n_phrases, estimated = sum(ranks.each(len(phrases))), np.zeros_like(examples.tags)
        if thin := [
            i for i, name in enumerate(old.types) if name in old.adopted and memory.spans.count[i] < ENOUGH_SPANS
        ]:
            estimated = statistics.predicted_tags(examples, teacher, thin)
            memory = replace(
                memory, words=memory.words + statistics.teacher_statistics(examples, teacher, estimated, ranks)
            )
            _warn_of_rare(model, ranks.total(np.bincount(estimated, minlength=teacher.n_tags))[1::2], thin)

    step_record = _describe(documents, rehearsal, new_types, method, settings) | {"made_up_phrases": n_phrases}
    device = model.network.device
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        student = model.network.grown(new_types, train_layers=settings.top, cosine=method.cosine_head)
        manifest = replace(old, types=student.types, span_layer=span_layer)
        step = _step(examples, teacher, student, replace(model, memory=memory))
        objective = method if teacher else Finetune()
        loop = Loop(student, teacher, trunk, examples, objective, objective.prepare(step), settings, ranks, progress)
        if settings.keep_best and dev:
            predictor = replace(model, network=student, manifest=manifest).predictor(trunk)
            loop.judge = lambda: score(dev, predictor.tag(dev, "argmax")).micro_f1
        elif checkpoint_folder:
            deciding = {key: value for key, value in step_record.items() if key != "date"}
            key = short_digest([model.network.fingerprint(), old.types, deciding, ranks.size])
            loop.checkpoint = Checkpoint(checkpoint_folder, key, writes=ranks.rank == 0)
        step_record["loss"] = loop.run()
        student.eval().requires_grad_(False)
        with torch.no_grad():
            objective.finish(step)
        extra = method.remember(step)
    if not all(parameter.isfinite().all() for parameter in student.top_parameters(settings.top)):
        raise EvertagError("Training left weights that are not finite, so nothing was saved. Lower --learning-rate.")

    # Estimated statistics are taken again from the student, which is the model that will be replayed into.
    memory, tags = model.memory, examples.tags + estimated
    if drifts and teacher:
        memory = statistics.follow_drift(memory, student, trunk, teacher, examples, span_layer, ranks)
    advance = progress("Recording statistics", len(statistics.tagged_sentences(examples, tags)))
    memory = statistics.record(memory, student, trunk, examples, tags, layer=span_layer, ranks=ranks, advance=advance)
    n_steps = 1 + sum(bool(earlier.get("types")) for earlier in old.steps)
    adopted = np.array([name in old.adopted for name in student.types])
    discriminant = memory.spans.discriminant(prototype_strength(n_steps), adopted)
    taught = [i for i, name in enumerate(student.types) if name in annotated and name not in old.adopted]
    vectors_of = partial(statistics.trunk_vectors, student, trunk, examples, span_layer)
    advance = progress("Fitting the span scorers", len(taught))
    scorers = fit_scorers(
        memory.scorers, examples, taught, vectors_of, seed=settings.seed, ranks=ranks, advance=advance
    )
    memory = replace(memory, discriminant=discriminant, scorers=scorers, extra={**memory.extra, **extra})
    decoding = method.decoding if method.decoding in ON_THE_TRUNK else "boundary"
    manifest = replace(manifest, decoding=decoding, steps=(*old.steps, step_record), files={})
    return replace(model, network=student, manifest=manifest, memory=memory), trunk


def _span_layer(n_layers: int, frozen: int | None) -> int:
    """The top of the first step's trunk, unless that is in the lower half, which says little about meaning."""
    return min(frozen, n_layers - 1) if frozen is not None and 2 * frozen >= n_layers else 2 * n_layers // 3


def _cache_depth(model: Model, method: Method, frozen: int | None, span_layer: int) -> int | None:
    if model.network.architecture:
        return None if frozen is None else min(frozen, span_layer)
    kind = model.network.model.config.model_type
    if method.inspects_layers:
        raise EvertagError(
            f"{method.name} looks inside each layer, which evertag cannot do for {kind}. Choose another."
        )
    if frozen is not None:
        warn(f"evertag cannot split the {kind} architecture, so it trains without the trunk cache, which is slower.")
    return None


def _missing_mentions(
    model: Model, method: Method, examples: Examples, teacher: Teacher, annotated: Sequence[str], ranks: Ranks
) -> dict[str, int]:
    """This rank's share of the mentions that the method wants of each adopted type, and the text does not have.

    Unlabelled text does not count: it may hold the new types, so it cannot show their scorers what to refuse.
    """
    types = model.manifest.types
    adopted = [i for i, name in enumerate(types) if name in model.manifest.adopted and name not in annotated]
    if not adopted or not method.mentions_wanted():
        return {}
    tags = statistics.predicted_tags(examples, teacher, adopted)[examples.scope > 0]
    missing = method.mentions_wanted() - ranks.total(np.bincount(tags, minlength=teacher.n_tags))[1::2]
    return {types[i]: math.ceil(missing[i] / ranks.size) for i in adopted if missing[i] > 0}


def _warn_of_rare(model: Model, found: np.ndarray, thin: Sequence[int]) -> None:
    counts = {model.manifest.types[i]: int(found[i] + model.memory.spans.count[i]) for i in thin}
    if rare := [f"{name} ({count})" for name, count in counts.items() if count < ENOUGH_SPANS]:
        warn(
            f"The starting model finds these of its types fewer than {ENOUGH_SPANS} times in this text, so they are "
            f"weakly protected: {', '.join(rare)}. Pass text that mentions them with --unlabelled."
        )


def _step(examples: Examples, teacher: Teacher | None, student: Network, model: Model) -> Step:
    def outputs() -> tuple[torch.Tensor, torch.Tensor]:
        assert teacher, "a first step has no teacher"
        return teacher.outputs(range(len(examples.windows)))

    return Step(
        n_old=2 * len(model.manifest.types) + 1,
        n_tags=student.head.out_features,
        tags=torch.from_numpy(examples.tags).to(student.device),
        sentence=torch.from_numpy(examples.sentence_of(np.arange(len(examples.tags)))).to(student.device),
        teacher=outputs,
        memory=model.memory,
        head=student.head,
        pieces=[window.ids for window in examples.windows],
    )


def history_entry(action: str, **facts: Any) -> dict[str, Any]:
    versions = {name: version(name) for name in ("evertag", "torch", "transformers")}
    return {"action": action, "date": datetime.now(UTC).date().isoformat(), **facts, "versions": versions}


def fingerprint(documents: Sequence[Document]) -> str:
    return short_digest(
        (d.text, d.words, d.types, d.unknown, [(e.start, e.end, e.type) for e in d.entities]) for d in documents
    )


def _describe(
    documents: Sequence[Document],
    rehearsal: Sequence[Document],
    new_types: Sequence[str],
    method: Method,
    settings: Settings,
) -> dict[str, Any]:
    counts = Counter(entity.type for document in documents for entity in document.entities)
    return history_entry(
        "learn",
        types=list(new_types),
        examples={name: counts[name] for name in annotated_types(documents)},
        sentences=len(documents),
        unlabelled=len(rehearsal),
        fingerprint=fingerprint([*documents, *rehearsal]),
        method=method.name,
        method_settings=asdict(method),
        settings=asdict(settings),
    )
