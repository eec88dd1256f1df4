"""Learn-and-Review as a learner: it fine-tunes twice."""

import math
from dataclasses import replace

import numpy as np
import torch

from evertag.encoder.backend import HiddenLayers
from evertag.errors import warn
from evertag.finetuning.examples import Examples
from evertag.finetuning.learner import FineTuning
from evertag.methods.rivals.generator import count_generators, stored_generator
from evertag.methods.rivals.learn_and_review import LearnAndReview, Review
from evertag.model.lesson import Lesson, unlabelled_sentences
from evertag.model.model import Learned, Model
from evertag.progress import Workspace
from evertag.text.documents import Document


class Reviewing(FineTuning):
    """The learner that learns the new types, and then reviews the old ones on generated text.

    A first step has nothing to review, but leaves the first generator. A review that is cut short starts again.
    """

    method: LearnAndReview

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        first = super().learn(model, lesson, workspace)
        interim = first.model
        if not model.manifest.types:
            return first
        if not count_generators(model.memory.extra):
            warn(
                "The starting model holds no generator, so none of its text can be reviewed. "
                "Train its first step with learn-and-review too."
            )
        n_sentences = math.ceil(self.method.sample_ratio * len(lesson.sentences))
        generated = generate(model, n_sentences, self.settings.seed)
        lesson = replace(lesson, new_types=(), unlabelled=[*lesson.unlabelled, *unlabelled_sentences(generated)])

        # The old model's logits must be in the order in which the second phase will number the words.
        share = lesson.texts[self.ranks.rank :: self.ranks.size]
        examples = Examples.of(share, model.splitter, interim.manifest.types)
        words = model.predictor(first.cache).words(examples.sentences, HiddenLayers())
        old_logits = torch.from_numpy(words.logits)
        review = Review(self.method, examples.correct_teacher(old_logits, np.arange(len(old_logits))))

        # Start from the old statistics, or this step's entities would be counted twice.
        start = replace(interim, memory=replace(model.memory, extra=interim.memory.extra))
        second = FineTuning(review, self.settings, self.ranks)
        final = second.learn(start, lesson, replace(workspace, checkpoints=None))
        facts = {"generated": len(generated), "loss": final.model.manifest.steps[-1]["loss"]}
        manifest = replace(final.model.manifest, steps=interim.manifest.steps).noting(review=facts)
        return replace(final, model=replace(final.model, manifest=manifest))


def generate(model: Model, n_sentences: int, seed: int) -> list[Document]:
    """Unlabelled sentences, evenly from the generators of the model's steps. Empty ones are dropped."""
    rng = torch.Generator().manual_seed(seed)
    n_generators = count_generators(model.memory.extra)
    documents = []
    for number in range(n_generators):
        share = len(range(number, n_sentences, n_generators))
        for pieces in stored_generator(model.memory.extra, number).sample(share, rng):
            text = model.checkpoint.tokenizer.backend_tokenizer.decode(pieces, skip_special_tokens=True).strip()
            if text:
                documents.append(Document(text))
    return documents
