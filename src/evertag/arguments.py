"""Check the Python API's arguments at the door. Each function gives the value in the one form that is used inside."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

from evertag.errors import EvertagError
from evertag.text.documents import Document

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
# Seeds and counts go to libraries that take 32 bits.
_LARGEST_WHOLE = 2**31 - 1
_PLAINER = {
    "a valid string": "a string",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid boolean": "True or False",
}


def refuse(name: str, given: object, wanted: str) -> NoReturn:
    shown = reprlib.repr(given) if isinstance(given, str | Real | None) else f"of type {type(given).__name__}"
    raise EvertagError(f"{name} is {shown}. Give {wanted}.")


def validated(name: str, given: object, kind: Any, wanted: str | None = None) -> Any:
    """`given` as the type `kind`, checked strictly by pydantic. NumPy's numbers count as Python's.

    Args:
        wanted: What to ask for if it does not fit. By default that follows from `kind`, and a list's item is named.
    """
    try:
        return _adapter(kind).validate_python(_as_builtin(given), strict=True)
    except ValueError as error:
        from pydantic import ValidationError

        if not isinstance(error, ValidationError):
            raise
        faults = error.errors()
    if wanted is None:
        match faults[0]["loc"]:
            case (int(position),):
                name = f"Item {position + 1} of {name}"
                given = faults[0]["input"]
                faults = faults[:1]
        wanted = describe_wanted(faults)
    refuse(name, given, wanted)


def describe_wanted(faults: Iterable[Mapping[str, Any]]) -> str:
    """What to give instead, in words, from pydantic's errors."""
    wishes = (one["msg"].removeprefix("Input should be ").split(",")[0] for one in faults)
    return ", or ".join(dict.fromkeys(_PLAINER.get(wish, wish) for wish in wishes))


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    """pydantic is imported only here, since `--help` has no use for it. An adapter is slow to build, and is kept."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@cache
def _bounded(kind: type, least: float, most: float) -> Any:
    """Kept, because two equal bounds are different types to the cache of adapters."""
    from pydantic import Field

    return Annotated[kind, Field(ge=least, le=most)]


def _as_builtin(given: Any) -> Any:
    if type(given) in (bool, int, float, str, list):
        return given
    if isinstance(given, Integral):
        return int(given)
    if isinstance(given, Real):
        return float(given)
    if getattr(given, "shape", None) == () and getattr(given, "dtype", None) == "bool":
        return bool(given)
    return given


def instance(name: str, given: object, kind: type[T], wanted: str) -> T:
    """For a class whose fields need no check, and which pydantic need not know."""
    return given if isinstance(given, kind) else refuse(name, given, wanted)


def number(name: str, given: Any, most: float, wanted: str = "a number") -> float:
    return validated(name, given, _bounded(float, 0, most), f"{wanted} from 0 to {most:g}")


def whole(name: str, given: Any, *, least: int) -> int:
    return validated(name, given, _bounded(int, least, _LARGEST_WHOLE), f"a whole number from {least}")


def switch(name: str, given: Any) -> bool:
    """Any string would count as true, "false" too."""
    return bool(validated(name, given, bool | int | None, "True or False"))


def path(name: str, given: object) -> Path:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(text, str) or "\0" in text:
        refuse(name, given, "a path")
    return Path(text).expanduser()


def several(name: str, given: Any, wanted: str) -> Iterable[Any]:
    """To go through a dict or a DataFrame gives its keys, which is never what was meant."""
    if isinstance(given, Mapping) or hasattr(given, "columns") or hasattr(given, "column_names"):
        refuse(name, given, f"{wanted}, such as one of its columns or its values")
    return given if isinstance(given, Iterable) and not isinstance(given, bytes) else refuse(name, given, wanted)


def strings(name: str, given: object) -> list[str]:
    """One string stands for a list of it."""
    items = [given] if isinstance(given, str) else several(name, given, "a list of strings")
    return validated(name, list(items), list[str])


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
