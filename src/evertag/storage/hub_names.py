"""Tell a model's folder from a name on the Hugging Face hub, where anyone may own a name such as `models/best`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

HUB_PREFIX = "hf://"
_NAME = re.compile(r"(?P<repository>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>\w[\w.+-]*(/\w[\w.+-]*)*))?", re.ASCII)
_USUAL_FOLDER = re.compile(
    r"((my|saved|trained)[_-]?)?(model|checkpoint|ckpt|out|output|run|result|export|experiment|artifact|weight)s?"
    r"|build|cache|data|deploy|dist|logs|saved|temp|tmp|work|.*/checkpoint-\d+",
    re.IGNORECASE,
)
_ALIKE = 0.8  # difflib's ratio. Two swapped letters in a name of six give 0.83.


@dataclass(frozen=True)
class HubName:
    """A repository on the hub, and a branch, tag or commit of it."""

    repository: str
    revision: str = "main"

    @classmethod
    def parse(cls, name: str) -> "HubName | None":
        match = _NAME.fullmatch(name.removeprefix(HUB_PREFIX))
        return cls(match["repository"], match["revision"] or "main") if match else None

    @property
    def is_pinned(self) -> bool:
        return bool(re.fullmatch(r"[0-9a-f]{40}", self.revision))

    def __str__(self) -> str:
        return self.repository if self.revision == "main" else f"{self.repository}@{self.revision}"


def is_usual_folder(name: str) -> bool:
    """Such as `models/best`, typed in the wrong directory."""
    return any(_USUAL_FOLDER.fullmatch(part) for part in (name, name.partition("/")[0]))


def resemblance(name: str) -> str | None:
    """A sentence on what the working directory has that `name` may have meant."""
    first, _, rest = name.partition("/")
    if Path(name).is_dir():
        return f"{name} is a folder, and a folder has no revisions."
    if rest and Path(first).is_dir():
        close = _find_alike(rest, Path(first))
        return f"Did you mean {close[0]}?" if close else f"The folder {first} has no {rest}."
    for folder in _find_alike(first, Path()):
        for meant in _find_alike(rest, folder) if rest else [folder]:
            if any((meant / mark).exists() for mark in ("config.json", "evertag.json")):
                return f"Did you mean {meant}?"
    return None


def _find_alike(name: str, parent: Path) -> list[Path]:
    with suppress(OSError):
        folders = {path.name.casefold(): path for path in parent.iterdir() if path.is_dir()}
        return [folders[close] for close in get_close_matches(name.casefold(), folders, cutoff=_ALIKE)]
    return []
