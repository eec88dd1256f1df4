"""The small search on dev that each method of fine-tuning gets before it is scored on test.

It tries the rates of the later steps first, and then the method's main weight at the best of those rates.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from evertag.bench.joint import Joint
from evertag.methods.base import Method

LATER_RATE = "later_rate_factor"
# The papers train later steps at a fifth of step 1's rate. Short steps with few layers may want more instead.
_LATER_RATE_FACTORS = (1.0, 0.2, 3.0)
_WEIGHT_FACTORS = (1.0, 0.25, 4.0)  # Smaller changes are lost in the noise of one seed.
# Nearly every method distils the teacher's probabilities. LUCIR and PODNet distil its features instead.
_MAIN_WEIGHTS = ("distillation_weight", "feature_weight")

Choice = Mapping[str, float]
"""A value for each setting that is searched."""


@dataclass(frozen=True)
class Try:
    """Macro-F1 on dev after the last step, which is `None` if the training diverged."""

    settings: Choice
    dev_macro_f1: float | None


def find_searchable(method: Method, given: Collection[str]) -> tuple[str, ...]:
    """The settings to search. One that the user has `given` keeps its value."""
    if isinstance(method, Joint):  # It has one step, and nothing to keep.
        return ()
    settings = [part.name for part in fields(method)]
    weights = [name for name in _MAIN_WEIGHTS if name in settings]
    return tuple(name for name in (LATER_RATE, *weights[:1]) if name not in given)


def start_of(method: Method, searched: Sequence[str]) -> Choice:
    return {name: 1.0 if name == LATER_RATE else getattr(method, name) for name in searched}


def vary(choice: Choice, name: str) -> list[Choice]:
    """`choice`, and its neighbours in one setting."""
    factors = _LATER_RATE_FACTORS if name == LATER_RATE else _WEIGHT_FACTORS
    return [{**choice, name: choice[name] * factor} for factor in factors]


def best_of(tries: Sequence[Try]) -> Choice:
    """The earliest wins a tie, so the published settings stay unless others score more."""
    return max(tries, key=lambda tried: -1 if tried.dev_macro_f1 is None else tried.dev_macro_f1).settings


def show_choice(choice: Choice) -> str:
    return ", ".join(f"{name}={value:g}" for name, value in choice.items())


def recorded_tries(run: Mapping[str, Any]) -> list[Try]:
    return [Try(**tried) for tried in run.get("tries", ())]
