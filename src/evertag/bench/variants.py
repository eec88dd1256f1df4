"""What `--methods` names: a method, with any settings of its own in brackets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from evertag.bench.joint import Joint
from evertag.bench.profiles import Profile
from evertag.errors import EvertagError
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.settings import Settings
from evertag.learning.learners import DEFAULT, find_learner, tuning_settings
from evertag.learning.pack_learner import PackLearner, used_settings
from evertag.methods.base import Method
from evertag.methods.registry import BUILT_IN
from evertag.text.assignments import read_settings


@dataclass(frozen=True)
class Variant:
    """One row of the tables. `decoding` is the one its headline figures use."""

    label: str
    learner: FineTuning | PackLearner
    decoding: str

    def learner_at(self, step: int, seed: int) -> FineTuning | PackLearner:
        unused: dict[str, Any] = {"early_rate": None, "early_epochs": 0} if step else {"later_rate_factor": None}
        return replace(self.learner, settings=replace(self.learner.settings, seed=seed, **unused))

    def describe(self) -> dict[str, Any]:
        if isinstance(self.learner, PackLearner):
            used = used_settings(self.learner.settings) | {
                "companion": self.learner.companion and Path(self.learner.companion).name
            }
        else:
            used = asdict(self.learner.settings)
        return {
            "method_name": self.learner.name,
            "method_settings": asdict(self.learner.method) if self.learner.method else {},
            "settings": {name: value for name, value in used.items() if name != "seed"},
            "decoding": self.decoding,
        }

    def defaults(self) -> dict[str, dict[str, Any]]:
        """What a recorded run had for any setting that came after it: a new setting's default changes nothing."""
        if not self.learner.method:
            return {"settings": {"companion": "none"}}
        settings = {name: value for name, value in asdict(Settings()).items() if name != "seed"}
        own = {part.name: part.default for part in fields(self.learner.method) if part.default is not MISSING}
        return {"settings": settings, "method_settings": own}


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    return [part.strip() for part in re.split(r",(?![^\[]*\])", text) if part.strip()]


def find_variants(methods: str | Sequence[str | Method], profile: Profile, common: Mapping[str, Any]) -> list[Variant]:
    """`common` are settings for them all."""
    variants = [
        _variant(one, profile, common) for one in (split_list(methods) if isinstance(methods, str) else methods)
    ]
    if not variants:
        raise EvertagError("--methods names no method. Give at least one, as in --methods pof,extendner.")
    labels = [variant.label for variant in variants]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise EvertagError(f"--methods has {repeated[0]} twice. List it once, or give each class a name of its own.")
    return variants


def _variant(given: str | Method, profile: Profile, common: Mapping[str, Any]) -> Variant:
    if isinstance(given, Method):
        changed = [part.name for part in fields(given) if getattr(given, part.name) != part.default]
        name, shown, changes = given.name, {key: str(getattr(given, key)) for key in changed}, common
    elif match := re.fullmatch(r"([^\[\]]+)(?:\[([^\[\]]*)\])?", given):
        name, shown = match[1].strip(), read_settings(split_list(match[2] or ""), given)
        given, changes = Joint() if name == Joint.name else name, {**common, **shown}
    else:
        raise EvertagError(f"--methods: cannot read {given!r}. Write NAME, or NAME[SETTING=VALUE,SETTING=VALUE].")
    if "seed" in changes:
        raise EvertagError(f"{name}: the seed is no setting here. Give seeds with --seeds.")
    if given == DEFAULT and not tuning_settings(shown):
        given = PackLearner.name
    # Of what is set for all the methods, each takes its own kind.
    foreign = tuning_settings(common) if given == PackLearner.name else ["companion"]
    changes = {key: value for key, value in changes.items() if key in shown or key not in foreign}
    published = {key: value for key, value in profile.by_method.get(name, {}).items() if key not in shown}
    learner = find_learner(given, {**published, **changes}, profile.settings)
    method = learner.method
    if learner.settings.train_layers is None:
        raise EvertagError(f"{name}: the setting train_layers cannot be null. Give a number of layers, or all.")
    if method and type(method) is not {**BUILT_IN, Joint.name: Joint, PackLearner.name: None}.get(
        method.name, type(method)
    ):
        raise EvertagError(f"{type(method).__name__} has the name of the built-in {method.name}. Give it its own.")
    name = learner.name if ":" in name else name  # a path has no place in the results
    suffix = ",".join(f"{key}={value}" for key, value in sorted(shown.items()))
    return Variant(
        f"{name}[{suffix}]" if suffix else name, learner, profile.decoding or (method.decoding if method else "spans")
    )
