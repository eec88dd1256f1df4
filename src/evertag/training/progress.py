"""How training tells its caller where it is."""

from collections.abc import Callable

Advance = Callable[[int], None]
Progress = Callable[[str, int], Advance]
"""Called with a stage's name and size as it starts. The function it returns is told of each part done."""


def silent(stage: str, total: int) -> Advance:
    return lambda done: None
