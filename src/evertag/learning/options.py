"""The options of a step, and how a setting is given by name. No PyTorch."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from evertag import arguments
from evertag.errors import EvertagError
from evertag.finetuning.settings import Settings
from evertag.progress import Workspace
from evertag.rules.rule_set import Rules

if TYPE_CHECKING:
    from evertag.methods import Method

T = TypeVar("T", Settings, "Method")
TRAINING_SETTINGS = tuple(part.name for part in fields(Settings))


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one step, which `Tagger.learn` describes. `settings` name fields of `Settings` or the method."""

    method: "str | Method" = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    holdout: float | None = None
    max_drop: float | None = None
    rules: Mapping[str, Rules] = field(default_factory=dict)
    workspace: Workspace = field(default_factory=Workspace)

    def __post_init__(self) -> None:
        if self.holdout is not None and arguments.number("holdout", self.holdout, 1, "a share") == 1:
            raise EvertagError("holdout is 1. Give a share from 0 up to, but not including, 1.")
        if self.max_drop is not None:
            arguments.number("max_drop", self.max_drop, 100, "a percentage")
        if not callable(self.workspace.progress):
            arguments.refuse("progress", self.workspace.progress, "a function of a stage's name and size")


def configured(value: T, changes: Mapping[str, Any]) -> T:
    """`value` with those of `changes` that name its fields. A string is read as JSON where it can be: `2e-4`."""
    kinds = {part.name: Any if isinstance(part.type, str) else part.type for part in fields(value)}
    checked = {name: _convert(name, kinds[name], given) for name, given in changes.items() if name in kinds}
    return replace(value, **checked) if checked else value


def _convert(name: str, kind: Any, given: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    given = given.item() if getattr(given, "shape", None) == () else given  # a NumPy or PyTorch number
    adapter = TypeAdapter(kind, config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
    if isinstance(given, str):
        with suppress(ValidationError):
            return adapter.validate_json(given, strict=True)
    try:
        return adapter.validate_python(given)
    except ValidationError as error:
        wanted = arguments.describe_wanted(error.errors())
        raise EvertagError(f"The setting {name} cannot be {given!r}. Give {wanted}.") from None
