"""How long work tells its caller where it is, and where it may keep its files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Advance = Callable[[int], None]
Progress = Callable[[str, int], Advance]
"""Called with a stage's name and size as it starts. The function it returns is told of each part done."""


def silent(stage: str, total: int) -> Advance:
    return lambda done: None


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """`cache` keeps the encoder's states for later steps. From `checkpoints` an interrupted step continues."""

    cache: Path | None = None
    checkpoints: Path | None = None
    progress: Progress = silent
