"""The one thing that `learn` and `bench` call, and how it is found from a name and settings.

Only fine-tuning needs PyTorch, so its learners are imported once one is chosen.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

from evertag.arguments import model_name
from evertag.errors import EvertagError, warn
from evertag.finetuning.settings import Settings
from evertag.learning.options import Options, configured
from evertag.learning.pack_learner import PACK_SETTINGS, PackLearner
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.progress import Workspace

if TYPE_CHECKING:
    from evertag.finetuning.learner import FineTuning
    from evertag.methods.base import Method

DEFAULT = "default"
_USUAL_TUNING = "span-rescoring"


class Learner(Protocol):
    """Model and lesson in, model out."""

    @property
    def settings(self) -> Settings: ...

    @property
    def usual_holdout(self) -> float | None:
        """The share of sentences to set aside for the report. `None` is a tenth, where there are enough."""

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned: ...


def find_learner(method: "str | Method", changes: Mapping[str, Any], settings: Settings) -> "FineTuning | PackLearner":
    """`changes` name fields of `settings` or of the method. The default is packs, unless one is fine-tuning's."""
    if method == DEFAULT:
        method = _USUAL_TUNING if tuning_settings(changes) else PackLearner.name
    if method == PackLearner.name:
        return _find_pack_learner(changes, settings)
    from evertag.learning.tuning_choice import find_tuning

    return find_tuning(method, changes, settings)


def learner_for(options: Options, model: Model) -> Learner:
    """For a model that is to be saved, by all the processes that were launched."""
    is_launched = int(os.environ.get("WORLD_SIZE") or 1) > 1
    method = _USUAL_TUNING if options.method == DEFAULT and is_launched else options.method
    learner = find_learner(method, options.settings, Settings())
    if isinstance(learner, PackLearner):
        if is_launched:
            raise EvertagError(
                "Packs are fitted by one process. Run learn without the launcher, or choose another --method."
            )
        return learner
    from evertag.learning.tuning_choice import apply_usual_rates, make_savable

    learner = apply_usual_rates(learner, options.settings)
    savable = make_savable(learner, model, cross_validate=options.holdout is None)
    if options.method == DEFAULT:
        cause = next((f"the setting {name}" for name in tuning_settings(options.settings)), "the several processes")
        warn(
            f"Because of {cause}, this step fine-tunes the encoder with {learner.name}, and cannot be undone or shared "
            f"as packs can. Name --method {learner.name} to say that you mean it."
        )
    return savable


def tuning_settings(changes: Mapping[str, Any]) -> list[str]:
    return [name for name in changes if name not in (*PACK_SETTINGS, "companion")]


def _find_pack_learner(changes: Mapping[str, Any], settings: Settings) -> PackLearner:
    if others := tuning_settings(changes):
        raise EvertagError(
            f"The method packs has no setting {others[0]!r}, as it does not train the encoder. Leave that out, or "
            f"choose --method {_USUAL_TUNING}."
        )
    return PackLearner(configured(settings, changes), model_name("companion", changes.get("companion")))
