"""Routes for reviewing sentences, and for what is said of a type."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

import evertag
from evertag.serve.replies import Reply

Marks = list[tuple[int, int]]


class OfType(BaseModel):
    type: str


class OfSentence(OfType):
    """A request about one sentence, which goes by its text so that an answer can never land on another."""

    text: str


class Answer(OfSentence):
    """A sentence's marks, as the user confirmed them.

    `shown` are the marks that the page was given: an earlier answer if `answered`, and otherwise suggestions.
    `answered` is `None` for a deleted answer that is put back.
    """

    marks: Marks
    shown: Marks
    answered: bool | None


class Description(OfType):
    name: str | None = None
    terms: list[str] = []
    patterns: list[str] = []


class Rule(OfType):
    string: str
    verdict: Literal["always", "never"] | None


def marks_of(document: evertag.Document) -> Marks:
    return [(entity.start, entity.end) for entity in document.entities]


def _card(document: evertag.Document) -> dict[str, Any]:
    facts = {name: document.extra[name] for name in ("why", "answered", "before", "after", "others")}
    return {"text": document.text, "words": document.words, "marks": marks_of(document), **facts}


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.get("/status")
    def status() -> Reply:
        return Reply({**project.status(), "file": project.path.name, "stem": project.path.stem})

    @router.post("/next")
    def next_sentence(asked: OfType) -> Reply:
        documents = project.next(asked.type)
        return Reply(_card(documents[0]) if documents else None)

    @router.post("/show")
    def show(asked: OfSentence) -> Reply:
        return Reply(_card(project.show(asked.text, asked.type)))

    @router.post("/answer")
    def answer(given: Answer) -> None:
        shown = tuple(evertag.Entity(start, end, given.type) for start, end in given.shown)
        marks = tuple(evertag.Entity(start, end, given.type) for start, end in given.marks)
        document = evertag.Document(given.text, shown, extra={"answered": given.answered})
        project.answer(document, given.type, marks, if_unchanged=True)

    @router.post("/remove-answer")
    def remove_answer(given: OfSentence) -> None:
        project.remove_answer(given.text, given.type)

    @router.post("/skip")
    def skip(given: OfSentence) -> None:
        project.skip(given.text, given.type)

    @router.post("/add-type")
    def add_type(given: Description) -> None:
        project.add_type(given.type, terms=given.terms, patterns=given.patterns)

    @router.post("/edit-type")
    def edit_type(given: Description) -> None:
        project.edit_type(given.type, name=given.name, terms=given.terms, patterns=given.patterns)

    @router.post("/remove-type")
    def remove_type(given: OfType) -> None:
        project.remove_type(given.type)

    @router.post("/rule")
    def rule(given: Rule) -> None:
        project.rule(given.type, given.string, given.verdict)

    @router.post("/check")
    def check(given: OfType) -> None:
        project.check(given.type)

    return router
