"""Check the Python API's arguments at the door. Each function gives the value in the one form that is used inside."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from evertag.errors import EvertagError
from evertag.text.documents import Document

T = TypeVar("T")


def refuse(name: str, given: object, wanted: str) -> NoReturn:
    shown = reprlib.repr(given) if isinstance(given, str | Real | None) else f"of type {type(given).__name__}"
    raise EvertagError(f"{name} is {shown}. Give {wanted}.")


def instance(name: str, given: object, kind: type[T], wanted: str) -> T:
    return given if isinstance(given, kind) else refuse(name, given, wanted)


def number(name: str, given: Any, most: float, wanted: str = "a number") -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 <= float(given) <= most:
        refuse(name, given, f"{wanted} from 0 to {most:g}")
    return float(given)


def whole(name: str, given: Any, *, least: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not least <= int(given) < 2**31:
        refuse(name, given, f"a whole number from {least}")
    return int(given)


def switch(name: str, given: Any) -> bool:
    """Any string would count as true, "false" too."""
    fits = given is None or isinstance(given, Integral) or getattr(given, "dtype", None) == "bool"
    return bool(given) if fits else refuse(name, given, "True or False")


def path(name: str, given: object) -> Path:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    return Path(text).expanduser() if isinstance(text, str) and "\0" not in text else refuse(name, given, "a path")


def several(name: str, given: Any, wanted: str) -> Iterable[Any]:
    """To go through a dict or a DataFrame gives its keys, which is never what was meant."""
    if isinstance(given, Mapping) or hasattr(given, "columns") or hasattr(given, "column_names"):
        refuse(name, given, f"{wanted}, such as one of its columns or its values")
    return given if isinstance(given, Iterable) and not isinstance(given, bytes) else refuse(name, given, wanted)


def strings(name: str, given: object) -> list[str]:
    """One string stands for a list of it."""
    items = [given] if isinstance(given, str) else several(name, given, "a list of strings")
    return [str(instance(f"Item {i} of {name}", item, str, "a string")) for i, item in enumerate(items, 1)]


def by_type(name: str, given: object) -> dict[str, Any]:
    found = instance(name, {} if given is None else given, Mapping, "a dict whose keys are types")  # type: ignore[type-abstract]
    return dict(zip(strings(f"the keys of {name}", list(found)), found.values(), strict=True))


def documents(name: str, given: object) -> Iterator[Document]:
    """Lazily: an item is checked when it is reached."""
    if isinstance(given, str | os.PathLike | Document):
        raise EvertagError("Expected a list of documents or texts. To read a file, pass evertag.read(path).")
    return (_document(item, i) for i, item in enumerate(several(name, given, "a list of documents or texts"), 1))


def _document(item: object, position: int) -> Document:
    if not isinstance(item, Document | str):
        raise EvertagError(f"Item {position} is a {type(item).__name__}. Give a string or an evertag.Document.")
    return Document(str(item)) if isinstance(item, str) else item


def model_name(name: str, value: Any) -> str | None:
    """A Hugging Face name or a folder, if one is given."""
    if value is None:
        return None
    path(name, value)
    return os.fspath(value)
