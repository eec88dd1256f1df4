"""Turn the terms, patterns and never strings that a step is given into rules."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError
from evertag.rules.bounds import check_rules
from evertag.rules.rule_set import Rules
from evertag.rules.term_lists import read_terms

_FLAGS = {"terms": "--terms", "patterns": "--pattern", "never": "--never"}


def gather_rules(*, terms: object, patterns: object, never: object) -> dict[str, Rules]:
    """From `Tagger.learn`'s arguments."""
    rules: dict[str, Rules] = {}
    for kind, given in {"terms": terms, "patterns": patterns, "never": never}.items():
        for name, value in arguments.by_type(kind, given).items():
            place = f"{_FLAGS[kind]} {name}"
            if name.strip() in ("", "O") or name != " ".join(name.split()):
                raise EvertagError(f"{place}: that name is empty, reserved or has stray white space. Choose another.")
            strings = arguments.strings(place, value) if kind == "patterns" else _read_strings(value, name, place)
            if not strings:
                raise EvertagError(f"{place}: the list is empty. Give at least one, or leave it out.")
            added = Rules(**{kind: tuple(strings)})
            check_rules(added, place)
            rules[name] = rules.get(name, Rules()) + added
    return rules


def _read_strings(given: object, type_name: str, place: str) -> list[str]:
    """From a list, or the path of a file."""
    if isinstance(given, str | os.PathLike):
        return read_terms(Path(given).expanduser(), type_name)
    return [string.strip() for string in arguments.strings(place, given) if string.strip()]


def check_never(rules: Mapping[str, Rules], types: Collection[str]) -> None:
    """`types` are those that the model will have, apart from these rules."""
    for name, of_type in rules.items():
        if name not in types and not of_type.terms and not of_type.patterns:
            raise EvertagError(f"--never {name}: the model has no such type. Its types are: {', '.join(types)}.")
