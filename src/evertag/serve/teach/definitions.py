"""Routes for what is said of a type: its name, examples, description and rules, and its check."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

import evertag
from evertag.serve.replies import Reply


class OfType(BaseModel):
    type: str


class Examples(BaseModel):
    """Examples as they were typed, for a new type or for one that is being edited."""

    examples: str
    type: str | None = None


class Definition(OfType):
    name: str | None = None
    examples: str = ""
    patterns: list[str] = []
    description: str | None = None


class Rule(OfType):
    string: str
    verdict: Literal["always", "never"] | None


def routes(project: evertag.Project) -> APIRouter:
    router = APIRouter()

    @router.post("/examples")
    def read_examples(given: Examples) -> Reply:
        return Reply(list(project.read_examples(given.examples, given.type).items()))

    @router.post("/add-type")
    def add_type(given: Definition) -> Reply:
        counts = project.read_examples(given.examples)
        project.add_type(given.type, terms=list(counts), patterns=given.patterns, description=given.description or None)
        return Reply(list(counts.items()))

    @router.post("/edit-type")
    def edit_type(given: Definition) -> None:
        terms = list(project.read_examples(given.examples, given.type))
        project.edit_type(
            given.type, name=given.name, terms=terms, patterns=given.patterns, description=given.description
        )

    @router.post("/remove-type")
    def remove_type(given: OfType) -> None:
        project.remove_type(given.type)

    @router.post("/rule")
    def rule(given: Rule) -> Reply:
        return Reply(project.rule(given.type, given.string, given.verdict))

    @router.post("/check")
    def check(given: OfType) -> None:
        project.check(given.type)

    return router
