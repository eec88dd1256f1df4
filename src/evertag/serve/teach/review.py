"""Routes for reviewing sentences."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

import evertag
from evertag.serve.replies import Reply

Marks = list[tuple[int, int, str]]
_CARD_FACTS = ("why", "about", "answered", "versions", "by", "before", "after", "others", "guesses", "unlearned")


class OfTypes(BaseModel):
    """A request about one type, or with `None` about all."""

    type: str | None = None


class OfSentence(OfTypes):
    """A request about one sentence, which goes by its text so that an answer can never land on another."""

    text: str


class Card(BaseModel):
    """A sentence as the page was given it. Its `marks` are each type's answer, or else suggestions."""

    text: str
    marks: Marks
    versions: dict[str, str | None] = Field(min_length=1)
    why: str | None = Field(None, max_length=20)
    about: str | None = None

    def to_document(self) -> evertag.Document:
        extra = {"versions": self.versions, "why": self.why, "about": self.about}
        return evertag.Document(self.text, _to_entities(self.marks), extra=extra)


class Change(BaseModel):
    """The page names its changes, so that it can find out what became of one whose reply was lost."""

    change: str = Field(min_length=1, max_length=64, pattern="^[0-9a-z]+$")


class Answer(Change):
    card: Card
    marks: Marks


def marks_of(document: evertag.Document) -> Marks:
    return [(entity.start, entity.end, entity.type) for entity in document.entities]


def _to_entities(marks: Marks) -> tuple[evertag.Entity, ...]:
    return tuple(evertag.Entity(start, end, type_name) for start, end, type_name in marks)


def _to_card(document: evertag.Document) -> dict[str, Any]:
    facts = {name: document.extra[name] for name in _CARD_FACTS}
    return {
        "text": document.text,
        "words": document.words,
        "types": document.types,
        "marks": marks_of(document),
    } | facts


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.post("/next")
    def next_sentence(asked: OfTypes) -> Reply:
        documents = project.next(asked.type)
        return Reply(_to_card(documents[0]) if documents else None)

    @router.post("/show")
    def show(asked: OfSentence) -> Reply:
        return Reply(_to_card(project.show(asked.text, asked.type)))

    @router.post("/answer")
    def answer(given: Answer) -> Reply:
        card = given.card.to_document()
        change = project.answer(card, None, _to_entities(given.marks), if_unchanged=True, change=given.change)
        return Reply({"change": change})

    @router.post("/remove-answer")
    def remove_answer(given: Card) -> Reply:
        return Reply({"change": project.remove_answer(given.to_document(), list(given.versions), if_unchanged=True)})

    @router.post("/skip")
    def skip(given: OfSentence) -> None:
        project.skip(given.text, given.type)

    @router.post("/undo")
    def undo(given: Change) -> None:
        project.undo(given.change)

    @router.post("/redo")
    def redo(given: Change) -> None:
        project.redo(given.change)

    return router
