"""The journal through which an existing model folder is updated, so that the user's other files never move.

The new files are staged inside the folder, one rename turns the staging folder into the commit folder, and from that
moment whoever opens the model finishes moving them in.
"""

import os
from contextlib import suppress
from pathlib import Path

from evertag.encoder.checkpoint_files import stale_files
from evertag.errors import EvertagError
from evertag.model.manifest import MANIFEST, Manifest

STAGING = ".evertag-staging"
COMMIT = ".evertag-commit"


def finish_commit(folder: Path) -> None:
    """Move the committed files into place. It is safe to repeat, and to run in two processes at once."""
    commit = folder / COMMIT
    if not commit.is_dir():
        return
    try:
        _remove_outdated_files(folder, commit)
        # Another process may have moved a file, or all of them, already.
        with suppress(FileNotFoundError):
            manifest_last = sorted(commit.iterdir(), key=lambda path: path.name == MANIFEST)
            for path in manifest_last:
                with suppress(FileNotFoundError):
                    path.replace(folder / path.name)
            sync_folder(folder)
            commit.rmdir()
    except OSError as error:
        raise EvertagError(
            f"{folder}: the new model is safe in {COMMIT} but could not be moved into place ({error}). "
            "Free some space or fix the permissions; the next evertag command that opens the folder finishes the job."
        ) from error


def _remove_outdated_files(folder: Path, commit: Path) -> None:
    old = manifest_if_readable(folder)
    new = manifest_if_readable(commit)
    if new is None:
        return
    if old is not None:
        for name in old.files.keys() - new.files.keys():
            (folder / name).unlink(missing_ok=True)
    for path in stale_files(folder, new.files):
        path.unlink(missing_ok=True)


def manifest_if_readable(folder: Path) -> Manifest | None:
    try:
        return Manifest.read(folder)
    except (EvertagError, FileNotFoundError):
        return None


def sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every system can sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
