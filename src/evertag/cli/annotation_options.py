"""The options that every command reading annotations shares."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer

from evertag.annotations.detection import FORMATS
from evertag.annotations.offsets import UNITS
from evertag.errors import EvertagError
from evertag.text.assignments import read_assignments
from evertag.text.findings import quote


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False, rich_help_panel="Reading annotations")


Types = Annotated[
    str | None,
    _option("--types", "A,B", "What every file is annotated for; other types are left out. Default: its own types."),
]
Rename = Annotated[list[str] | None, _option("--rename", "OLD=NEW", "Rename a type, before --types. Repeatable.")]
InputFormat = Annotated[str | None, _option("--input-format", "NAME", f"Overrides detection: {', '.join(FORMATS)}.")]
Encoding = Annotated[
    str | None, _option("--encoding", "NAME", "For files that are not UTF-8, UTF-16 or Windows-1252, such as cp1251.")
]
TagNames = Annotated[str | None, _option("--tag-names", "O,B-X,I-X", "What numbered tags mean, starting with 0.")]
TagColumn = Annotated[
    str | None, _option("--tag-column", "NAME|N", "The column or JSON key of the tags or spans. Columns count from 1.")
]
TextColumn = Annotated[str | None, _option("--text-column", "NAME|N", "The column or JSON key of the words or text.")]
Offsets = Annotated[str | None, _option("--offsets", "UNIT", f"What span offsets count: {', '.join(UNITS)}.")]


def reading_options(
    *,
    types: Types = None,
    rename: Rename = None,
    input_format: InputFormat = None,
    encoding: Encoding = None,
    tag_names: TagNames = None,
    tag_column: TagColumn = None,
    text_column: TextColumn = None,
    offsets: Offsets = None,
) -> dict[str, Any]:
    """Keyword arguments for `read` and `read_checked`."""
    return {
        "format": input_format,
        "types": None if types is None else [name.strip() for name in types.split(",") if name.strip()],
        "rename": _renames(rename or ()),
        "encoding": encoding,
        "tag_names": None if tag_names is None else [name.strip() for name in tag_names.split(",")],
        "tag_column": tag_column,
        "text_column": text_column,
        "offsets": offsets,
    }


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. They reach its `**options` as `reading_options` returns them."""
    shared = inspect.signature(reading_options).parameters
    declared = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]

    @wraps(command)
    def run(**given: Any) -> None:
        options = reading_options(**{name: given.pop(name) for name in shared})
        command(**given, **options)

    # Typer builds the command line from the signature and the annotations.
    parameters = [*declared, *shared.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _renames(values: Sequence[str]) -> dict[str, str]:
    """One value may hold several pairs, parted by commas."""
    pairs = [pair for value in values for pair in (value.split(",") if value.count("=") > 1 else [value])]
    names = read_assignments(pairs, "--rename", "PERSON=PER")
    for old, new in names.items():
        if "=" in new:
            raise EvertagError(f"--rename: {quote(f'{old}={new}')} is not a pair of names. Write it as in PERSON=PER.")
    return names
