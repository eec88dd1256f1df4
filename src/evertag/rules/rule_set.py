"""What is said of a type outright: its terms, its patterns, and the strings that it never is."""

import json
from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class Rules:
    terms: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(self.counts().values())

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(**{kind: tuple(dict.fromkeys(own + getattr(other, kind))) for kind, own in vars(self).items()})

    def counts(self) -> dict[str, int]:
        return {kind: len(own) for kind, own in vars(self).items()}

    def to_json(self) -> bytes:
        return json.dumps(vars(self), ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")

    @classmethod
    def from_json(cls, content: bytes) -> "Rules":
        record = json.loads(content)
        lists = {part.name: record[part.name] for part in fields(cls)}
        if not all(isinstance(own, list) and set(map(type, own)) <= {str} for own in lists.values()):
            raise ValueError("its rules are not lists of strings")
        return cls(**{kind: tuple(own) for kind, own in lists.items()})
