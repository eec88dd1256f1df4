"""One step of Learn-and-Review, which runs the trainer twice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from evertag.data.documents import Document
from evertag.errors import EvertagError, warn
from evertag.methods.base import Method
from evertag.methods.generator import count_generators, stored_generator
from evertag.methods.learn_and_review import LearnAndReview, Review
from evertag.model.cache import Trunk
from evertag.model.model import Model
from evertag.training.examples import Examples
from evertag.training.progress import Progress, silent
from evertag.training.ranks import Ranks
from evertag.training.settings import Settings
from evertag.training.step import learn_step, with_types


def review_step(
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
    """`learn_step` for `LearnAndReview`. A first step has nothing to review, but leaves the first generator.

    Only the first phase is checkpointed: a review that is cut short starts again.
    """
    if not isinstance(method, LearnAndReview):
        raise EvertagError(f"review_step runs learn-and-review, not {method.name}. Use learn_step.")
    interim, trunk = learn_step(
        model,
        documents,
        method,
        settings,
        unlabelled=unlabelled,
        dev=dev,
        new_types=new_types,
        cache_folder=cache_folder,
        checkpoint_folder=checkpoint_folder,
        progress=progress,
        ranks=ranks,
    )
    if not model.manifest.types:
        return interim, trunk
    if not count_generators(model.memory.extra):
        warn(
            "The starting model holds no generator, so none of its text can be reviewed. "
            "Train its first step with learn-and-review too."
        )
    generated = generate(model, math.ceil(method.sample_ratio * len(documents)), settings.seed)
    rehearsal = [replace(document, entities=(), types=(), unknown=()) for document in (*unlabelled, *generated)]

    # The words as `learn_step` is about to number them.
    share = [*with_types(documents), *rehearsal][ranks.rank :: ranks.size]
    examples = Examples.of(share, model.splitter, interim.manifest.types)
    old_logits = torch.from_numpy(model.predictor(trunk).words(examples.sentences, vectors=False).logits)
    review = Review(method, examples.correct_teacher(old_logits, np.arange(len(old_logits))))

    # Start from the old statistics, or this step's entities would be counted twice.
    start = replace(interim, memory=replace(model.memory, extra=interim.memory.extra))
    final, trunk = learn_step(
        start,
        documents,
        review,
        settings,
        unlabelled=rehearsal,
        dev=dev,
        cache_folder=cache_folder,
        progress=progress,
        ranks=ranks,
    )
    *earlier, learned, reviewed = final.manifest.steps
    record = {**learned, "review": {"generated": len(generated), "loss": reviewed["loss"]}}
    return replace(final, manifest=replace(final.manifest, steps=(*earlier, record))), trunk


def generate(model: Model, n_sentences: int, seed: int) -> list[Document]:
    """Unlabelled sentences, evenly from the generators of the model's steps. Empty ones are dropped."""
    rng, n_generators, documents = torch.Generator().manual_seed(seed), count_generators(model.memory.extra), []
    for number in range(n_generators):
        share = len(range(number, n_sentences, n_generators))
        for pieces in stored_generator(model.memory.extra, number).sample(share, rng):
            if text := model.tokenizer.backend_tokenizer.decode(pieces, skip_special_tokens=True).strip():
                documents.append(Document(text))
    return documents
