"""The one thing that `learn` and `bench` call, and how it is found from a name and settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, Protocol

from evertag.arguments import model_name, refuse
from evertag.errors import EvertagError, warn
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.review import Reviewing
from evertag.finetuning.settings import BENCH_ONLY, Settings
from evertag.learning.options import TRAINING_SETTINGS, Options, configured
from evertag.learning.pack_learner import PACK_SETTINGS, PackLearner
from evertag.learning.tuning_learner import TuningLearner
from evertag.methods.base import Method
from evertag.methods.registry import BUILT_IN, find_method
from evertag.methods.rivals.learn_and_review import LearnAndReview
from evertag.methods.span_rescoring import SpanRescoring
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.progress import Workspace

DEFAULT = "default"
_ABOVE_ZERO = ("temperature", "n_candidates", "generator_width", "generator_pieces", "generator_epochs")


class Learner(Protocol):
    """Model and lesson in, model out."""

    @property
    def settings(self) -> Settings: ...

    @property
    def usual_holdout(self) -> float | None:
        """The share of sentences to set aside for the report. `None` is a tenth, where there are enough."""

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned: ...


def find_learner(method: str | Method, changes: Mapping[str, Any], settings: Settings) -> FineTuning | PackLearner:
    """`changes` name fields of `settings` or of the method. The default is packs, unless one is fine-tuning's."""
    if not isinstance(method, str | Method):
        refuse("method", method, "a name, or an instance of a subclass of evertag.methods.Method")
    if method == DEFAULT:
        method = SpanRescoring.name if tuning_settings(changes) else PackLearner.name
    if method == PackLearner.name:
        return _find_pack_learner(changes, settings)
    found = method if isinstance(method, Method) else find_method(method)()
    if "companion" in changes:
        raise EvertagError(
            f"Only packs read a companion, and this step would fine-tune with {found.name}. Leave out --companion, or "
            "the options of fine-tuning."
        )
    names = [*(part.name for part in fields(found)), *TRAINING_SETTINGS]
    if unknown := [name for name in changes if name not in names]:
        raise EvertagError(f"The method {found.name} has no setting {unknown[0]!r}. It has: {', '.join(names)}.")
    kind = Reviewing if isinstance(found, LearnAndReview) else FineTuning
    return kind(_check_method(configured(found, changes)), configured(settings, changes))


def learner_for(options: Options, model: Model) -> Learner:
    """For a model that is to be saved, by all the processes that were launched."""
    ranks = Ranks.detect(model.network.device.type)
    method = SpanRescoring.name if options.method == DEFAULT and ranks.size > 1 else options.method
    learner = find_learner(method, options.settings, Settings())
    if isinstance(learner, PackLearner):
        if ranks.size > 1:
            raise EvertagError(
                "Packs are fitted by one process. Run learn without the launcher, or choose another --method."
            )
        return learner
    _check_savable(learner)
    if options.method == DEFAULT:
        cause = next((f"the setting {name}" for name in tuning_settings(options.settings)), "the several processes")
        warn(
            f"Because of {cause}, this step fine-tunes the encoder with {learner.name}, and cannot be undone or shared "
            f"as packs can. Name --method {learner.name} to say that you mean it."
        )
    return TuningLearner(replace(learner, ranks=ranks), cross_validate=options.holdout is None)


def tuning_settings(changes: Mapping[str, Any]) -> list[str]:
    return [name for name in changes if name not in (*PACK_SETTINGS, "companion")]


def _find_pack_learner(changes: Mapping[str, Any], settings: Settings) -> PackLearner:
    if others := tuning_settings(changes):
        raise EvertagError(
            f"The method packs has no setting {others[0]!r}, as it does not train the encoder. Leave that out, or "
            f"choose --method {SpanRescoring.name}."
        )
    return PackLearner(configured(settings, changes), model_name("companion", changes.get("companion")))


def _check_method(method: Method) -> Method:
    """Refuse now a setting that would stop training half-way."""
    if type(method) in BUILT_IN.values():
        method = configured(method, asdict(method))
        for name, value in asdict(method).items():
            if isinstance(value, int | float) and (value < 0 or (not value and name in _ABOVE_ZERO)):
                refuse(name, value, "a number above 0" if name in _ABOVE_ZERO else "0 or more")
    return method


def _check_savable(learner: FineTuning) -> None:
    if learner.method.bench_only or learner.method.cosine_head:
        raise EvertagError(f"The method {learner.method.name} runs in `evertag bench` only. Choose another for learn.")
    if unfit := [name for name in BENCH_ONLY if getattr(learner.settings, name)]:
        raise EvertagError(f"The setting {unfit[0]} is for `evertag bench` only. Leave it out of learn.")
    try:
        json.dumps(asdict(learner.method))
    except TypeError as error:
        raise EvertagError(f"{learner.name}: its settings cannot be recorded ({error}). Give plain values.") from error
