"""What `--methods` names: a method, with any settings of its own in brackets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from evertag.bench.joint import Joint
from evertag.bench.measures import PACKS_DECODING
from evertag.bench.profiles import Profile
from evertag.bench.search import Choice, find_searchable
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.settings import Settings
from evertag.learning.learners import DEFAULT, find_learner, tuning_settings
from evertag.learning.options import configured
from evertag.learning.pack_learner import PackLearner
from evertag.methods.base import Method
from evertag.methods.registry import BUILT_IN
from evertag.text.assignments import read_settings


@dataclass(frozen=True)
class Variant:
    """One row of the tables.

    Attributes:
        decoding: The one that its headline figures use.
        searched: The settings that are chosen on dev.
    """

    label: str
    learner: FineTuning | PackLearner
    decoding: str
    searched: tuple[str, ...] = ()

    @property
    def method(self) -> Method | None:
        """What it fine-tunes with. Packs have none."""
        return self.learner.method if isinstance(self.learner, FineTuning) else None

    def learner_at(self, step: int, seed: int) -> FineTuning | PackLearner:
        """The early rate is for the first step only."""
        settings = replace(self.learner.settings, seed=seed)
        if step > 0:
            settings = replace(settings, early_rate=None, early_epochs=0)
        return replace(self.learner, settings=settings)

    def with_choice(self, choice: Choice) -> "Variant":
        """With the values that `choice` has for the settings that are searched."""
        changes = {name: value for name, value in choice.items() if name in self.searched}
        learner = self.learner
        if not isinstance(learner, FineTuning):
            return self
        method = configured(learner.method, changes)
        settings = configured(learner.settings, changes)
        return replace(self, learner=replace(learner, method=method, settings=settings))

    def describe(self) -> dict[str, Any]:
        learner = self.learner
        if isinstance(learner, FineTuning):
            method_settings = asdict(learner.method)
            settings = _without_seed(learner.settings)
        else:
            method_settings = {}
            settings = {
                "precision": learner.settings.precision,
                "cache_mb": learner.settings.cache_mb,
                "companion": learner.companion and Path(learner.companion).name,
            }
        return {
            "method_name": learner.name,
            "method_settings": method_settings,
            "settings": settings,
            "decoding": self.decoding,
            "searched": self.searched,
        }

    def defaults(self) -> dict[str, dict[str, Any]]:
        """What a recorded run counts as having had for any setting that it lacks."""
        if not self.method:
            return {"settings": {"companion": "none"}}
        method_settings = {part.name: part.default for part in fields(self.method) if part.default is not MISSING}
        return {"settings": _without_seed(Settings()), "method_settings": method_settings}


def _without_seed(settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in asdict(settings).items() if name != "seed"}


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    return [part.strip() for part in re.split(r",(?![^\[]*\])", text) if part.strip()]


def find_variants(methods: str | Sequence[str | Method], profile: Profile, common: Mapping[str, Any]) -> list[Variant]:
    """`common` are settings for them all."""
    listed = split_list(methods) if isinstance(methods, str) else methods
    variants = [_make_variant(given, profile, common) for given in listed]
    if not variants:
        raise EvertagError("--methods names no method. Give at least one, as in --methods pof,extendner.")
    labels = [variant.label for variant in variants]
    repeated = [label for label in labels if labels.count(label) > 1]
    if repeated:
        raise EvertagError(f"--methods has {repeated[0]} twice. List it once, or give each class a name of its own.")
    return variants


def _make_variant(given: str | Method, profile: Profile, common: Mapping[str, Any]) -> Variant:
    method: str | Method
    if isinstance(given, Method):
        name = given.name
        method = given
        changed = [part.name for part in fields(given) if getattr(given, part.name) != part.default]
        shown = {key: str(getattr(given, key)) for key in changed}
        changes = common
    else:
        name, shown = _parse(given)
        method = _resolve_name(name)
        changes = {**common, **shown}
    if "seed" in changes:
        raise EvertagError(f"{name}: the seed is no setting here. Give seeds with --seeds.")

    # Of what is set for all the methods, each takes its own kind.
    foreign = tuning_settings(common) if method == PackLearner.name else ["companion"]
    changes = {key: value for key, value in changes.items() if key in shown or key not in foreign}
    published = {key: value for key, value in profile.by_method.get(name, {}).items() if key not in shown}
    learner = find_learner(method, {**published, **changes}, profile.settings)
    if isinstance(learner, FineTuning):
        _check_fine_tuning(learner, name)
        decoding = profile.decoding or learner.method.decoding
        searched = find_searchable(learner.method, {*changes, *shown}) if profile.searches else ()
    else:
        decoding = PACKS_DECODING
        searched = ()

    label = learner.name if ":" in name else name  # A path has no place in the results.
    if shown:
        suffix = ",".join(f"{key}={value}" for key, value in sorted(shown.items()))
        label = f"{label}[{suffix}]"
    return Variant(label=label, learner=learner, decoding=decoding, searched=searched)


def _parse(text: str) -> tuple[str, dict[str, str]]:
    """A method's name, and the settings in its brackets."""
    match = re.fullmatch(r"([^\[\]]+)(?:\[([^\[\]]*)\])?", text)
    if not match:
        raise EvertagError(f"--methods: cannot read {text!r}. Write NAME, or NAME[SETTING=VALUE,SETTING=VALUE].")
    return match[1].strip(), read_settings(split_list(match[2] or ""), text)


def _resolve_name(name: str) -> str | Method:
    if name == DEFAULT:
        return PackLearner.name
    if name == Joint.name:
        return Joint()
    return name


def _check_fine_tuning(learner: FineTuning, name: str) -> None:
    if learner.settings.train_layers is None:
        raise EvertagError(f"{name}: the setting train_layers cannot be null. Give a number of layers, or all.")
    built_in = {**BUILT_IN, Joint.name: Joint, PackLearner.name: PackLearner}
    kind = type(learner.method)
    if learner.name in built_in and kind is not built_in[learner.name]:
        raise EvertagError(f"{kind.__name__} has the name of the built-in {learner.name}. Give it its own.")
