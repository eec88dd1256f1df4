"""Open a project's file together with its starting model."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evertag.errors import EvertagError, explaining_memory, warn
from evertag.files.checksums import short_digest
from evertag.learning.companions import choose_companion
from evertag.model.model import Model
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.records import Records


@dataclass(frozen=True, kw_only=True)
class OpenedProject:
    """A project's file and its starting model. `companion` is what the user chose for it, now or earlier."""

    records: Records
    base: Model
    model_name: str
    companion: str | None


def open_project(path: Path, model: Folder | None, companion: str | None, opening: Opening) -> OpenedProject:
    """A new file is made only once the model has loaded."""
    database = Database(path) if path.exists() else None
    try:
        stored = dict(database.rows("SELECT name, value FROM facts")) if database else {}
        if model is None:
            if "model" not in stored:
                raise EvertagError(
                    f"{path}: is a new project, which needs a model to start from. Name one, with --from."
                )
            model = stored["model"]
            opening = replace(opening, labels=opening.labels or json.loads(stored["labels"]))
        base, chosen = _open_model(model, companion, opening)
        if _had_another_model(stored, chosen, base):
            warn(
                f"{path} was last used with another model. "
                f"Its answers are kept, and will be learned by {chosen['model']}."
            )
        database = database or Database(path)
        _store_changed_facts(database, stored=stored, chosen=chosen)
    except BaseException:
        if database:
            database.close()
        raise
    return OpenedProject(
        records=Records(database, base.manifest.types),
        base=base,
        model_name=chosen["model"],
        companion=chosen.get("companion", stored.get("companion")),
    )


def _open_model(model: Folder, companion: str | None, opening: Opening) -> tuple[Model, dict[str, str]]:
    """Return the model, and the facts by which the project remembers it."""
    with explaining_memory():
        base = opening.open_original(model)
    checkpoint = short_digest([base.checkpoint.encoder.facts.fingerprint, base.checkpoint.rows.tobytes()])
    facts = {"model": _full_name(model), "labels": json.dumps(opening.labels), "checkpoint": checkpoint}
    if companion is not None:
        choose_companion(base, companion, ())  # a wrong name is refused before it is remembered
        facts["companion"] = _full_name(companion)
    return base, facts


def _had_another_model(stored: Mapping[str, str], chosen: Mapping[str, str], base: Model) -> bool:
    """A project of format 1 knows its model by `weights`, which only PyTorch can compute."""
    if "checkpoint" in stored:
        return stored["checkpoint"] != chosen["checkpoint"]
    return "weights" in stored and stored["weights"] != base.network.fingerprint()


def _store_changed_facts(database: Database, *, stored: Mapping[str, str], chosen: Mapping[str, str]) -> None:
    changed = chosen.items() - stored.items()
    if not changed:
        return
    with database.writing():
        for name, value in sorted(changed):
            database.rows("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)


def _full_name(model: Folder) -> str:
    """A folder's name that holds from any working directory."""
    folder = Path(model).expanduser()
    return os.fspath(folder.resolve() if folder.is_dir() else model)
