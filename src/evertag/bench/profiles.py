"""Profiles: an encoder, how it is trained and how it is decoded."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, get_type_hints

from evertag.errors import EvertagError
from evertag.training.settings import Settings

SETTING_NAMES = tuple(part.name for part in fields(Settings) if part.name != "seed")
_BERT, _MINILM = "google-bert/bert-base-cased", "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Profile:
    """With no `decoding`, each method is scored under its own. `early_rate` applies to the first step only."""

    encoder: str
    settings: Settings
    decoding: str | None = None


def find_profile(name: str, *, per_step: int) -> Profile:
    top = Settings(train_layers=2, min_updates=100, batch_size=16, learning_rate=1e-4, head_rate=3e-3)
    paper = Settings(
        train_layers="all",
        epochs=20 if per_step == 2 else 10,
        batch_size=8,
        optimizer="sgd",
        learning_rate=4e-4,
        head_rate=4e-4,
        early_rate=2e-3,
        early_epochs=5,
        keep_best=True,
        precision="fp32",
    )
    profiles = {
        "quick": Profile(_MINILM, replace(top, learning_rate=3e-4)),
        "cpu": Profile(_BERT, top),
        "paper": Profile(_BERT, paper, "argmax"),
    }
    if name not in profiles:
        raise EvertagError(f"There is no profile called {name!r}. Choose one of: {', '.join(profiles)}.")
    return profiles[name]


def override(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A value given as a string is read as JSON where it can be: `2e-4`, `true`, `null`."""
    kinds, values = get_type_hints(Settings), {}
    for name, given in changes.items():
        if name not in SETTING_NAMES:
            raise EvertagError(
                f"There is no training setting {name!r}. Choose from: {', '.join(SETTING_NAMES)}. Seeds go in "
                "--seeds, and a method's own settings in brackets, as in pof[replay_weight=0.5]."
            )
        value = _parse(given)
        if type(value) is int and not isinstance(value, kinds[name]) and isinstance(0.0, kinds[name]):
            value = float(value)
        wrong = not isinstance(value, kinds[name]) or isinstance(value, bool) != (kinds[name] is bool)
        if wrong or (name == "train_layers" and value is None):
            now = json.dumps(getattr(settings, name))
            raise EvertagError(f"The setting {name} cannot be {given!r}. Give a value of its kind; it is now {now}.")
        values[name] = value
    return replace(settings, **values)


def _parse(given: Any) -> Any:
    try:
        return json.loads(given) if isinstance(given, str) else given
    except ValueError:
        return given
