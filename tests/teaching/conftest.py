from contextlib import ExitStack

import pytest
import tiny

import evertag


@pytest.fixture(scope="session")
def gold():
    """Sentences by their text, annotated for DRUG and FOOD. About one in six mentions a drug."""
    rest = tiny.corpus(["FOOD"], present=["CITY", "PERSON", "FOOD", "TOOL"], n=200, seed=6)
    return {document.text: document for document in [*rest, *tiny.corpus(["DRUG", "FOOD"], n=70, seed=5)]}


@pytest.fixture
def opened(first_model, tmp_path):
    """Opens the test's one project file, as often as it is called."""
    with ExitStack() as stack:
        yield lambda model=first_model, **more: stack.enter_context(
            evertag.Project(tmp_path / "p.evertag", model, **more)
        )


@pytest.fixture
def project(opened, gold):
    project = opened()
    project.add_texts(gold.values())
    project.add_type("DRUG", terms=["zinc"])
    return project


@pytest.fixture
def review(gold):
    """Answers a project's next sentences from the annotations, and gives them."""

    def answer(project, name, n):
        documents = project.next(name, n)
        for document in documents:
            project.answer(document, name, [e for e in gold[document.text].entities if e.type == name])
        return documents

    return answer
