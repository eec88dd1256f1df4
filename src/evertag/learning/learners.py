"""The one thing that `learn` and `bench` call, and how it is found from a name and settings."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Protocol

from evertag.data.lesson import Lesson
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.review import Reviewing
from evertag.finetuning.settings import Settings
from evertag.learning.keeping_packs import KeepingPacks
from evertag.learning.options import TRAINING_SETTINGS, Options, configured
from evertag.learning.pack_learner import PACK_SETTINGS, PackLearner
from evertag.methods.base import Method
from evertag.methods.learn_and_review import LearnAndReview
from evertag.methods.registry import find_method
from evertag.methods.span_rescoring import SpanRescoring
from evertag.progress import Workspace
from evertag.storage.model import Learned, Model


class Learner(Protocol):
    """Model and lesson in, model out. `method` is the loss, for a learner that has one."""

    @property
    def name(self) -> str: ...

    @property
    def method(self) -> Method | None: ...

    @property
    def settings(self) -> Settings: ...

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned: ...


def find_learner(method: str | Method, changes: Mapping[str, Any], settings: Settings) -> FineTuning | PackLearner:
    """`changes` name fields of `settings` or of the method. With one that packs lack, the default fine-tunes."""
    others = [name for name in changes if name not in PACK_SETTINGS]
    if method == PackLearner.name and others:
        raise EvertagError(
            f"The method packs has no setting {others[0]!r}, as it does not train the encoder. Leave that out, or "
            f"choose --method {SpanRescoring.name}."
        )
    if method in (PackLearner.name, "default") and not others:
        return PackLearner(configured(settings, changes))
    found = method if isinstance(method, Method) else SpanRescoring() if method == "default" else find_method(method)()
    names = [*(part.name for part in fields(found)), *TRAINING_SETTINGS]
    if unknown := [name for name in changes if name not in names]:
        raise EvertagError(f"The method {found.name} has no setting {unknown[0]!r}. It has: {', '.join(names)}.")
    kind = Reviewing if isinstance(found, LearnAndReview) else FineTuning
    return kind(configured(found, changes), configured(settings, changes))


def learner_for(options: Options, device: str | None) -> Learner:
    """For a model that is to be saved, by all the processes that were launched."""
    ranks = Ranks.detect(device)
    method = SpanRescoring.name if options.method == "default" and ranks.size > 1 else options.method
    learner = find_learner(method, options.settings, Settings())
    if isinstance(learner, PackLearner):
        if ranks.size > 1:
            raise EvertagError(
                "Packs are fitted by one process. Run learn without the launcher, or leave out --method."
            )
        return learner
    if learner.method.bench_only or learner.method.cosine_head:
        raise EvertagError(f"The method {learner.method.name} runs in `evertag bench` only. Choose another for learn.")
    return KeepingPacks(replace(learner, ranks=ranks))
