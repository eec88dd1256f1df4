"""Write and read model folders so that a kill, a full disk or a second writer never costs the model.

A new folder is written aside and renamed into place. An existing one is updated through a journal inside it, so that
the user's other files never move: the new files are staged, one rename turns the staging folder into the commit
folder, and from that moment whoever opens the model finishes moving them in.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from evertag import arguments
from evertag.encoder.checkpoint_files import PICKLED, SAFETENSORS, has_any, stale_files
from evertag.errors import EvertagError
from evertag.model.manifest import MANIFEST, MEMORY, Manifest, checksum, damaged, has_checksum, short_digest
from evertag.storage.card import model_card
from evertag.storage.history import describe_step

T = TypeVar("T")
Folder = str | os.PathLike[str]
_STAGING, _COMMIT = ".evertag-staging", ".evertag-commit"
_GIT_ATTRIBUTES = ".gitattributes"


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
        _finish_commit(self.path)
        if not _contents(self.path):
            return
        if not _is_model(self.path):
            raise EvertagError(
                f"{self.path} holds files and no model, so evertag will not write there. Name a new folder."
            )
        if not self.overwrite:
            raise EvertagError(f"{self.path} already holds a model. Name a new folder, or pass --overwrite.")

    def save(self, write: Callable[[Path], Manifest]) -> Manifest:
        """`write` puts the model's files in the folder it is given, and returns its manifest."""
        existing = self.path.exists()
        staging = self.path / _STAGING if existing else self.work / "staging"
        try:
            self.check()
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(parents=True)
            manifest = self._stage(staging, write(staging))
            staging.rename(self.path / _COMMIT if existing else self.path)
        except (OSError, SafetensorError) as error:
            raise EvertagError(
                f"{self.path}: the model could not be written ({error}). Whatever was there is unchanged. "
                "Free some space or fix the permissions, and run again."
            ) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _sync(self.path if existing else self.path.parent)
        _finish_commit(self.path)
        shutil.rmtree(self.work, ignore_errors=True)
        return manifest

    def _stage(self, staging: Path, manifest: Manifest) -> Manifest:
        manifest = replace(manifest, files={path.name: checksum(path) for path in sorted(staging.iterdir())}, card=())
        if name := self._card_name():
            (staging / name).write_text(model_card(manifest), encoding="utf-8", errors="backslashreplace")
            manifest = replace(manifest, card=(name, checksum(staging / name)))
        if not (self.path / _GIT_ATTRIBUTES).exists():
            (staging / _GIT_ATTRIBUTES).write_bytes(
                b"# Git must not change line ends: the files have checksums.\n* -text\n"
            )
        (staging / MANIFEST).write_text(manifest.to_json(), encoding="utf-8")
        for path in staging.iterdir():
            path.chmod((staging / MANIFEST).stat().st_mode)  # safetensors makes its files private
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        _sync(staging)
        return manifest

    def _card_name(self) -> str | None:
        """A README that someone else wrote or edited is theirs."""
        ours = old.card if (old := _manifest_if_readable(self.path)) else ()
        for name in ("README.md", "EVERTAG.md"):
            if not (self.path / name).exists() or (ours[:1] == (name,) and has_checksum(self.path / name, ours[-1])):
                return name
        return None


@contextmanager
def reserve(folder: Folder, *, overwrite: bool) -> Iterator[Destination]:
    """Lock `folder` against other writers, and make sure now that a model can be saved there later."""
    if isinstance(folder, Destination):  # reserved already
        yield folder
        return
    path, overwrite = arguments.path("The folder", folder).resolve(), arguments.switch("overwrite", overwrite)
    work = work_folder(path)
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path if path.is_dir() else path.parent).close()
            held.enter_context(_locked(work.with_name(f"{work.name}.lock")))
        except Timeout as error:
            raise EvertagError(f"{path}: another process is writing this model. Wait for it to finish.") from error
        except OSError as error:
            raise EvertagError(f"{path}: cannot write there ({error}). Name a folder that you can write to.") from error
        try:
            destination = Destination(path, work, overwrite)
            destination.check()
            yield destination
        finally:
            with suppress(OSError):
                work.rmdir()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a lock file, and leave none behind. Raises `Timeout` if it is taken.

    The holder removes the file, and a lock on a removed file keeps nobody out. So a lock counts only if `path` is
    still the file that it was before the lock was asked for.
    """
    for _ in range(10):
        with path.open("ab") as before, FileLock(path, timeout=0):
            try:
                same = os.path.samestat(os.fstat(before.fileno()), path.stat())
            except FileNotFoundError:
                same = False
            if same:
                try:
                    yield
                finally:
                    with suppress(OSError):
                        path.unlink()
                return
    with FileLock(path, timeout=0):  # a file system that cannot tell files apart, where nobody removes the lock file
        yield


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Make processes that would all build `folder` wait for the first."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder.with_name(f".{folder.name}.wait")).acquire()
    except OSError as error:
        raise EvertagError(
            f"{folder.parent}: cannot write there ({error}). Set EVERTAG_CACHE to another folder."
        ) from error
    with held:
        yield


def cache_home() -> Path:
    home = os.environ.get("EVERTAG_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "evertag"
    return Path(home).expanduser()


def work_folder(path: Path) -> Path:
    """Beside the model, or inside it where the folder above cannot be written, as with a mounted volume."""
    path = path.expanduser().resolve()
    inside = path.is_dir() and not os.access(path.parent, os.W_OK)
    return path / ".evertag-work" if inside else path.with_name(f".{path.name}.evertag")


def read_whole(folder: Path, read: Callable[[Manifest | None], T]) -> T:
    """Call `read` with the folder's verified manifest, if it has one; again if it was updated meanwhile."""
    for _ in range(5):
        _finish_commit(folder)
        before = stamp(folder)
        try:
            result = read(_verified_manifest(folder))
        except (EvertagError, OSError):
            if stamp(folder) == before:
                raise
        else:
            if stamp(folder) == before:
                return result
    raise EvertagError(f"{folder}: the model keeps changing while it is read. Wait for its writer to finish.")


def stamp(folder: Path) -> str:
    """Cheap to take, and different whenever the model in `folder` is."""
    parts: list[object] = [(folder / _COMMIT).exists()]
    for name in (MANIFEST, "config.json", "model.safetensors"):
        with suppress(OSError):
            status = (folder / name).stat()
            parts.append((name, status.st_ino, status.st_size, status.st_mtime_ns))
    return short_digest(parts)


def folder_checksum(folder: Path, manifest: Manifest | None) -> str:
    """Identifies a model by its contents."""
    if manifest:
        return short_digest([manifest.to_json()])
    weights = SAFETENSORS if has_any(folder, SAFETENSORS) else PICKLED
    paths = (
        path for path in sorted(folder.iterdir()) if path.suffix in (".json", ".safetensors") or path.match(weights)
    )
    return short_digest(map(checksum, paths))


def _verified_manifest(folder: Path) -> Manifest | None:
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


def _finish_commit(folder: Path) -> None:
    """Safe to repeat, and to run in two processes at once. The manifest moves last."""
    commit = folder / _COMMIT
    if not commit.is_dir():
        return
    try:
        old, new = _manifest_if_readable(folder), _manifest_if_readable(commit)
        for name in old.files.keys() - new.files.keys() if old and new else ():
            (folder / name).unlink(missing_ok=True)
        for path in stale_files(folder, new.files) if new else ():
            path.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            for path in sorted(commit.iterdir(), key=lambda path: path.name == MANIFEST):
                with suppress(FileNotFoundError):
                    path.replace(folder / path.name)
            _sync(folder)
            commit.rmdir()
    except OSError as error:
        raise EvertagError(
            f"{folder}: the new model is safe in {_COMMIT} but could not be moved into place ({error}). "
            "Free some space or fix the permissions; the next evertag command that opens the folder finishes the job."
        ) from error


def _manifest_if_readable(folder: Path) -> Manifest | None:
    try:
        return Manifest.read(folder)
    except (EvertagError, FileNotFoundError):
        return None


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".evertag-")] if folder.is_dir() else []


def _is_model(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or (
        (folder / "config.json").exists() and any(folder.glob("model*.safetensors"))
    )


def _sync(folder: Path) -> None:
    with suppress(OSError):  # not every system can sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
