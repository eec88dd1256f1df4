"""What `--methods` names: a method, with any settings of its own in brackets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from evertag.bench.joint import Joint
from evertag.bench.profiles import SETTING_NAMES, Profile, override
from evertag.errors import EvertagError
from evertag.methods.base import Method
from evertag.methods.registry import BUILT_IN, find_method
from evertag.training.settings import Settings


@dataclass(frozen=True)
class Entrant:
    """One row of the tables. `decoding` is the one its headline figures use."""

    label: str
    method: Method
    settings: Settings
    decoding: str

    def settings_at(self, step: int, seed: int) -> Settings:
        settings = replace(self.settings, seed=seed)
        return replace(settings, early_rate=None, early_epochs=0) if step else settings

    def describe(self) -> dict[str, Any]:
        return {
            "method_name": self.method.name,
            "method_settings": asdict(self.method),
            "settings": {name: getattr(self.settings, name) for name in SETTING_NAMES},
            "decoding": self.decoding,
        }


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    return [part.strip() for part in re.split(r",(?![^\[]*\])", text) if part.strip()]


def assignments(parts: Iterable[str], place: str) -> dict[str, str]:
    values = {}
    for part in parts:
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if not (name and equals and value):
            raise EvertagError(f"{place}: {part!r} sets nothing. Write NAME=VALUE, as in epochs=5.")
        values[name.replace("-", "_")] = value
    return values


def find_entrants(methods: str | Sequence[str | Method], profile: Profile) -> list[Entrant]:
    entrants = [_entrant(one, profile) for one in (split_list(methods) if isinstance(methods, str) else methods)]
    if not entrants:
        raise EvertagError("--methods names no method. Give at least one, as in --methods pof,extendner.")
    labels = [entrant.label for entrant in entrants]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise EvertagError(f"--methods has {repeated[0]} twice. List it once, or give each class a name of its own.")
    return entrants


def _entrant(given: str | Method, profile: Profile) -> Entrant:
    if isinstance(given, Method):
        changed = [part.name for part in fields(given) if getattr(given, part.name) != part.default]
        name, method, settings = given.name, given, profile.settings
        changes = {key: str(getattr(given, key)) for key in changed}
    else:
        if not (match := re.fullmatch(r"([^\[\]]+)(?:\[([^\[\]]*)\])?", given)):
            raise EvertagError(f"--methods: cannot read {given!r}. Write NAME, or NAME[SETTING=VALUE,SETTING=VALUE].")
        name, changes = match[1].strip(), assignments(split_list(match[2] or ""), given)
        own = {key: value for key, value in changes.items() if key not in SETTING_NAMES}
        if name == Joint.name and own:
            raise EvertagError(f"{given}: joint has only the training settings, which are: {', '.join(SETTING_NAMES)}.")
        method = Joint() if name == Joint.name else find_method(name, own)
        settings = override(profile.settings, {key: value for key, value in changes.items() if key not in own})
        name = method.name if ":" in name else name  # a path has no place in the results
    if type(method) is not {**BUILT_IN, Joint.name: Joint}.get(method.name, type(method)):
        raise EvertagError(f"{type(method).__name__} has the name of the built-in {method.name}. Give it its own.")
    suffix = ",".join(f"{key}={value}" for key, value in sorted(changes.items()))
    return Entrant(f"{name}[{suffix}]" if suffix else name, method, settings, profile.decoding or method.decoding)
