"""The one thing that `learn` and `bench` call, and how it is found from a name and settings."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Protocol

from evertag.data.lesson import Lesson
from evertag.encoder.cache import Trunk
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.review import Reviewing
from evertag.finetuning.settings import Settings
from evertag.learning.options import TRAINING_SETTINGS, Options, configured
from evertag.methods.base import Method
from evertag.methods.learn_and_review import LearnAndReview
from evertag.methods.registry import find_method
from evertag.progress import Workspace
from evertag.storage.model import Model


class Learner(Protocol):
    @property
    def settings(self) -> Settings: ...

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> tuple[Model, Trunk]:
        """The next model, and a cache of the encoder that serves both it and `model`."""


def find_learner(method: str | Method, changes: Mapping[str, Any], settings: Settings) -> FineTuning:
    """Each of `changes` names a field of `settings` or of the method."""
    found = method if isinstance(method, Method) else find_method(method)()
    names = [*(part.name for part in fields(found)), *TRAINING_SETTINGS]
    if unknown := [name for name in changes if name not in names]:
        raise EvertagError(f"The method {found.name} has no setting {unknown[0]!r}. It has: {', '.join(names)}.")
    kind = Reviewing if isinstance(found, LearnAndReview) else FineTuning
    return kind(configured(found, changes), configured(settings, changes))


def learner_for(options: Options, device: str | None) -> Learner:
    """For a model that is to be saved, by all the processes that were launched."""
    learner = find_learner(options.method, options.settings, Settings())
    if learner.method.bench_only or learner.method.cosine_head:
        raise EvertagError(f"The method {learner.method.name} runs in `evertag bench` only. Choose another for learn.")
    return replace(learner, ranks=Ranks.detect(device))
