"""The one thing that `learn` and `bench` call, and how it is found from a name and settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, Protocol

from evertag.arguments import refuse
from evertag.data.lesson import Lesson
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.review import Reviewing
from evertag.finetuning.settings import BENCH_ONLY, Settings
from evertag.learning.keeping_packs import KeepingPacks
from evertag.learning.options import TRAINING_SETTINGS, Options, configured
from evertag.learning.pack_learner import PACK_SETTINGS, PackLearner
from evertag.methods.base import Method
from evertag.methods.learn_and_review import LearnAndReview
from evertag.methods.registry import BUILT_IN, find_method
from evertag.methods.span_rescoring import SpanRescoring
from evertag.progress import Workspace
from evertag.storage.model import Learned, Model

_ABOVE_ZERO = ("temperature", "n_candidates", "generator_width", "generator_pieces", "generator_epochs")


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
    """`changes` name fields of `settings` or of the method."""
    others = [name for name in changes if name not in PACK_SETTINGS]
    if method == PackLearner.name and others:
        raise EvertagError(
            f"The method packs has no setting {others[0]!r}, as it does not train the encoder. Leave that out, or "
            f"choose --method {SpanRescoring.name}."
        )
    if method == PackLearner.name:
        return PackLearner(configured(settings, changes))
    if not isinstance(method, str | Method):
        refuse("method", method, "a name, or an instance of a subclass of evertag.methods.Method")
    found = method if isinstance(method, Method) else SpanRescoring() if method == "default" else find_method(method)()
    names = [*(part.name for part in fields(found)), *TRAINING_SETTINGS]
    if unknown := [name for name in changes if name not in names]:
        raise EvertagError(f"The method {found.name} has no setting {unknown[0]!r}. It has: {', '.join(names)}.")
    kind = Reviewing if isinstance(found, LearnAndReview) else FineTuning
    return kind(_usable(configured(found, changes)), configured(settings, changes))


def _usable(method: Method) -> Method:
    """Refuse now a setting that would stop training half-way, or the saving after it."""
    if type(method) in BUILT_IN.values():
        method = configured(method, asdict(method))
        for name, value in asdict(method).items():
            if isinstance(value, int | float) and (value < 0 or (not value and name in _ABOVE_ZERO)):
                refuse(name, value, "a number above 0" if name in _ABOVE_ZERO else "0 or more")
    return method


def learner_for(options: Options, model: Model) -> Learner:
    """For a model that is to be saved, by all the processes that were launched.

    Unless a method is named, packs and rules lead to more packs, and any sign of fine-tuning to that.
    """
    ranks, method = Ranks.detect(model.network.device.type), options.method
    tuning = ranks.size > 1 or any(name not in PACK_SETTINGS for name in options.settings)
    if method == "default" and (model.packs or options.rules) and not tuning:
        method = PackLearner.name
    learner = find_learner(method, options.settings, Settings())
    if isinstance(learner, PackLearner):
        if ranks.size > 1:
            raise EvertagError(
                "Packs are fitted by one process. Run learn without the launcher, or choose another --method."
            )
        return learner
    if learner.method.bench_only or learner.method.cosine_head:
        raise EvertagError(f"The method {learner.method.name} runs in `evertag bench` only. Choose another for learn.")
    if unfit := [name for name in BENCH_ONLY if getattr(learner.settings, name)]:
        raise EvertagError(f"The setting {unfit[0]} is for `evertag bench` only. Leave it out of learn.")
    try:
        json.dumps(asdict(learner.method))
    except TypeError as error:
        raise EvertagError(f"{learner.name}: its settings cannot be recorded ({error}). Give plain values.") from error
    return KeepingPacks(replace(learner, ranks=ranks))
