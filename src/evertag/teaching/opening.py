"""Open a project's file together with its starting model."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evertag.errors import EvertagError, explaining_memory, warn
from evertag.loading import Opening
from evertag.storage.export import Export
from evertag.storage.store import Folder
from evertag.teaching.database import Database
from evertag.teaching.records import Records

if TYPE_CHECKING:
    from evertag.storage.model import Model


def open_project(path: Path, model: Folder | None, opening: Opening) -> tuple[Records, "Model", str]:
    """Also gives the model's name. A new file is made only once the model has loaded."""
    database = Database(path) if path.exists() else None
    try:
        facts = dict(database.rows("SELECT name, value FROM facts")) if database else {}
        if model is None and "model" not in facts:
            raise EvertagError(f"{path}: is a new project, which needs a model to start from. Name one, with --from.")
        if model is None:
            model, opening = facts["model"], replace(opening, labels=opening.labels or json.loads(facts["labels"]))
        with explaining_memory():
            base = opening.open(model)
        assert not isinstance(base, Export)  # the PyTorch back end refuses those
        folder = Path(model).expanduser()
        name = os.fspath(folder.resolve() if folder.is_dir() else model)
        now = {"model": name, "labels": json.dumps(opening.labels), "weights": base.network.fingerprint()}
        if facts.get("weights", now["weights"]) != now["weights"]:
            warn(f"{path} was last used with another model. Its answers are kept, and will be learned by {name}.")
        database = database or Database(path)
        if now != facts:
            with database.writing():
                for fact in now.items():
                    database.rows("INSERT OR REPLACE INTO facts VALUES (?, ?)", *fact)
    except BaseException:
        if database:
            database.close()
        raise
    return Records(database, base.manifest.types), base, name
