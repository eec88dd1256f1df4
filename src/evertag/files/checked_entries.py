"""Entries of the cache that list their files' checksums, so that a damaged one is made again and never used."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError

from evertag.files.cache import CacheUnusable, discard_entry, find_entry, make_entry
from evertag.files.checksums import checksum, short_digest

T = TypeVar("T")
Read = Callable[[Path, dict[str, Any]], T]
"""From an entry's folder and its contents: what its writer returned, and the checksums under "files"."""
_CONTENTS = "contents.json"


def read_entry(name: str, read: Read[T]) -> T | None:
    folder = find_entry(name)
    if folder is None:
        return None
    try:
        contents, digest = json.loads((folder / _CONTENTS).read_bytes())
        is_whole = digest == short_digest([json.dumps(contents)])
        if is_whole and all(checksum(folder / file) == expected for file, expected in contents["files"].items()):
            return read(folder, contents)
    except (OSError, ValueError, TypeError):
        pass
    discard_entry(name)
    return None


def write_entry(name: str, write: Callable[[Path], dict[str, Any]], read: Read[T]) -> T:
    """Make the entry, unless another process has by now, and read it."""

    def write_with_contents(folder: Path) -> None:
        try:
            contents = write(folder)
        except SafetensorError as error:  # as on a full disk
            raise OSError(error) from error
        contents["files"] = {path.name: checksum(path) for path in sorted(folder.iterdir())}
        (folder / _CONTENTS).write_text(json.dumps([contents, short_digest([json.dumps(contents)])]))
        for name in contents["files"]:
            shutil.copymode(folder / _CONTENTS, folder / name)  # safetensors makes its files private

    folder = make_entry(name, write_with_contents)
    found = read_entry(name, read)
    if found is None:
        raise CacheUnusable(f"{folder}: it was deleted or damaged as soon as it was made. Raise EVERTAG_CACHE_GB.")
    return found
