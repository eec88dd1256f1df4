"""Find a method of fine-tuning from its name and settings, and refuse now what would stop it half-way."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from typing import Any

from evertag.arguments import refuse
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.ranks import Ranks
from evertag.finetuning.review import Reviewing
from evertag.finetuning.settings import BENCH_ONLY, Settings
from evertag.learning.options import TRAINING_SETTINGS, configured
from evertag.learning.tuning_learner import TuningLearner
from evertag.methods.base import Method
from evertag.methods.pof import Pof
from evertag.methods.registry import BUILT_IN, find_method
from evertag.methods.rivals.learn_and_review import LearnAndReview
from evertag.model.model import Model

_ABOVE_ZERO = ("temperature", "n_candidates", "generator_width", "generator_pieces", "generator_epochs")
_RATES = ("learning_rate", "head_rate", "later_rate_factor")
_POF_LATER_RATE_FACTOR = 0.2  # Its authors' ratio, and the best on dev in benchmarks/pof_defaults.py.


def find_tuning(method: str | Method, changes: Mapping[str, Any], settings: Settings) -> FineTuning:
    if not isinstance(method, str | Method):
        refuse("method", method, "a name, or an instance of a subclass of evertag.methods.Method")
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


def apply_usual_rates(tuning: FineTuning, given: Collection[str]) -> FineTuning:
    """In `learn`, POF trains a model that has types more gently, unless the `given` settings name a rate."""
    if not isinstance(tuning.method, Pof) or any(name in given for name in _RATES):
        return tuning
    return replace(tuning, settings=replace(tuning.settings, later_rate_factor=_POF_LATER_RATE_FACTOR))


def make_savable(tuning: FineTuning, model: Model, *, cross_validate: bool) -> TuningLearner:
    """As `learn` runs it, together with any other processes that were launched."""
    _check_savable(tuning)
    ranks = Ranks.detect(model.network.device.type)
    return TuningLearner(replace(tuning, ranks=ranks), cross_validate=cross_validate)


def _check_method(method: Method) -> Method:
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
