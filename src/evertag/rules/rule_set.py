"""What is said of a type outright: its terms, its patterns, and the strings that it never is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

ARROW = "=>"
"""In a list, it stands between a term and its clean name."""
_KINDS = ("terms", "patterns", "never")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """One type's strings and regular expressions, in the order in which the user gave them.

    Attributes:
        names: Terms, each with the clean name that its entities carry. Of two for one term, the later holds.
    """

    terms: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    names: tuple[tuple[str, str], ...] = ()

    def __bool__(self) -> bool:
        return any(self.counts().values())

    def __add__(self, other: "Rules") -> "Rules":
        joined = {kind: tuple(dict.fromkeys(getattr(self, kind) + getattr(other, kind))) for kind in _KINDS}
        known = dict(self.names)
        return Rules(**joined, names=self.names + tuple(pair for pair in other.names if known.get(pair[0]) != pair[1]))

    def counts(self) -> dict[str, int]:
        return {kind: len(getattr(self, kind)) for kind in _KINDS}

    def lengths(self) -> dict[str, int]:
        return {part: len(items) for part, items in vars(self).items()}

    def starts_with(self, earlier: "Rules") -> bool:
        return all(getattr(self, part)[: len(items)] == items for part, items in vars(earlier).items())

    def cut_to(self, lengths: Mapping[str, int]) -> "Rules":
        """These rules as they were when they had those `lengths`."""
        if not all(0 <= lengths[part] <= length for part, length in self.lengths().items()):
            raise ValueError("an earlier state has more rules than are stored")
        return Rules(**{part: items[: lengths[part]] for part, items in vars(self).items()})

    def to_json(self) -> bytes:
        record = {part: items for part, items in vars(self).items() if items or part in _KINDS}
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")

    @classmethod
    def from_json(cls, content: bytes) -> "Rules":
        record = json.loads(content)
        lists = {kind: record[kind] for kind in _KINDS}
        pairs = record.get("names", [])
        if not all(map(_is_list_of_strings, [*lists.values(), *pairs])):
            raise ValueError("its rules are not lists of strings")
        names = tuple((term, name) for term, name in pairs)
        return cls(**{kind: tuple(strings) for kind, strings in lists.items()}, names=names)


def _is_list_of_strings(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def join_name(term: str, name: str) -> str:
    """A list's entry."""
    return f"{term}{ARROW}{name}" if term.strip() and name.strip() else term


def split_name(entry: str) -> tuple[str, str]:
    """The term, and its clean name or an empty string. An entry that starts with the arrow is all term."""
    term, _, name = entry.partition(ARROW)
    return (term.strip(), name.strip()) if term.strip() else (entry, "")
