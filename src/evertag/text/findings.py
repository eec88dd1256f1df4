"""What reading and checking notice, each with its place, and how a long list of them is told briefly."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from evertag.errors import EvertagError, warn

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Finding:
    """An error stops training; a warning does not. `kind` is a stable name, such as "misaligned"."""

    severity: Severity
    kind: str
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    def to_dict(self) -> dict[str, str]:
        return asdict(self)


class Findings(list[Finding]):
    """The warnings and errors met in some input, in order."""

    def warning(self, kind: str, place: str, message: str) -> None:
        self.append(Finding("warning", kind, place, message))

    def error(self, kind: str, place: str, message: str) -> None:
        self.append(Finding("error", kind, place, message))


class Tally(Findings):
    """For a stream, in flat memory: keeps the first warning of each kind, and counts the rest.

    With `at_once` that warning is given as it is met, since a stream may never end.
    """

    def __init__(self, *, at_once: bool = False) -> None:
        self._at_once = at_once
        self._counts: Counter[str] = Counter()

    def warning(self, kind: str, place: str, message: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] == 1:
            super().warning(kind, place, message)
            if self._at_once:
                warn(str(self[-1]))

    def tell(self) -> None:
        for first in self:
            if n_more := self._counts[first.kind] - 1:
                warn(f"{first} ({n_more:,} more like this.)")
            elif not self._at_once:
                warn(str(first))


def group_by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Errors first, then in the order in which the kinds were met."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.severity, finding.kind), []).append(finding)
    return sorted(groups.values(), key=lambda group: group[0].severity != "error")


def raise_errors(findings: Iterable[Finding]) -> None:
    if lines := _summarise(finding for finding in findings if finding.severity == "error"):
        raise EvertagError("\n".join(lines))


def warn_about(findings: Iterable[Finding]) -> None:
    for line in _summarise(finding for finding in findings if finding.severity == "warning"):
        warn(line)


def _summarise(findings: Iterable[Finding]) -> list[str]:
    lines: list[str] = []
    for group in group_by_kind(findings):
        if len(group) <= 3:
            lines.extend(map(str, group))
        else:
            lines.append(f"{group[0]} ({len(group) - 1:,} more like this: `evertag check --all` lists them.)")
    return lines


def quote(value: object, limit: int = 60) -> str:
    """A user's value for a message: short, on one line, and with control characters spelled out."""
    shown = repr(value[: limit + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= limit + 2 else shown[:limit] + "…"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
