"""Routes that take files in and give them out. Each reply has the warnings that the command line would print."""

import base64
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from pydantic import Base64Bytes, BaseModel

import evertag
from evertag.annotations.converting import Target, pieces
from evertag.documents.texts import read_texts
from evertag.serve.limits import Refusal
from evertag.serve.replies import Reply
from evertag.serve.teach.review import OfType
from evertag.teaching.device_lock import taking_turns

_ONE_LISTENER = threading.Lock()  # Python's warnings are caught for the whole process


class File(BaseModel):
    name: str
    data: Base64Bytes


class Upload(BaseModel):
    files: list[File]
    column: str | None = None


class Export(BaseModel):
    format: Target


class Saving(BaseModel):
    name: str
    overwrite: bool = False


def _check_plain_name(name: str) -> str:
    if not name.strip(". ") or not name.isprintable() or "/" in name or "\\" in name or Path(name).name != name:
        raise evertag.EvertagError(f"{name!r} is not a plain name. Give one without slashes.")
    return name


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    """Give a list that, once the block ends, has the warnings raised in it."""
    told: list[str] = []
    with _ONE_LISTENER, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", evertag.EvertagWarning)
        yield told
    told += [str(one.message) for one in caught if issubclass(one.category, evertag.EvertagWarning)]


def _add_files(files: Sequence[File], add: Callable[[list[Path]], int]) -> Reply:
    """The readers take paths, so the files are laid in a folder, whose name is kept out of the messages."""
    if len({file.name.casefold() for file in files}) < len(files):
        raise evertag.EvertagError("Two of these files have the same name. Add them one at a time.")
    with tempfile.TemporaryDirectory(prefix="evertag-") as folder:
        paths = [Path(folder, _check_plain_name(file.name)) for file in files]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file.data)

        def tidy(message: str) -> str:
            return message.replace(folder + os.sep, "").replace(folder, "These files")

        is_brat = any(path.suffix == ".ann" for path in paths)  # that format is read a folder at a time
        try:
            with _collecting_warnings() as told:
                added = add([Path(folder)] if is_brat else paths)
        except evertag.EvertagError as error:
            raise evertag.EvertagError(tidy(str(error))) from error
    return Reply({"added": added, "warnings": list(map(tidy, told))})


def _download(content: bytes, told: list[str]) -> dict[str, Any]:
    return {"data": base64.b64encode(content).decode(), "warnings": told}


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.post("/texts")
    def add_texts(given: Upload) -> Reply:
        return _add_files(
            given.files, lambda paths: project.add_texts(list(read_texts(paths, text_column=given.column)))
        )

    @router.post("/import")
    def import_answers(given: Upload) -> Reply:
        return _add_files(given.files, lambda paths: project.add_answers(evertag.read(paths, nested=True)))

    @router.post("/export")
    def export_answers(asked: Export) -> Reply:
        with _collecting_warnings() as told:
            content = "".join(pieces(project.answers(), asked.format))
        return Reply(_download(content.encode(), told))

    @router.post("/pack")
    def pack(asked: OfType) -> Reply:
        with tempfile.TemporaryDirectory(prefix="evertag-") as folder, taking_turns():
            path = Path(folder, "type.pack")
            project.tagger().pack([asked.type], path)
            return Reply(_download(path.read_bytes(), []))

    @router.post("/save")
    def save(given: Saving) -> Reply:
        """Only beside the project: whoever has the page does not get the run of the disk."""
        folder = project.path.absolute().with_name(_check_plain_name(given.name.strip()))
        if Path(project.status()["model"]) == folder.resolve():
            raise evertag.EvertagError(f"{given.name} is the model that this project starts from. Give another name.")
        if folder.exists() and not given.overwrite:
            raise Refusal(409, f"{given.name} exists already.")
        with _collecting_warnings() as told, taking_turns():
            project.tagger().save(folder, overwrite=given.overwrite)
        return Reply({"folder": os.fspath(folder), "warnings": told})

    return router
