"""Read annotations, in whatever format they come."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from evertag import arguments
from evertag.annotations.corpora import read_corpora
from evertag.annotations.detection import FORMATS
from evertag.annotations.drafts import Context
from evertag.annotations.offsets import UNITS
from evertag.annotations.repairs import clean_type, finish
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.sources import as_list
from evertag.text.documents import Document, annotated_types
from evertag.text.findings import Findings, quote, raise_errors, warn_about

if TYPE_CHECKING:
    from datasets import Dataset

Data: TypeAlias = "str | os.PathLike[str] | Dataset | Sequence[str | os.PathLike[str] | Dataset]"

_COLUMN = (str | int, "a heading, a key, or a number from 1")
_KINDS: dict[str, tuple[Any, str]] = {
    "types": (Iterable, 'a list of names, as in ["DRUG"]'),
    "tag_names": (Sequence[str], 'a list of strings, as in ["O", "B-PER", "I-PER"]'),
    "tag_column": _COLUMN,
    "text_column": _COLUMN,
    "nested": (bool, "True or False"),
}
"""The type of each option that is not a string, and how to ask for it."""


def read(
    source: Data,
    *,
    format: str | None = None,
    types: Iterable[str] | None = None,
    rename: Mapping[str, str] | None = None,
    encoding: str | None = None,
    tag_names: Sequence[str] | None = None,
    tag_column: str | int | None = None,
    text_column: str | int | None = None,
    offsets: str | None = None,
    nested: bool = False,
) -> list[Document]:
    """Read annotated documents. Whatever is repaired or left out is told in an `EvertagWarning`.

    Args:
        source: A file, a folder, "-" for standard input, a `datasets.Dataset`, or a list of these.
        format: Overrides detection, with a name that `--input-format` takes, such as "conll" or "label-studio".
        types: What every file is annotated for, by the names after `rename`. Entities of other types are left out.
            By default each file is annotated for the types found in it.
        rename: Old type names to new. Several may share a new name.
        encoding: For files with no byte-order mark that are neither UTF-8 nor Windows-1252.
        tag_names: What numbered tags mean, starting with 0.
        tag_column: The column (by heading, or by number from 1) or the JSON key that holds the tags or spans.
        text_column: The same for the words or the text.
        offsets: What span offsets count, such as "code-points" or "utf-16", where the file leaves it open.
        nested: Keep entities of different types that overlap. Otherwise the longest wins, as it always does within
            one type.

    Raises:
        EvertagError: With the place, the fact and the remedy.
    """
    documents, findings = read_with_findings(
        source,
        format=format,
        types=types,
        rename=rename,
        encoding=encoding,
        tag_names=tag_names,
        tag_column=tag_column,
        text_column=text_column,
        offsets=offsets,
        nested=nested,
    )
    raise_errors(findings)
    warn_about(findings)
    return documents


def read_with_findings(
    source: Data,
    *,
    types: Iterable[str] | None = None,
    rename: Mapping[str, str] | None = None,
    nested: bool = False,
    **options: Any,
) -> tuple[list[Document], Findings]:
    """As `read`, but faulty spans and repairs are returned. Only a file that cannot be read at all raises."""
    _check_arguments(types=types, nested=nested, **options)
    if rename is not None:
        arguments.instance("rename", rename, Mapping, 'a dict, as in {"PERSON": "PER"}')  # type: ignore[type-abstract]
    context = _context(**options)
    wanted = None if types is None else _type_names([types] if isinstance(types, str) else types, "--types")
    new_names = {clean_type(str(old)): _type_names([new], "--rename")[0] for old, new in (rename or {}).items()}
    if not (sources := as_list(source)):
        raise EvertagError("No annotations were given. Name at least one file or folder.")

    corpora: list[tuple[str, list[Document]]] = []
    stated: set[str] = set()
    for one in sources:
        with limits.memory_for(str(one)):
            for name, drafts in read_corpora(one, context):
                stated.update(map(clean_type, {mark.type for draft in drafts for mark in draft.marks}))
                documents = finish(
                    drafts, name, types=wanted, rename=new_names, nested=nested, findings=context.findings
                )
                corpora.append((name, documents))
    for old in sorted(new_names.keys() - stated):
        message = f"--rename names {quote(old)}, which no entity has.{_suggest(old, stated)}"
        context.findings.warning("unused-rename", corpora[0][0] if len(corpora) == 1 else "", message)
    if wanted:
        _note_absent_types(corpora, wanted, {new_names.get(name, name) for name in stated}, context.findings)
    return [document for _, documents in corpora for document in documents], context.findings


def _check_arguments(**given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            kind, wanted = _KINDS.get(name, (str, "a string"))
            arguments.validated(name, value, kind, wanted)


def _context(*, tag_column: str | int | None = None, text_column: str | int | None = None, **options: Any) -> Context:
    for key, option, choices in (("format", "--input-format", FORMATS), ("offsets", "--offsets", UNITS)):
        if options.get(key) not in (None, *choices):
            raise EvertagError(f"{option} {quote(options[key])} is not known. Choose from: {', '.join(choices)}.")
    return Context(
        tag_column=None if tag_column is None else str(tag_column),
        text_column=None if text_column is None else str(text_column),
        **options,
    )


def _type_names(names: Iterable[str], option: str) -> list[str]:
    cleaned = list(dict.fromkeys(clean_type(name) if isinstance(name, str) else "" for name in names))
    if not cleaned or "" in cleaned or "O" in cleaned:
        raise EvertagError(
            f"{option} needs type names, and neither O, a number nor an empty name is one. "
            "To leave a type out, list the others with --types."
        )
    return cleaned


def _suggest(name: str, names: Iterable[str]) -> str:
    by_case = {other.casefold(): other for other in sorted(names)}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return f" Did you mean {quote(by_case[close[0]])}?" if close else ""


def _note_absent_types(
    corpora: Sequence[tuple[str, list[Document]]], wanted: Sequence[str], found: set[str], findings: Findings
) -> None:
    for name, documents in corpora:
        present = {entity.type for document in documents for entity in document.entities}
        claimed = set(annotated_types(documents))
        for absent in (type_name for type_name in wanted if type_name not in present):
            if absent not in found:
                message = f"--types names {quote(absent)}, which no entity has.{_suggest(absent, found)}"
                findings.warning("absent-type", name, message)
            elif absent in claimed:
                message = (
                    f"has no {absent}, and --types says that it is annotated for it, so nothing in it counts as "
                    f"{absent}. Without --types, each file is annotated for its own types only."
                )
                findings.warning("absent-type", name, message)
