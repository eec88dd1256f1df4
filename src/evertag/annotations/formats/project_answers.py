"""The answers in a project file of `evertag teach`."""

import os

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError
from evertag.files.project.reading import is_database_content, read_answers


def is_sqlite(data: bytes) -> bool:
    return is_database_content(data)


def read_project(data: bytes, name: str, context: Context) -> list[Draft]:
    """One record a sentence, annotated for just the types that it was answered for."""
    # Only by the file's name can SQLite wait for a write in progress, or take back one that was cut short.
    on_disk = os.path.isfile(name) and not name.endswith(".gz")  # noqa: PTH113  Unlike Path.is_file, it never raises.
    stored = read_answers(name, None if on_disk else data)
    if not stored.sentences:
        raise EvertagError(f"{name}: has no answers yet. Give some with `evertag teach --project {name}`.")
    for type_name in stored.ruled_types:
        message = f"has rules for {type_name}, and only answers are read. A model saved by `evertag teach` has both."
        context.findings.warning("project-rules", name, message)
    drafts = []
    for sentence in stored.sentences:
        extra = dict(sentence.extra)
        draft = Draft(sentence.text, sentence.place, words=sentence.words, extra=extra, units=(), confirmed=True)
        draft.types = list(sentence.types or ())
        draft.marks = [Mark(entity.start, entity.end, entity.type) for entity in sentence.entities]
        drafts.append(draft)
    return drafts
