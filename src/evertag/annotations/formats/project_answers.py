"""The answers in a project file of `evertag teach`."""

from evertag.annotations.drafts import Context, Draft, Mark
from evertag.errors import EvertagError
from evertag.files.project.reading import read_answers


def read_project(name: str, context: Context, data: bytes | None = None) -> list[Draft]:
    """One record a sentence, annotated for just the types that it was answered for.

    `data` is for a project that is no file on the disk.
    """
    stored = read_answers(name, data)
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
