"""Open a project's file together with its starting model."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from evertag.errors import EvertagError, explaining_memory, warn
from evertag.storage.export import Export
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.records import Records

if TYPE_CHECKING:
    from evertag.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Opened:
    """A project's file and its starting model. `companion` is what the user chose for it, now or earlier."""

    records: Records
    base: "Model"
    model_name: str
    companion: str | None


def open_project(path: Path, model: Folder | None, companion: str | None, opening: Opening) -> Opened:
    """A new file is made only once the model has loaded."""
    database = Database(path) if path.exists() else None
    try:
        facts = dict(database.rows("SELECT name, value FROM facts")) if database else {}
        if model is None and "model" not in facts:
            raise EvertagError(f"{path}: is a new project, which needs a model to start from. Name one, with --from.")
        if model is None:
            model = facts["model"]
            opening = replace(opening, labels=opening.labels or json.loads(facts["labels"]))
        with explaining_memory():
            base = opening.open(model)
        assert not isinstance(base, Export)  # the PyTorch back end refuses those
        now = {"model": _full_name(model), "labels": json.dumps(opening.labels), "weights": base.network.fingerprint()}
        if companion is not None:
            from evertag.learning.companions import choose_companion

            choose_companion(base, companion, ())  # a wrong name is refused before it is remembered
            now["companion"] = _full_name(companion)
        if facts.get("weights", now["weights"]) != now["weights"]:
            warn(
                f"{path} was last used with another model. Its answers are kept, and will be learned by {now['model']}."
            )
        database = database or Database(path)
        if changed := now.items() - facts.items():
            with database.writing():
                for fact in sorted(changed):
                    database.rows("INSERT OR REPLACE INTO facts VALUES (?, ?)", *fact)
    except BaseException:
        if database:
            database.close()
        raise
    records = Records(database, base.manifest.types)
    return Opened(records=records, base=base, model_name=now["model"], companion=(facts | now).get("companion"))


def _full_name(model: Folder) -> str:
    """A folder's name that holds from any working directory."""
    folder = Path(model).expanduser()
    return os.fspath(folder.resolve() if folder.is_dir() else model)
