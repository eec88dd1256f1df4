"""The answers in a project file of `evertag teach`."""

import json
import os
import sqlite3
from contextlib import closing

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError

APPLICATION_ID = int.from_bytes(b"EvTg")
VERSION = 1
_ANSWERS = """SELECT sentence, text, words, extra, name, spans FROM answers
JOIN sentences ON sentences.id = sentence JOIN types ON types.id = type ORDER BY answers.id"""


def is_sqlite(data: bytes) -> bool:
    return data.startswith(b"SQLite format 3\0")


def check_project(connection: sqlite3.Connection, name: str) -> None:
    application, version = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION_ID:
        raise EvertagError(f"{name}: is an SQLite database, but no evertag project. Name another file.")
    if version > VERSION:
        raise EvertagError(f"{name}: has project format {version}, and this evertag reads {VERSION}. Upgrade evertag.")


def read_project(data: bytes, name: str, context: Context) -> list[Draft]:
    """One record a sentence, annotated for just the types that it was answered for."""
    # Only by the file's name can SQLite wait for a write in progress, or take back one that was cut short.
    on_disk = os.path.isfile(name) and not name.endswith(".gz")  # noqa: PTH113  Unlike Path.is_file, it never raises.
    drafts: dict[int, Draft] = {}
    try:
        with closing(sqlite3.connect(name if on_disk else ":memory:")) as connection:
            if not on_disk:
                connection.deserialize(data)
            check_project(connection, name)
            rows = connection.execute(_ANSWERS).fetchall()
            ruled = connection.execute(
                "SELECT name FROM types WHERE patterns || always || never != '[][][]'"
            ).fetchall()
        for number, text, words, extra, type_name, spans in rows:
            if number not in drafts:
                offsets = tuple((start, end) for start, end in json.loads(words)) if words else None
                place = f"{name}, sentence {number}"
                drafts[number] = Draft(text, place, words=offsets, extra=json.loads(extra), units=(), confirmed=True)
            drafts[number].types = [*(drafts[number].types or ()), type_name]
            drafts[number].marks += [Mark(start, end, type_name) for start, end in json.loads(spans)]
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise EvertagError(f"{name}: cannot be read as a project ({error}). Restore it from a copy.") from error
    if not drafts:
        raise EvertagError(f"{name}: has no answers yet. Give some with `evertag teach --project {name}`.")
    for (type_name,) in ruled:
        message = f"has rules for {type_name}, and only answers are read. A model saved by `evertag teach` has both."
        context.findings.warning("project-rules", name, message)
    return list(drafts.values())
