"""Write and read model folders so that a kill, a full disk or a second writer never costs the model.

A new folder is written aside and renamed into place. An existing one is updated through its journal.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError

from evertag import arguments
from evertag.encoder.checkpoint import Place
from evertag.encoder.checkpoint_files import CONFIG, PICKLED, SAFETENSORS, has_any
from evertag.errors import EvertagError
from evertag.files.checksums import checksum, short_digest
from evertag.files.locks import lock
from evertag.model.manifest import MANIFEST, MEMORY, Manifest, damaged, has_checksum
from evertag.storage.card import model_card
from evertag.storage.history import describe_step
from evertag.storage.journal import COMMIT, STAGING, finish_commit, manifest_if_readable, sync_folder

T = TypeVar("T")
Folder = str | os.PathLike[str]
_GIT_ATTRIBUTES = ".gitattributes"
_NAME_ANOTHER = "Name a folder that you can write to."
# A reader that is overtaken by a writer this many times in a row gives up.
_MAX_READS = 5


@dataclass(frozen=True)
class Destination:
    """A folder that this process alone may write, from `reserve`. `work` is for what only outlives a failed run."""

    path: Path
    work: Path
    overwrite: bool

    def __fspath__(self) -> str:
        return str(self.path)

    def check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise EvertagError(f"{self.path} is a file. Name a folder to save the model in.")
        finish_commit(self.path)
        if not _contents(self.path):
            return
        if not _holds_tagger(self.path):
            found = "another kind of model" if has_any(self.path, SAFETENSORS, PICKLED) else "files and no model"
            raise EvertagError(f"{self.path} holds {found}, so evertag will not write there. Name a new folder.")
        if not self.overwrite:
            raise EvertagError(f"{self.path} already holds a model. Name a new folder, or pass --overwrite.")

    def save(self, write: Callable[[Path, Place], Manifest]) -> Manifest:
        """`write` puts the model's files in the folder it is given, and returns its manifest."""
        existing = self.path.exists()
        staging = self.path / STAGING if existing else self.work / "staging"
        known: dict[str, str] = {}

        def place(name: str, content: memoryview, its_checksum: str) -> None:
            known[name] = its_checksum
            is_there = (self.path / name).is_file() and checksum(self.path / name) == its_checksum
            if not is_there:
                (staging / name).write_bytes(content)

        try:
            self.check()
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(parents=True)
            manifest = self._stage(staging, write(staging, place), known)
            staging.rename(self.path / COMMIT if existing else self.path)
        except (OSError, SafetensorError) as error:
            raise EvertagError(
                f"{self.path}: the model could not be written ({error}). Whatever was there is unchanged. "
                "Free some space or fix the permissions, and run again."
            ) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        sync_folder(self.path if existing else self.path.parent)
        finish_commit(self.path)
        shutil.rmtree(self.work, ignore_errors=True)
        return manifest

    def _stage(self, staging: Path, manifest: Manifest, known: Mapping[str, str]) -> Manifest:
        """The files with `known` checksums are not hashed again. Those that the folder has already are not staged."""
        hashed = {path.name: checksum(path) for path in staging.iterdir() if path.name not in known}
        manifest = replace(manifest, files=dict(sorted({**hashed, **known}.items())), card=())
        if name := self._card_name():
            (staging / name).write_text(model_card(manifest), encoding="utf-8", errors="backslashreplace")
            manifest = replace(manifest, card=(name, checksum(staging / name)))
        if not (self.path / _GIT_ATTRIBUTES).exists():
            (staging / _GIT_ATTRIBUTES).write_bytes(
                b"# Git must not change line ends: the files have checksums.\n* -text\n"
            )
        (staging / MANIFEST).write_text(manifest.to_json(), encoding="utf-8")
        # A file keeps the mode of the one that it replaces. A new one gets the model's, whatever its writer chose.
        usual = next(path for path in (self.path / MANIFEST, self.path / CONFIG, staging / MANIFEST) if path.exists())
        usual_mode = usual.stat().st_mode
        for path in staging.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            replaced = self.path / path.name
            path.chmod(replaced.stat().st_mode if replaced.exists() else usual_mode)
        sync_folder(staging)
        return manifest

    def _card_name(self) -> str | None:
        """A README that someone else wrote or edited is theirs."""
        old = manifest_if_readable(self.path)
        for name in ("README.md", "EVERTAG.md"):
            if not (self.path / name).exists():
                return name
            if old and old.card[:1] == (name,) and has_checksum(self.path / name, old.card[-1]):
                return name
        return None


@contextmanager
def reserve(folder: Folder, *, overwrite: bool) -> Iterator[Destination]:
    """Lock `folder` against other writers, and make sure now that a model can be saved there later."""
    if isinstance(folder, Destination):  # It is reserved already.
        yield folder
        return
    path = arguments.path("The folder", folder).resolve()
    overwrite = arguments.switch("overwrite", overwrite)
    work = work_folder(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path if path.is_dir() else path.parent).close()
    except OSError as error:
        raise EvertagError(f"{path}: cannot write there ({error}). {_NAME_ANOTHER}") from error
    with lock(work.with_name(f"{work.name}.lock"), wait=False, remedy=_NAME_ANOTHER, remove=True) as taken:
        if not taken:
            raise EvertagError(f"{path}: another process is writing this model. Wait for it to finish.")
        try:
            destination = Destination(path, work, overwrite)
            destination.check()
            yield destination
        finally:
            with suppress(OSError):
                work.rmdir()


def work_folder(path: Path) -> Path:
    """Beside the model, or inside it where the folder above cannot be written, as with a mounted volume."""
    path = path.expanduser().resolve()
    inside = path.is_dir() and not os.access(path.parent, os.W_OK)
    return path / ".evertag-work" if inside else path.with_name(f".{path.name}.evertag")


def read_whole(folder: Path, read: Callable[[Manifest | None], T]) -> T:
    """Call `read` with the folder's verified manifest, if it has one; again if it was updated meanwhile."""
    for _ in range(_MAX_READS):
        finish_commit(folder)
        before = stamp(folder)
        try:
            manifest = _read_verified_manifest(folder)
            result = read(manifest)
            if manifest and manifest.edited:  # Last, since `read` may be able to say what was edited.
                raise damaged(folder, "it was edited, and no longer matches its digest")
        except (EvertagError, OSError):
            if stamp(folder) == before:
                raise
        else:
            if stamp(folder) == before:
                return result
    raise EvertagError(f"{folder}: the model keeps changing while it is read. Wait for its writer to finish.")


def stamp(folder: Path) -> str:
    """Cheap to take, and different whenever the model in `folder` is."""
    parts: list[object] = [(folder / COMMIT).exists()]
    for name in (MANIFEST, CONFIG, "model.safetensors"):
        with suppress(OSError):
            status = (folder / name).stat()
            parts.append((name, status.st_ino, status.st_size, status.st_mtime_ns))
    return short_digest(parts)


def _read_verified_manifest(folder: Path) -> Manifest | None:
    if not (folder / MANIFEST).exists():
        if (folder / MEMORY).exists():
            raise EvertagError(f"{folder}: it has {MEMORY} but no {MANIFEST}. Restore that file from a copy.")
        return None
    manifest = Manifest.read(folder)
    manifest.verify(folder)
    try:
        for step in manifest.steps:
            describe_step(step)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged(folder, f"its history has a fault: {error!r}") from error
    return manifest


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".evertag-")] if folder.is_dir() else []


def _holds_tagger(folder: Path) -> bool:
    """Ours, or someone else's token classifier."""
    if (folder / MANIFEST).exists():
        return True
    try:
        kinds = json.loads((folder / CONFIG).read_bytes())["architectures"]
        return has_any(folder, SAFETENSORS) and any("TokenClassification" in kind for kind in kinds)
    except (OSError, ValueError, LookupError, TypeError):
        return False
