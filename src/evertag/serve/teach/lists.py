"""Routes that list what was found and what was answered, a screenful at a time."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

import evertag
from evertag.serve.replies import Reply
from evertag.serve.teach.review import OfTypes, marks_of
from evertag.teaching.device_lock import taking_turns

_MOST_TRIED = 20_000  # characters, since the page waits for the reply


class Search(OfTypes):
    query: str = ""
    limit: int = Field(50, ge=1)


class Trial(BaseModel):
    text: str


def _list_sentences(documents: Sequence[evertag.Document], limit: int, facts: Sequence[str] = ()) -> Reply:
    rows = [
        {"text": document.text, "marks": marks_of(document), **{name: document.extra[name] for name in facts}}
        for document in documents[:limit]
    ]
    return Reply({"total": len(documents), "rows": rows})


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.post("/found")
    def found(asked: Search) -> Reply:
        query = asked.query.strip().casefold()
        rows: list[dict[str, Any]] = [
            {"type": name, "string": string, "count": n}
            for name in ([asked.type] if asked.type else project.types)
            for string, n in project.counts(name).items()
            if query in string.casefold()
        ]
        rows.sort(key=lambda row: -row["count"])
        return Reply({"total": len(rows), "mentions": sum(row["count"] for row in rows), "rows": rows[: asked.limit]})

    @router.post("/found-in")
    def found_in(asked: Search) -> Reply:
        return _list_sentences(project.found(asked.type, asked.query), asked.limit)

    @router.post("/answers")
    def answers(asked: Search) -> Reply:
        query = asked.query.strip().casefold()
        newest_first = reversed(project.answers(asked.type, detailed=True))
        matching = [document for document in newest_first if query in document.text.casefold()]
        matching.sort(key=lambda document: not document.extra["disputed"])
        return _list_sentences(matching, asked.limit, facts=("versions", "by", "disputed"))

    @router.get("/sources")
    def sources() -> Reply:
        return Reply(project.sources())

    @router.post("/try")
    def try_text(asked: Trial) -> Reply:
        if len(asked.text) > _MOST_TRIED:
            raise evertag.EvertagError(f"Try up to {_MOST_TRIED:,} characters here. For more, use `evertag tag`.")
        with taking_turns():
            entities = project.tagger().tag(asked.text)
        return Reply([entity.to_dict() for entity in entities])

    return router
