"""What evertag raises and how it warns."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


class EvertagError(Exception):
    """Something the user can put right. The message gives the place, the fact and the remedy."""


class EvertagWarning(UserWarning):
    """Something was changed, skipped or cannot be vouched for, and work went on."""


def warn(message: str) -> None:
    warnings.warn(message, EvertagWarning, stacklevel=2)


def cause_of(error: BaseException) -> str:
    """The first line of another library's message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.removeprefix("google.").split(".")[0]
        raise EvertagError(
            f"{purpose} needs the package {package}, which cannot be imported ({error}). "
            f'In your evertag checkout, run: pip install ".[{extra}]"'
        ) from error


@contextmanager
def explaining_memory() -> Iterator[None]:
    """PyTorch reports a failed allocation as a RuntimeError, with different words on each device."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(s in str(error) for s in ("out of memory", "allocate memory")):
            raise
        raise EvertagError(
            "The machine or its GPU ran out of memory; no saved model was touched. "
            "Lower --batch-size, --train-layers or --cache-mb, or pass --device cpu."
        ) from error
