"""Routes that take files in and give them out. Each reply has the warnings that the command line would print."""

import base64
import io
import os
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Base64Bytes, BaseModel

import evertag
from evertag.annotations.converting import Target, pieces
from evertag.documents.sheets import AmbiguousColumnError
from evertag.documents.texts import read_texts
from evertag.files.sources import in_memory
from evertag.serve.limits import Refusal
from evertag.serve.replies import Reply
from evertag.serve.teach.definitions import OfType
from evertag.serve.teach.review import Change, OfTypes
from evertag.teaching.device_lock import taking_turns
from evertag.text.findings import count

_ONE_LISTENER = threading.Lock()  # Python's warnings are caught for the whole process


class File(BaseModel):
    name: str
    data: Base64Bytes


class Upload(BaseModel):
    files: list[File]
    column: str | None = None


class Import(Change):
    files: list[File]
    replace: bool = False


class Source(BaseModel):
    name: str


class Table(OfTypes):
    rows: Literal["documents", "mentions"]
    format: Literal["csv", "xlsx"]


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


def _add_texts(project: evertag.Project, upload: Upload) -> dict[str, Any]:
    """One file's fault does not hold back the others. A sheet whose text column is in doubt is asked about."""
    documents: list[evertag.Document] = []
    undecided = []
    faults = []
    with _collecting_warnings() as told:
        for position, file in enumerate(upload.files):
            try:
                source = in_memory(_check_plain_name(file.name), file.data)
                documents += list(read_texts(source, text_column=upload.column))
            except AmbiguousColumnError as error:
                undecided.append({"file": position, "columns": error.columns})
            except evertag.EvertagError as error:
                faults.append(str(error))
        if len(faults) == len(upload.files):
            raise evertag.EvertagError("\n".join(faults))
        n_added = project.add_texts(documents)
    return {"added": n_added, "undecided": undecided, "warnings": [*faults, *told]}


def _add_answers(project: evertag.Project, given: Import) -> dict[str, Any]:
    """Some formats are several files, so they are laid in a folder, whose name is kept out of the messages."""
    if len({file.name.casefold() for file in given.files}) < len(given.files):
        raise evertag.EvertagError("Two of these files have the same name. Add them one at a time.")
    with tempfile.TemporaryDirectory(prefix="evertag-") as folder:
        paths = [Path(folder, _check_plain_name(file.name)) for file in given.files]
        for path, file in zip(paths, given.files, strict=True):
            path.write_bytes(file.data)

        def tidy(message: str) -> str:
            return message.replace(folder + os.sep, "").replace(folder, "These files")

        is_brat = any(path.suffix == ".ann" for path in paths)  # that format is read a folder at a time
        try:
            with _collecting_warnings() as told:
                read = evertag.read([Path(folder)] if is_brat else paths, nested=True)
                documents = [replace(document, place=tidy(document.place)) for document in read]
                n_added = project.add_answers(documents, replace=given.replace, change=given.change)
        except evertag.EvertagError as error:
            raise evertag.EvertagError(tidy(str(error))) from error
    return {"added": n_added, "warnings": list(map(tidy, told))}


def _tell_what_exports_lack(types: Sequence[dict[str, Any]]) -> list[str]:
    told = []
    ruled = [one["name"] for one in types if one["terms"] or one["patterns"] or one["always"] or one["never"]]
    if ruled:
        told.append(
            f"The file has answers only, without the examples and rules of {', '.join(ruled)}. "
            "A saved model or a pack has those too."
        )
    if n_by_model := sum(one["by_model"] for one in types):
        told.append(f"It has {count(n_by_model, 'answer')} from a language model, which it does not tell from yours.")
    return told


def _download(content: bytes, told: list[str]) -> dict[str, Any]:
    return {"data": base64.b64encode(content).decode(), "warnings": told}


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.post("/texts")
    def add_texts(given: Upload) -> Reply:
        return Reply(_add_texts(project, given))

    @router.post("/remove-texts")
    def remove_texts(given: Source) -> Reply:
        return Reply(project.remove_texts(given.name))

    @router.post("/import")
    def import_answers(given: Import) -> Reply:
        return Reply(_add_answers(project, given))

    @router.post("/export")
    def export_answers(asked: Export) -> Reply:
        with _collecting_warnings() as told:
            content = "".join(pieces(project.answers(), asked.format))
        return Reply(_download(content.encode(), told + _tell_what_exports_lack(project.status()["types"])))

    @router.post("/table")
    def table(asked: Table) -> Reply:
        content = io.BytesIO()
        with _collecting_warnings() as told:
            project.write_table(content, asked.type, rows=asked.rows, format=asked.format)
        return Reply(_download(content.getvalue(), told))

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
