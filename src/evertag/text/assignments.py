"""Read the `NAME=VALUE` arguments of the command line, and of a method's brackets in `bench`."""

from collections.abc import Iterable

from evertag.errors import EvertagError
from evertag.text.findings import quote


def split_assignment(argument: str, place: str, example: str) -> tuple[str, str]:
    """The name, and the value exactly as it was typed, since a pattern's white space may matter."""
    name, _, value = argument.partition("=")
    if not name.strip() or not value.strip():
        raise EvertagError(f"{place}: {quote(argument)} is not a pair. Write NAME=VALUE, as in {example}.")
    return name.strip(), value


def read_assignments(arguments: Iterable[str] | None, place: str, example: str) -> dict[str, str]:
    """Values by name. A name cannot have two."""
    values: dict[str, str] = {}
    for argument in arguments or ():
        name, value = split_assignment(argument, place, example)
        if values.setdefault(name, value.strip()) != value.strip():
            raise EvertagError(f"{place}: {name} is given twice, as {values[name]} and {value.strip()}. Give it once.")
    return values


def read_settings(arguments: Iterable[str] | None, place: str) -> dict[str, str]:
    """The same for settings, whose names may be spelled with hyphens, as options are."""
    return {name.replace("-", "_"): value for name, value in read_assignments(arguments, place, "epochs=5").items()}
