"""The options that every command reading annotations shares."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from evertag.data.findings import quote
from evertag.data.readers.detection import FORMATS
from evertag.data.readers.offsets import UNITS
from evertag.errors import EvertagError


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
    types: str | None = None,
    rename: Sequence[str] | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    tag_names: str | None = None,
    tag_column: str | None = None,
    text_column: str | None = None,
    offsets: str | None = None,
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


def _renames(values: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for value in values:
        for pair in value.split(",") if value.count("=") > 1 else [value]:
            old, _, new = (part.strip() for part in pair.partition("="))
            if not old or not new or "=" in new:
                raise EvertagError(f"--rename {quote(pair)} is not a pair of names. Write it as in PERSON=PER.")
            if names.setdefault(old, new) != new:
                raise EvertagError(f"--rename gives {old} two names, {names[old]} and {new}. Keep one.")
    return names
