"""Turn the terms, patterns and never strings that a step is given into rules."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError
from evertag.rules.bounds import check_rules
from evertag.rules.rule_set import Rules
from evertag.rules.term_lists import read_terms


def gather_rules(*, terms: object, patterns: object, never: object) -> dict[str, Rules]:
    """From `Tagger.learn`'s arguments."""
    rules: dict[str, Rules] = {}
    for kind, flag, given in (
        ("terms", "--terms", terms),
        ("patterns", "--pattern", patterns),
        ("never", "--never", never),
    ):
        for name, value in arguments.by_type(kind, given).items():
            place = f"{flag} {name}"
            if name.strip() in ("", "O") or name != " ".join(name.split()):
                raise EvertagError(f"{place}: that name is empty, reserved or has stray white space. Choose another.")
            if kind == "patterns":
                own = arguments.strings(place, value)
            elif isinstance(value, str | os.PathLike):
                own = read_terms(Path(value).expanduser(), name)
            else:
                own = [text for item in arguments.strings(place, value) if (text := item.strip())]
            if not own:
                raise EvertagError(f"{place}: the list is empty. Give at least one, or leave it out.")
            check_rules(new := Rules(**{kind: tuple(own)}), place)
            rules[name] = rules.get(name, Rules()) + new
    return rules


def check_never(rules: Mapping[str, Rules], types: Collection[str]) -> None:
    """`types` are those that the model will have, apart from these rules."""
    for name, own in rules.items():
        if name not in types and not own.terms and not own.patterns:
            raise EvertagError(f"--never {name}: the model has no such type. Its types are: {', '.join(types)}.")
