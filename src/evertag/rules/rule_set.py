"""What is said of a type outright: its terms, its patterns, and the strings that it never is."""

import json
from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class Rules:
    """One type's strings and regular expressions, as the user gave them."""

    terms: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(self.counts().values())

    def __add__(self, other: "Rules") -> "Rules":
        joined = {kind: strings + getattr(other, kind) for kind, strings in vars(self).items()}
        return Rules(**{kind: tuple(dict.fromkeys(strings)) for kind, strings in joined.items()})

    def counts(self) -> dict[str, int]:
        return {kind: len(strings) for kind, strings in vars(self).items()}

    def to_json(self) -> bytes:
        return json.dumps(vars(self), ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")

    @classmethod
    def from_json(cls, content: bytes) -> "Rules":
        record = json.loads(content)
        lists = {part.name: record[part.name] for part in fields(cls)}
        if not all(isinstance(strings, list) and set(map(type, strings)) <= {str} for strings in lists.values()):
            raise ValueError("its rules are not lists of strings")
        return cls(**{kind: tuple(strings) for kind, strings in lists.items()})
