"""Fill in `templates/`: entities as highlighted HTML, for files and notebooks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from evertag.evaluation.agreement import MIN_VERIFIED, Agreement
from evertag.evaluation.mistakes import KINDS, grouped
from evertag.evaluation.scoring import Scores
from evertag.text.documents import Document, Entity

_HUES = (210, 30, 140, 330, 270, 55, 180, 0, 95, 240, 300, 160)
# UTF-8 cannot hold a lone surrogate, and a terminal that is shown the page would act on control characters.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class _Hues(dict[str, int]):
    """A type's hue follows from its name, unless another type on the page has it while others are free."""

    def __missing__(self, name: str) -> int:
        first = sum(map(ord, name)) % len(_HUES)
        choices = _HUES[first:] + _HUES[:first]
        self[name] = next((hue for hue in choices if hue not in self.values()), choices[0])
        return self[name]


def _stretches(document: Document) -> Iterator[tuple[str, Entity | None]]:
    """The whole text in order, each stretch with the entity that it belongs to."""
    done = 0
    for entity in document.entities:
        yield document.text[done : entity.start], None
        yield document.text[max(done, entity.start) : entity.end], entity
        done = max(done, entity.end)
    yield document.text[done:], None


def _layers(documents: Iterable[Document]) -> Iterator[Document]:
    """A document whose entities overlap is shown again, for those that did not fit."""
    for document in documents:
        layers: list[list[Entity]] = [[]]
        for entity in document.entities:
            free = (layer for layer in layers if not layer or layer[-1].end <= entity.start)
            if (layer := next(free, None)) is None:
                layers.append(layer := [])
            layer.append(entity)
        yield from (replace(document, entities=tuple(layer)) for layer in layers)


templates = Environment(
    loader=PackageLoader("evertag"),
    autoescape=True,
    finalize=lambda value: _UNPRINTABLE.sub("\ufffd", value) if type(value) is str else value,  # markup is a subclass
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.globals.update(zip=zip, stretches=_stretches, spans=lambda d: {(e.start, e.end, e.type) for e in d.entities})
templates.filters["commas"] = "{:,}".format


def fragment(documents: Iterable[Document]) -> str:
    """HTML that brings its own style and changes nothing around it."""
    return templates.get_template("entities.html").render(documents=_layers(documents), hues=_Hues(), whole=False)


def page(documents: Iterable[Document]) -> Iterator[str]:
    """A self-contained page, in pieces: each document is rendered as it arrives."""
    return templates.get_template("entities.html").generate(documents=_layers(documents), hues=_Hues(), whole=True)


def diff_page(agreement: Agreement, *, old_name: str, new_name: str) -> str:
    """A self-contained page: what became of each type, then the changed sentences side by side."""
    return templates.get_template("diff.html").render(
        agreement=agreement, old_name=old_name, new_name=new_name, hues=_Hues(), min_verified=MIN_VERIFIED
    )


def mistakes_page(scores: Scores, *, title: str) -> str:
    """A self-contained page: the scores, the confusion matrix, then every mistake."""
    return templates.get_template("mistakes.html").render(
        scores=scores, title=title, groups=grouped(scores.mistakes), kinds=KINDS, hues=_Hues()
    )
