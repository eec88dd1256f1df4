"""Turn the terms, patterns and never strings that a step is given into rules."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.rules.bounds import check_rules
from evertag.rules.pattern_syntax import name_the_group
from evertag.rules.rule_set import Rules, join_name, split_name
from evertag.rules.term_lists import read_terms
from evertag.text.findings import quote

_FLAGS = {"terms": "--terms", "patterns": "--pattern", "never": "--never"}


def gather_rules(*, terms: object, patterns: object, never: object) -> dict[str, Rules]:
    """From `Tagger.learn`'s arguments."""
    rules: dict[str, Rules] = {}
    for kind, given in {"terms": terms, "patterns": patterns, "never": never}.items():
        for name, value in arguments.by_type(kind, given).items():
            place = f"{_FLAGS[kind]} {name}"
            if name.strip() in ("", "O") or name != " ".join(name.split()):
                raise EvertagError(f"{place}: that name is empty, reserved or has stray white space. Choose another.")
            if kind == "patterns":
                added = Rules(patterns=tuple(map(name_the_group, arguments.strings(place, value))))
            else:
                listed = _make_terms(_read_strings(value, name, place), place)
                added = listed if kind == "terms" else Rules(never=listed.terms)
            if not added:
                raise EvertagError(f"{place}: the list is empty. Give at least one, or leave it out.")
            check_rules(added, place)
            rules[name] = rules.get(name, Rules()) + added
    return rules


def _read_strings(given: object, type_name: str, place: str) -> list[str]:
    """From a list, a dict of terms and their clean names, or the path of a file."""
    if isinstance(given, str | os.PathLike):
        return read_terms(Path(given).expanduser(), type_name)
    if isinstance(given, Mapping):
        given = map(join_name, arguments.strings(place, list(given)), arguments.strings(place, list(given.values())))
    return [string.strip() for string in arguments.strings(place, given) if string.strip()]


def _make_terms(entries: Iterable[str], place: str) -> Rules:
    terms = []
    names: dict[str, str] = {}
    for entry in entries:
        term, name = split_name(entry)
        terms.append(term)
        if name and names.setdefault(term, name) != name:
            warn(f"{place}: {quote(term)} has two names. It keeps {quote(names[term])}, and not {quote(name)}.")
    return Rules(terms=tuple(terms), names=tuple(names.items()))


def check_never(rules: Mapping[str, Rules], types: Collection[str]) -> None:
    """`types` are those that the model will have, apart from these rules."""
    for name, of_type in rules.items():
        if name not in types and not of_type.terms and not of_type.patterns:
            raise EvertagError(f"--never {name}: the model has no such type. Its types are: {', '.join(types)}.")
