"""`evertag learn --describe`: a language model answers the questions of a project that is kept beside the model."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import evertag
from evertag.cli.console import note
from evertag.cli.options import option
from evertag.errors import EvertagError
from evertag.progress import Progress
from evertag.text.assignments import read_assignments
from evertag.text.documents import Document, annotated_types

if TYPE_CHECKING:
    from evertag.teaching.asking.client import LanguageModel

_PANEL = "Asking a language model"
Describe = Annotated[
    list[str] | None, option("--describe", "TYPE=TEXT", "What a type is, in a few words. Repeatable.", _PANEL)
]
Ask = Annotated[
    str | None,
    option("--ask", "URL", "An OpenAI-style server, to which sentences are sent. Its key: EVERTAG_ASK_KEY.", _PANEL),
]
AskModel = Annotated[str | None, option("--ask-model", "NAME", "The model that is to answer there.", _PANEL)]
MaxQuestions = Annotated[
    int | None, option("--max-questions", "N", "Sentences to send, earlier runs included. Default: 200.", _PANEL)
]
AskTimeout = Annotated[float | None, option("--ask-timeout", "SECONDS", "For one reply. Default: 120.", _PANEL)]
ProjectFile = Annotated[
    Path | None, option("--project", "FILE", "Keeps the text and the answers. Default: --out with .evertag.", _PANEL)
]


@dataclass(frozen=True, kw_only=True)
class Describing:
    """What to ask of which model, and the project file that keeps its answers."""

    descriptions: Mapping[str, str]
    model: "LanguageModel"
    max_questions: int
    path: Path

    @contextmanager
    def open_project(self, start: str, companion: str | None, opening: Mapping[str, Any]) -> Iterator[evertag.Project]:
        with evertag.Project(self.path, start, companion=companion, **opening) as project:
            for name, description in self.descriptions.items():
                project.add_type(name, description=description)
            yield project

    def ask(self, project: evertag.Project, progress: Progress) -> None:
        project.ask(
            self.model.url,
            self.model.name,
            types=list(self.descriptions),
            max_questions=self.max_questions,
            timeout=self.model.timeout,
            announce=self._announce,
            progress=progress,
        )

    def add_lesson(
        self,
        project: evertag.Project,
        texts: Sequence[Document],
        annotated: Sequence[Document],
        rules: Mapping[str, Mapping[str, Sequence[str]]],
    ) -> list[str]:
        """Give the project all else that the command was given, and return the names of the types to learn."""
        project.add_texts(texts)
        project.add_answers(annotated)
        names = [*self.descriptions, *annotated_types(annotated), *(name for kind in rules.values() for name in kind)]
        for name in names:
            project.add_type(name, terms=rules["terms"].get(name, ()), patterns=rules["patterns"].get(name, ()))
            for string in rules["never"].get(name, ()):
                project.rule(name, string, "never")
        return names

    def tell_how_to_correct(self) -> str:
        return f"To correct the answers: evertag teach --project {shlex.quote(str(self.path))}"

    def _announce(self, notice: str) -> None:
        note(f"{notice} The answers are kept in {self.path}.")


def read_describing(
    *,
    describe: Sequence[str] | None,
    url: str | None,
    name: str | None,
    max_questions: int | None,
    timeout: float | None,
    project: Path | None,
    out: Path,
) -> Describing | None:
    """Check the options before any model loads. Without `--describe` there must be none of them."""
    if not describe:
        if any(given is not None for given in (url, name, max_questions, timeout, project)):
            raise EvertagError('There is nothing to ask about. Describe a type, as in --describe "FOOD=a dish".')
        return None
    if url is None or name is None:
        raise EvertagError(
            "--describe needs a language model, and your text goes nowhere unless you name one. "
            "Give both its server and its name, as in --ask http://localhost:11434/v1 --ask-model qwen3."
        )
    if max_questions is not None and max_questions < 1:
        raise EvertagError(f"--max-questions is {max_questions}. Give a whole number from 1.")

    from evertag.teaching.asking.client import TIMEOUT, LanguageModel
    from evertag.teaching.asking.interview import MAX_QUESTIONS

    return Describing(
        descriptions=read_assignments(describe, "--describe", '"FOOD=a dish or a drink"'),
        model=LanguageModel(url, name, TIMEOUT if timeout is None else timeout),
        max_questions=max_questions or MAX_QUESTIONS,
        path=_place_project(project, out),
    )


def _place_project(project: Path | None, out: Path) -> Path:
    """It holds the user's text, so it is never in the model's folder, which may be passed on."""
    folder = out.expanduser()
    if folder.name in ("", ".."):
        folder = folder.resolve()
    path = project.expanduser() if project else folder.parent / f"{folder.name}.evertag"
    if path.resolve().is_relative_to(folder.resolve()):
        raise EvertagError(f"--project {path}: would put your text in the model's folder. Name a file outside it.")
    return path
